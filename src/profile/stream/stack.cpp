// The callers of a sample: from its call chain, its branch stack or its copy of the stack.
#include "profile/perfdata/marks.hpp"
#include "profile/stream/sample_stream.hpp"

namespace pmukit::profile {
namespace {

constexpr std::size_t kDefaultMostFrames = 127;  // kernel.perf_event_max_stack

}  // namespace

void SampleStream::mark_truncated() {
  const Resolved root = resolver_.truncated();
  truncated_ = root.location;
  next_entry() = {root, UINT64_MAX};
}

const Location& SampleStream::locate_code(std::uint64_t address) {
  return *locate(address >> 63 != 0 ? &history_.kernel_space() : task_.space, address).location;
}

Place SampleStream::locate_data(std::uint64_t address) {
  return binaries_.locate_data(*task_.space, address, moment_);
}

std::span<const StackEntry> SampleStream::stack() {
  if (depth_ != 0) return {stack_.data(), depth_};
  push(space_for(sample_.mode), sample_.ip);
  const bool has_user_part = add_chain(sample_.chain, space_for(sample_.mode));
  if (sampler_->has_lbr_calls()) {
    // The hardware lists the calls that have not returned, and so leaves out the function that runs.
    if (!has_user_part && sample_.mode != PERF_RECORD_MISC_USER && sample_.branches.size() != 0) {
      push(task_.space, sample_.branches[0].to);
    }
    for (std::size_t i = 0; i < sample_.branches.size(); ++i) push(task_.space, sample_.branches[i].from);
  } else if (!has_user_part && sampler_->has(PERF_SAMPLE_STACK_USER) && !sample_.stack.empty()) {
    add_unwound_callers();
  }
  return {stack_.data(), depth_};
}

bool SampleStream::add_chain(perfdata::Words chain, AddressSpace* space) {
  // Each mode's part starts where that mode was interrupted, and goes on with return addresses. Those point
  // past their calls, and so perhaps into the next line or function.
  AddressSpace* const home = space_for(sample_.mode);
  const bool lbr_has_callers = sampler_->has_lbr_calls() && sample_.branches.size() != 0;
  bool starts_part = true;
  bool has_user_part = false;
  std::size_t depth = 0;
  for (std::size_t i = 0; i < chain.size(); ++i) {
    const std::uint64_t entry = chain[i];
    if (entry == perfdata::kTruncatedFrame) {
      mark_truncated();
      return true;
    }
    if (entry == perfdata::kContextUserDeferred) {
      // The kernel wrote the user part later, on its way back to user mode. A cookie ties the two.
      const auto deferred =
          i + 1 < chain.size() ? deferred_chains_.find(chain[i + 1]) : deferred_chains_.end();
      deferred != deferred_chains_.end() ? void(add_chain(perfdata::Words(*deferred->second), task_.space))
                                         : mark_truncated();
      return true;
    }
    if (entry >= PERF_CONTEXT_MAX) {
      space = space_for(entry == PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL
                        : entry == PERF_CONTEXT_USER ? PERF_RECORD_MISC_USER
                                                     : 0);
      starts_part = true;
      continue;
    }
    ++depth;
    has_user_part = has_user_part || space == task_.space;
    if (std::exchange(starts_part, false)) {
      if (space != home || depth_ > 1) push(space, entry);
    } else if (lbr_has_callers && space == task_.space) {
      return true;
    } else if (entry != 0) {
      push(space, entry - 1, true);
    }
  }
  const std::size_t most = sampler_->attr.sample_max_stack;
  if (depth == (most != 0 ? most : kDefaultMostFrames) && has_user_part && !lbr_has_callers) mark_truncated();
  return has_user_part;
}

void SampleStream::add_unwound_callers() {
  const std::optional<unwind::End> end =
      copied_stacks_.walk(recording_.metadata().text(perfdata::Feature::arch), sampler_->attr, sample_,
                          *task_.space, moment_, unwound_);
  for (std::size_t i = sample_.mode == PERF_RECORD_MISC_USER ? 1 : 0; i < unwound_.size(); ++i) {
    push(task_.space, unwound_[i].address);
  }
  if (end == unwind::End::root) return;
  mark_truncated();
  if (!end) note_once("only 64-bit x86 and Arm stacks are unwound");
  if (end == unwind::End::bad_rule) note_once("some stacks end at call-frame information that is malformed");
}

}  // namespace pmukit::profile
