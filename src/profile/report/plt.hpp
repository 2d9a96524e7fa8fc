#pragma once

#include <libelf.h>

#include "profile/report/symbols.hpp"

namespace pmukit::report {

/// The stubs through which an x86-64 or arm64 binary calls into libraries, each named for its target.
/// They are in no symbol table, and come in no particular order.
[[nodiscard]] Symbols read_plt(Elf* elf);

}  // namespace pmukit::report
