// Rows of typed cells, written as an aligned table, CSV or JSON lines.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.hpp"

namespace pmukit::cli {

enum class Format : std::uint8_t { table, csv, json };

Result<Format> parse_format(std::string_view name);

// Whatever bytes `text` holds, each of these appends well-formed UTF-8 that can't drive a terminal.

/// Appends a JSON string, quotes included.
void append_json(std::string& out, std::string_view text);
/// Appends a CSV field. Text that a spreadsheet would run as a formula gets a leading apostrophe.
void append_csv(std::string& out, std::string_view text);
/// The same for `-x SEPARATOR`, and always on one line. Text that holds the separator is quoted, as in CSV.
void append_separated(std::string& out, std::string_view text, std::string_view separator);
/// Appends text for a terminal: controls and stray bytes become escapes.
void append_printable(std::string& out, std::string_view text);
/// Appends words wrapped at `width` columns, each line indented and ended.
void append_wrapped(std::string& out, std::string_view text, std::size_t indent, std::size_t width);

/// None if `fd` is not a terminal.
[[nodiscard]] std::optional<std::size_t> terminal_width(int fd);

/// Colour for one stream: on only for a terminal, and without NO_COLOR.
class Palette {
 public:
  enum Style : std::uint8_t { bold = 1, dim = 2, red = 31, green = 32, yellow = 33, cyan = 36 };
  explicit Palette(int fd);
  [[nodiscard]] bool enabled() const { return enabled_; }
  [[nodiscard]] std::string operator()(Style style, std::string_view text) const;

 private:
  bool enabled_;
};

/// A field that this row doesn't have: left out of JSON, and empty elsewhere.
struct Absent {};
/// A 64-bit code, written as "0x…".
struct Code {
  std::uint64_t value;
};
/// JSON that is written as it stands; other formats show `text`.
struct Nested {
  std::string_view json;
  std::string_view text;
};
/// Text is borrowed only for the call that takes the cell. nullptr is JSON's null.
using Cell = std::variant<Absent, std::nullptr_t, std::string_view, bool, std::int64_t, std::uint64_t, double,
                          Code, Nested>;

struct Column {
  std::string_view name;
  bool align_right = false;
};

/// CSV and JSON are written as they come, in large blocks. A table waits for `flush`, to align its columns;
/// it leaves out columns that are empty in every row.
class RowWriter {
 public:
  RowWriter(int fd, Format format, std::vector<Column> columns);

  /// One cell per column; missing ones at the end are Absent.
  void add(std::span<const Cell> cells);
  void add(std::initializer_list<Cell> cells) { add(std::span(cells.begin(), cells.size())); }

  /// Writes what is pending, and reports any write that failed.
  Result<void> flush();

 private:
  void render_table();
  void write_pending();

  int fd_;
  Format format_;
  std::vector<Column> columns_;
  std::string pending_;
  std::string table_text_;               // The table's cells, end to end...
  std::vector<std::size_t> table_ends_;  // ...and where each one ends.
  std::optional<Error> failure_;
};

/// Writes to standard output.
Result<void> print(std::string_view text);

}  // namespace pmukit::cli
