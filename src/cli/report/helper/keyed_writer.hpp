// Rows of figures and sort keys. People get a table under each heading, with the figures first and the
// longest names last. Programs get one list, with the keys first.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/report/helper/request.hpp"

namespace pmukit::commands {

struct ReportOutput {
  int fd = -1;
  std::optional<std::size_t> width;  // Of the terminal, if it goes to one. Names are then shortened to fit.
};

class KeyedWriter {
 public:
  struct Figure {
    std::string_view name;
    cli::Cell cell;
  };

  /// A row need not have all of `figures`.
  KeyedWriter(ReportOutput output, const ReportRequest& request, std::span<const std::string_view> figures);

  [[nodiscard]] bool for_people() const { return format_ == cli::Format::table; }
  Result<void> start(std::string_view heading);
  void add(std::span<const Figure> figures, std::span<const std::string> keys);
  /// A line of a table that has only its last column: `name`, after `prefix`.
  void add_remark(std::string prefix, std::string_view name);
  Result<void> finish();

  // People get these rounded. They are good until the next row is added.
  cli::Cell percent(double value, bool with_sign = false);
  cli::Cell decimal(double value, int digits);
  cli::Cell keep(std::string text) { return std::string_view(texts_.emplace_back(std::move(text))); }

 private:
  struct Line {
    std::vector<std::string> cells;
    std::string prefix;  // Of the last.
  };
  void shorten_names(std::size_t width);

  ReportOutput output_;
  cli::Format format_;
  bool quiet_;
  std::vector<profile::Key> keys_;
  std::vector<std::size_t> key_columns_;
  std::vector<cli::Column> columns_;
  std::unique_ptr<cli::RowWriter> writer_;
  std::vector<Line> lines_;
  std::deque<std::string> texts_;
};

}  // namespace pmukit::commands
