// Moves a sampler's records into a file, and accounts for them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "profile/perfdata/losses.hpp"
#include "profile/perfdata/writer.hpp"
#include "profile/record/inventory.hpp"
#include "profile/record/sampler.hpp"

namespace pmukit::sample {

struct Summary {
  std::uint64_t samples = 0;
  std::uint64_t lost = 0;
  std::uint64_t bytes = 0;
  std::vector<std::string> warnings;  // Of losses and throttling.
};

/// Start it, drain it whenever the sampler's descriptors are ready, and finish it.
class Recorder {
 public:
  Recorder(Sampler& sampler, perfdata::Writer& writer);

  /// Describes the scope's tasks as they are now, and starts the events.
  Result<void> start(const Target& scope);
  Result<void> drain();
  /// Stops the events and completes the file.
  Result<Summary> finish();

 private:
  void account(std::string_view first, std::string_view second);
  void account(const perfdata::Record& record);
  Result<void> write_losses(std::span<const std::uint64_t> lost);

  Sampler& sampler_;
  perfdata::Writer& writer_;
  const perfdata::EventType& tracker_;
  Inventory inventory_;
  perfdata::Losses losses_;
  std::uint64_t samples_ = 0;
  std::vector<bool> was_full_;  // For each ring, when it last held anything.
};

}  // namespace pmukit::sample
