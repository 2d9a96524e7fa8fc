#include "base/file_kind.hpp"

#include <algorithm>
#include <initializer_list>

#include "base/text.hpp"

namespace pmukit {
namespace {

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view other) { return same_name(name, other); });
}

bool has_toml_heading(std::string_view start) {
  return std::ranges::any_of(lines(start), [](std::string_view line) {
    return line.size() > 4 && line.starts_with("[[") && is_letter(line[2]) && line.ends_with("]]");
  });
}

}  // namespace

FileKind file_kind(std::string_view name, std::string_view start) {
  if (start.empty()) return FileKind::empty;
  if (start.starts_with("PERFILE2") || start.starts_with("2ELIFREP")) return FileKind::recording;
  if (start.starts_with(R"({"record":"pmukit-counts")")) return FileKind::recording;
  if (start.starts_with("PMUKITC\n")) return FileKind::catalog;
  if (start.starts_with("\177ELF") || start.starts_with("#!")) return FileKind::program;
  if (start.starts_with("\x1f\x8b")) return FileKind::gzip;

  const std::string_view suffix = name.substr(std::min(name.rfind('.'), name.size()));
  if (same_name(suffix, ".catalog")) return FileKind::catalog;
  if (start.find('\0') != std::string_view::npos) return FileKind::binary;
  if (same_name(suffix, ".toml") || has_toml_heading(start)) return FileKind::table;
  if (is_one_of(name, {"mapfile.csv", "unit_masks", "perfevent.conf"})) return FileKind::table;
  if (is_one_of(suffix, {".c", ".cc", ".cpp", ".h", ".hpp", ".go", ".java", ".py", ".rs", ".sh"}))
    return FileKind::source;
  return FileKind::text;
}

std::string_view describe(FileKind kind) {
  switch (kind) {
    case FileKind::empty:
      return "an empty file";
    case FileKind::text:
      return "a text file";
    case FileKind::gzip:
      return "a compressed file";
    case FileKind::recording:
      return "a recording";
    case FileKind::catalog:
      return "a catalog";
    case FileKind::table:
      return "a table";
    case FileKind::program:
      return "a program";
    case FileKind::source:
      return "source code";
    case FileKind::binary:
      break;
  }
  return "a binary file";
}

}  // namespace pmukit
