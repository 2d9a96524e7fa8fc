// Completes one thread's stacks where they are deeper than their copies. There are three witnesses to the
// rest:
//
//  - The kernel's chain of frame pointers. It is exact, but holds only while each function keeps one.
//  - The thread's last whole stack, if it has the same function at the same address in the stack:
//        last:  main a b c          this:  ... b d e          mended:  main a b d e
//  - The thread's stack as it is now, a few milliseconds later, if it still has the copy's return addresses.
//
// The last whole stack is nearest in time, but would hide a change of callers for ever. So it gives way once
// two readings of the live stack, one before the sample and one after, agree on other callers.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "profile/unwind/walker.hpp"

namespace pmukit::unwind {

class Mender {
 public:
  struct Witnesses {
    std::span<const std::uint64_t> kernel_chain;  // Its user part, which starts with the program counter.
    std::uint64_t round = 0;                      // Changes whenever the live stack should be read again.
    /// Gives the memory from an address up, as far as it can be read.
    const std::function<std::string(std::uint64_t address, std::size_t size)>& read_live;
  };

  /// Unwinds one sample into `frames`.
  End unwind(const Architecture& architecture, Code& code, const Registers& registers, std::string_view stack,
             const Witnesses& witnesses, std::vector<Frame>& frames);

 private:
  using Frames = std::vector<Frame>;
  // Each of these gives the callers of the last frame, up to the root; or nothing.
  [[nodiscard]] Frames callers_in_last(const Frame& frame) const;
  Frames callers_in_live(Walker walker, Code& code, const Frames& frames, const Witnesses& witnesses);
  Frames callers_by_address(const Walker& walker, Code& code, const Frames& frames,
                            const Witnesses& witnesses);

  Frames last_;
  std::uint64_t live_round_ = UINT64_MAX;
  Frames live_;  // What the live stack gave in that round.
};

}  // namespace pmukit::unwind
