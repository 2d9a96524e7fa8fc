// Machine code as text. Capstone does the work.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace pmukit::profile {

struct Instruction {
  std::uint64_t address = 0;
  std::string text;
  std::uint64_t target = 0;  // Of a direct jump or call; else 0.
};

/// `machine` is an ELF header's EM_*. `known_starts` are ascending addresses at which instructions are known
/// to start, such as sampled ones: they put the listing right again after an instruction that Capstone lacks.
Result<std::vector<Instruction>> disassemble(unsigned machine, bool big_endian, std::string_view code,
                                             std::uint64_t address,
                                             std::span<const std::uint64_t> known_starts);

}  // namespace pmukit::profile
