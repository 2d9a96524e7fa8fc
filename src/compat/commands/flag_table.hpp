// Another tool's flags, as a table that says what becomes of each. getopt_long reads them, so letters may be
// bundled and names cut short, as in those tools.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace pmukit::compat {

/// Flags that are treated alike, with spaces between them. Each is written as "-a", "--all" or "-a,--all".
/// It ends in "=" if it takes a value, in "[=]" if one may be joined to it, and in "[_]" if the next word may
/// be that value too.
struct FlagRow {
  enum class Use : std::uint8_t {
    passed,   // To our command: as `text`, or else under its own last name.
    own,      // The front end acts on it.
    ignored,  // It asks for what is always so, or changes no result.
    refused,  // `text` is the nearest thing.
  };
  Use use;
  std::string_view flags;
  std::string_view text;
};

constexpr FlagRow passed(std::string_view flags, std::string_view as = {}) {
  return {FlagRow::Use::passed, flags, as};
}
constexpr FlagRow own(std::string_view flags) { return {FlagRow::Use::own, flags}; }
constexpr FlagRow ignored(std::string_view flags) { return {FlagRow::Use::ignored, flags}; }
constexpr FlagRow refused(std::string_view flags, std::string_view nearest) {
  return {FlagRow::Use::refused, flags, nearest};
}

struct FlagTable {
  std::string_view tool;      // "perf stat"
  std::string_view operands;  // For the help: "[COMMAND...]"
  std::span<const FlagRow> rows;
  bool runs_command = false;  // The first operand ends the flags.
};

struct GivenFlag {
  std::string name;  // Its last name in the table, such as "--all".
  std::optional<std::string> value;
};

struct CommandLine {
  std::vector<GivenFlag> given;    // In order.
  std::vector<std::string> words;  // The flags that are passed, as our command spells them.
  std::vector<std::string> operands;

  [[nodiscard]] bool has(std::string_view name) const;
  /// The last one that it was given.
  [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
  /// Every one, with lists cut at their commas.
  [[nodiscard]] std::vector<std::string> list(std::string_view name) const;

  void pass(std::string_view flag) { words.emplace_back(flag); }
  void pass(std::string_view flag, std::string_view value);
  /// `words`, and then the operands. They point into this object.
  [[nodiscard]] std::vector<const char*> arguments() const;
};

/// Not for several threads at once.
Result<CommandLine> read_flags(const FlagTable& table, std::span<const char* const> arguments);

/// The usage line, and the flags that are accepted.
[[nodiscard]] std::string describe_flags(const FlagTable& table);

}  // namespace pmukit::compat
