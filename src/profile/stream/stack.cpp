// The callers of a sample: from its call chain, or from its copy of the stack.
#include "profile/stream/sample_stream.hpp"

namespace pmukit::profile {

AddressSpace* SampleStream::space_for(unsigned mode) {
  if (mode == PERF_RECORD_MISC_KERNEL) return &history_.kernel_space();
  return mode == PERF_RECORD_MISC_USER ? task_.space : nullptr;
}

const Location& SampleStream::locate(AddressSpace* space, std::uint64_t address) {
  return space != nullptr ? resolver_.locate(*space, address, sample_.time) : resolver_.foreign();
}

std::span<const StackEntry> SampleStream::stack() {
  if (stack_.empty()) {
    push(space_for(sample_.mode), sample_.ip);
    add_callers();
  }
  return stack_;
}

void SampleStream::add_callers() {
  // Each mode's part starts where that mode was interrupted, and goes on with return addresses. Those point
  // past their calls, and so perhaps into the next line or function.
  AddressSpace* const home = space_for(sample_.mode);
  AddressSpace* space = home;
  bool starts_part = true;
  bool has_user_part = false;
  for (std::size_t i = 0; i < sample_.chain.size(); ++i) {
    const std::uint64_t entry = sample_.chain[i];
    if (entry >= PERF_CONTEXT_MAX) {
      has_user_part = has_user_part || entry == PERF_CONTEXT_USER;
      space = entry == PERF_CONTEXT_KERNEL ? &history_.kernel_space()
              : entry == PERF_CONTEXT_USER ? task_.space
                                           : nullptr;
      starts_part = true;
    } else if (std::exchange(starts_part, false)) {
      if (space != home || stack_.size() > 1) push(space, entry);
    } else if (entry != 0) {
      push(space, entry - 1);
    }
  }
  if (has_user_part || sample_.stack.empty()) return;
  if (!copied_stacks_.walk(recording_.metadata().arch, sample_.event->attr, sample_, *task_.space,
                           unwound_) &&
      !std::exchange(noted_no_unwinder_, true)) {
    notes_.emplace_back("some samples lack their callers: only x86-64 and arm64 stacks are unwound");
  }
  for (std::size_t i = home == task_.space ? 1 : 0; i < unwound_.size(); ++i)
    push(task_.space, unwound_[i].address);
}

}  // namespace pmukit::profile
