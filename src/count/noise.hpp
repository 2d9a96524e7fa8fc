// How unsteady each counter's rate is, which decides how wrong scaling it can be.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "count/reading.hpp"

namespace pmukit::count {

/// A multiplexed counter takes a systematic sample of the time. The variance of such a sample is estimated
/// from the differences between successive rates, which errs on the high side when rates change slowly.
class NoiseMeter {
 public:
  explicit NoiseMeter(std::size_t cells) : cells_(cells) {}

  /// Takes what happened since the last call, which is best one rotation of the groups ago.
  void observe(std::span<const Reading> change);
  /// Starts a new interval. The latest rates are kept, to compare its first ones with.
  void restart();

  /// The variance that a cell's count would have if it were scaled from half of the time. None until enough
  /// of its turns have been seen.
  [[nodiscard]] std::optional<double> of(std::size_t cell) const;

 private:
  struct State {
    std::uint64_t waited = 0;  // Enabled time since it last ran.
    double rate = 0;           // When it last ran...
    double running = 0;        // ...and for how long.
    std::uint64_t turns = 0;
    std::optional<double> noise;
  };
  std::vector<State> cells_;
};

}  // namespace pmukit::count
