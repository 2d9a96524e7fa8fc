// Tells what a file holds, so that an output doesn't replace another kind of work.
#pragma once

#include <cstdint>
#include <string_view>

namespace pmukit {

enum class FileKind : std::uint8_t { empty, text, gzip, recording, catalog, table, program, source, binary };

/// `start` is the file's first few hundred bytes.
[[nodiscard]] FileKind file_kind(std::string_view name, std::string_view start);

/// Such as "a recording".
[[nodiscard]] std::string_view describe(FileKind kind);

}  // namespace pmukit
