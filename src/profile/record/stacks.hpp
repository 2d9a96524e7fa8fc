// Turns the registers and the copy of a stack that came with a sample into a plain call chain.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "os/inspect/inspect.hpp"
#include "profile/record/processes.hpp"
#include "profile/unwind/mender.hpp"

namespace pmukit::record {

/// Innermost first, with PERF_CONTEXT_* markers.
using Chain = std::vector<std::uint64_t>;

/// Whether the recorder unwinds the event's samples, and leaves their stacks out of the file.
[[nodiscard]] bool is_unwound(const perf_event_attr& attr);
/// The event as the file describes it.
[[nodiscard]] perfdata::EventType as_written(perfdata::EventType event);

class Stacks {
 public:
  explicit Stacks(Processes& processes) : processes_(processes) {}

  /// Call before each batch of samples: live stacks have changed since the last.
  void next_round() { ++round_; }
  void forget(std::uint32_t tid) { menders_.erase(tid); }

  /// The whole chain of a sample, good until the next call.
  const Chain& chain_of(const perf_event_attr& attr, const perfdata::Sample& sample);
  /// The user part for a thread that is blocked, from a copy of its stack.
  const Chain& chain_of(std::uint32_t pid, std::uint32_t tid, const inspect::KernelEntry& entry,
                        std::string_view stack);

  /// Appends a sample's record with `chain` in place of its own, and without its registers and stack.
  static void put_rewritten(std::string& out, const perfdata::Record& record, const perfdata::Sample& sample,
                            const Chain& chain);

  [[nodiscard]] std::uint64_t truncated() const { return truncated_; }
  [[nodiscard]] std::uint64_t with_bad_rules() const { return with_bad_rules_; }

 private:
  void append_user_part(std::uint32_t pid, std::uint32_t tid, const unwind::Registers& registers,
                        std::string_view stack);

  Processes& processes_;
  std::unordered_map<std::uint32_t, unwind::Mender> menders_;  // By thread.
  std::uint64_t round_ = 0;
  Chain chain_;
  Chain by_kernel_;  // The user part of the kernel's chain.
  std::vector<unwind::Frame> frames_;
  std::uint64_t truncated_ = 0;
  std::uint64_t with_bad_rules_ = 0;
};

}  // namespace pmukit::record
