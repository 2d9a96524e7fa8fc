// From the name that a user writes to a symbol of an ELF file, or of its separate debug file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "os/probe/probe.hpp"

namespace pmukit::probe {

/// A path as it is; and a bare name as a file here, a program on PATH, or a library such as `libc`.
Result<std::string> find_binary(const std::string& name);

/// The offsets in the file at which the function is entered, plus `offset`. The compiler may have made
/// several copies of it.
Result<std::vector<std::uint64_t>> function_entries(const std::string& path, const std::string& name,
                                                    std::uint64_t offset);

Result<LoadedSymbol> symbol_in_process(int process, const std::string& name);

}  // namespace pmukit::probe
