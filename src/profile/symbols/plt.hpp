#pragma once

#include <libelf.h>

#include "profile/symbols/symbols.hpp"

namespace pmukit::profile {

/// The stubs through which an x86-64 or arm64 binary calls into libraries, each named for its target.
/// They are in no symbol table, and come in no particular order.
[[nodiscard]] Symbols read_plt(Elf* elf);

}  // namespace pmukit::profile
