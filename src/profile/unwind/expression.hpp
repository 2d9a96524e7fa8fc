// DWARF expressions, as call-frame information uses them.
#pragma once

#include <string_view>

#include "profile/unwind/state.hpp"

namespace pmukit::unwind {

struct Evaluation {
  Word value;                 // None if it needs a register or memory that isn't known, or is malformed.
  bool is_malformed = false;  // That includes operations that need more than a thread's registers and stack.
};

/// `first`, if given, is pushed before the expression runs.
[[nodiscard]] Evaluation evaluate(std::string_view expression, Word first, const Registers& registers,
                                  const Stack& stack);

}  // namespace pmukit::unwind
