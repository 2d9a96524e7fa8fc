#include "profile/unwind/mender.hpp"

#include <algorithm>

namespace pmukit::unwind {
namespace {

constexpr std::size_t kFirstLiveBytes = std::size_t{64} << 10;
constexpr std::size_t kMostLiveBytes = std::size_t{16} << 20;
/// How many of the copy's outermost return addresses the live stack must still have.
constexpr std::size_t kOverlap = 4;
/// Below `main` or a thread's function, the C library has this many frames at most.
constexpr std::size_t kStartFrames = 3;

bool same_function(const Frame& a, const Frame& b) {
  return a.function != 0 ? a.function == b.function : b.function == 0 && a.address == b.address;
}

/// The callers of the walker's frame, for as long as they keep frame pointers.
std::vector<Frame> callers_in_kernel_chain(const Architecture& architecture, Code& code, Word first_pointer,
                                           Walker& walker, const Frame& frame,
                                           std::span<const std::uint64_t> chain) {
  // The kernel followed the same pointers as this, and wrote one return address for each.
  const Word wanted = walker.registers().get(architecture.frame_pointer);
  std::size_t index = 1;
  for (Word pointer = first_pointer; pointer != wanted && index < chain.size(); ++index) {
    if (!pointer) return {};
    pointer = walker.stack().load(*pointer);
  }
  std::vector<Frame> callers;
  CodeInfo info = code.at(frame.address);
  for (; wanted && index < chain.size() && architecture.keeps_frame_pointer(info.row); ++index) {
    const std::uint64_t address = chain[index] - 1;
    info = code.at(address);
    if (!info.is_mapped) break;
    callers.push_back({address, info.row != nullptr ? address - info.into_function : 0});
  }
  return callers;
}

bool is_outermost(const CodeInfo& info) {
  const Rule* rule = info.row != nullptr ? info.row->rule_of(info.row->return_register) : nullptr;
  return info.is_entry_point || (rule != nullptr && rule->kind == Rule::Kind::undefined);
}

}  // namespace

Mender::Frames Mender::callers_in_last(const Frame& frame) const {
  const auto found = std::ranges::find_if(
      last_, [&](const Frame& old) { return old.cfa == frame.cfa && same_function(old, frame); });
  return frame.cfa == 0 || found == last_.end() ? Frames() : Frames(found + 1, last_.end());
}

Mender::Frames Mender::callers_in_live(Walker walker, Code& code, const Frames& frames,
                                       const Witnesses& witnesses) {
  Stack& stack = walker.stack();
  std::vector<std::uint64_t> slots;
  for (std::size_t i = frames.size() - 1; i-- > 0 && slots.size() < kOverlap;) {
    if (stack.copy.load(frames[i].return_slot)) slots.push_back(frames[i].return_slot);
  }
  const std::uint64_t start = slots.empty() ? stack.copy.start : slots.back();
  Frames callers;
  End end = End::beyond_copy;
  for (std::size_t size = kFirstLiveBytes; end == End::beyond_copy && size <= kMostLiveBytes; size *= 4) {
    const std::string bytes = witnesses.read_live(start, size);
    stack.beyond = {start, bytes};
    const auto is_kept = [&](std::uint64_t slot) { return stack.beyond.load(slot) == stack.copy.load(slot); };
    if (!std::ranges::all_of(slots, is_kept)) return {};
    if (!callers.empty()) callers.pop_back();
    end = walker.walk(callers);
    if (bytes.size() < size) break;
  }
  if (end != End::root || callers.size() < 2) return {};
  // With no return address in the copy, nothing else shows that the function has not returned since.
  if (slots.empty() && calls(code, callers[1].address + 1, frames.back().function) == Call::no) return {};
  callers.erase(callers.begin());
  return callers;
}

Mender::Frames Mender::callers_by_address(const Walker& walker, Code& code, const Frames& frames,
                                          const Witnesses& witnesses) {
  Frames remembered = callers_in_last(frames.back());
  const bool is_new_round = std::exchange(live_round_, witnesses.round) != witnesses.round;
  if (!remembered.empty() && !is_new_round) return remembered;
  const Frames earlier = std::exchange(live_, callers_in_live(walker, code, frames, witnesses));
  const bool confirmed = !live_.empty() && std::ranges::equal(earlier, live_, same_function);
  return remembered.empty() || confirmed ? live_ : remembered;
}

End Mender::unwind(const Architecture& architecture, Code& code, const Registers& registers,
                   std::string_view stack, const Witnesses& witnesses, std::vector<Frame>& frames) {
  frames.clear();
  Walker walker(architecture, code, registers, stack);
  const End end = walker.walk(frames);
  if (end == End::root) last_ = frames;
  if (end != End::beyond_copy) return end;

  const Frames exact = callers_in_kernel_chain(architecture, code, registers.get(architecture.frame_pointer),
                                               walker, frames.back(), witnesses.kernel_chain);
  Frames callers = callers_by_address(walker, code, frames, witnesses);
  const bool agree = callers.size() >= exact.size() &&
                     std::equal(exact.begin(), exact.end(), callers.begin(), same_function);
  if (agree && !callers.empty()) {
    for (std::size_t i = 0; i < exact.size(); ++i) callers[i].address = exact[i].address;
    frames.insert(frames.end(), callers.begin(), callers.end());
    last_ = frames;
  } else {
    frames.insert(frames.end(), exact.begin(), exact.end());
    // Frame pointers end in the C library's start-up code, whose callers never change.
    const auto start_up = last_.end() - static_cast<std::ptrdiff_t>(std::min(kStartFrames, last_.size()));
    const auto found = std::find_if(start_up, last_.end(),
                                    [&](const Frame& old) { return old.address == frames.back().address; });
    if (found != last_.end()) {
      frames.insert(frames.end(), found + 1, last_.end());
    } else if (!is_outermost(code.at(frames.back().address))) {
      return End::beyond_copy;
    }
  }
  if (frames.size() <= kMostFrames) return End::root;
  frames.resize(kMostFrames);
  last_.clear();
  return End::too_deep;
}

}  // namespace pmukit::unwind
