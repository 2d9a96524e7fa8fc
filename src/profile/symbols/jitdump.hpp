// The file in which a JIT compiler logs the code that it makes. Linux describes it in
// tools/perf/Documentation/jitdump-specification.txt.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "profile/symbols/symbols.hpp"

namespace pmukit::profile {

struct JitDump {
  struct Load {
    std::uint64_t time = 0;
    Symbol symbol;
  };
  std::uint64_t opened_at = 0;
  bool counts_cycles = false;  // Times are of the CPU's counter, and not of CLOCK_MONOTONIC.
  std::vector<Load> loads;     // Code that moves is loaded again.
};

/// As much as is whole, since the program may have died while it wrote.
[[nodiscard]] JitDump parse_jitdump(std::string_view bytes);

}  // namespace pmukit::profile
