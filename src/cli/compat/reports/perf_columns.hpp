// The tables of `perf report --stdio` and `perf diff`.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/compat/shared/tool.hpp"
#include "profile/aggregate/keys.hpp"

namespace pmukit::commands {

class PerfColumns {
 public:
  /// Takes -t and -q from the flags.
  explicit PerfColumns(const CommandLine& line)
      : separator_(line.value("--field-separator").value_or("")), quiet_(line.has("--quiet")) {}

  /// A figure's column is right-aligned, and at least `width` wide.
  void add_figure(std::string title, std::size_t width = 0);
  void add_key(profile::Key key);
  /// One cell for each column. `below` is whole lines that follow the row.
  void add_row(std::vector<std::string> cells, std::string below = {});
  void append_to(std::string& out) const;

 private:
  struct Column {
    std::string title;
    std::size_t width;
    bool is_figure;
  };
  struct Line {
    std::vector<std::string> cells;
    std::string below;
  };
  void append_heading(std::string& out) const;

  std::string separator_;
  bool quiet_;
  std::vector<Column> columns_;
  std::vector<Line> lines_;
};

/// Reads one of perf's sort keys. Its `pid` is the thread.
Result<profile::Key> parse_perf_key(std::string_view name);
/// What tells rows apart, if these are shown.
[[nodiscard]] std::vector<profile::Key> with_implied_keys(std::vector<profile::Key> shown);
/// A key's cell, from the texts of all the keys.
[[nodiscard]] std::string perf_key_cell(profile::Key key, std::span<const profile::Key> keys,
                                        std::span<const std::string> texts, bool in_kernel);

}  // namespace pmukit::commands
