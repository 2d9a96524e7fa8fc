// Finds the callers in the copies of stacks that a recording holds.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "profile/perfdata/records.hpp"
#include "profile/symbols/binaries.hpp"
#include "profile/unwind/walker.hpp"

namespace pmukit::profile {

class CopiedStacks final : private unwind::Code {
 public:
  explicit CopiedStacks(Binaries& binaries) : binaries_(binaries) {}

  /// Fills `frames`, innermost first, and says why they end. `arch` is as uname has it, or empty if unknown.
  /// Nothing if the sample is of neither x86-64 nor arm64.
  std::optional<unwind::End> walk(std::string_view arch, const perf_event_attr& attr,
                                  const perfdata::Sample& sample, AddressSpace& space, std::uint64_t time,
                                  std::vector<unwind::Frame>& frames);

 private:
  struct Recent {
    std::uint64_t address = 0;
    const AddressSpace* space = nullptr;
    Interval valid;
    unwind::CodeInfo info;
  };
  static constexpr unsigned kRecentBits = 13;

  unwind::CodeInfo at(std::uint64_t address) override;

  Binaries& binaries_;
  AddressSpace* space_ = nullptr;
  std::uint64_t time_ = 0;
  std::vector<Recent> recent_;
};

}  // namespace pmukit::profile
