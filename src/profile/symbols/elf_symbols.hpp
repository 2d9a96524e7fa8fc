// The symbols of an ELF file: one name for each address, and no overlaps.
#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>

#include "profile/symbols/symbols.hpp"

namespace pmukit::profile {

enum class SymbolKind : std::uint8_t { function, variable };

/// Those of the best symbol table that libdwfl finds, together with `others`.
[[nodiscard]] Symbols read_elf_symbols(Dwfl_Module* module, SymbolKind kind, const Symbols& others = {});

}  // namespace pmukit::profile
