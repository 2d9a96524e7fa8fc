#include "cli/shared/output.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"

namespace pmukit::cli {
namespace {

using std::string_view_literals::operator""sv;

constexpr std::size_t kBlockSize = 32768;

bool contains(std::string_view text, char c) { return text.find(c) != std::string_view::npos; }

void append_quoted(std::string& out, std::string_view text) {
  out += '"';
  out += text;
  out += '"';
}

/// A spreadsheet would run it.
bool looks_like_formula(std::string_view text) {
  text = trim(text);
  return !text.empty() && contains("=+-@", text.front());
}

void append_field(std::string& out, std::string_view text, bool quoted) {
  if (quoted) out += '"';
  if (looks_like_formula(text)) out += '\'';
  for (std::size_t quote = text.find('"'); quote != std::string_view::npos; quote = text.find('"')) {
    out.append(text.substr(0, quote)).append("\"\"");
    text.remove_prefix(quote + 1);
  }
  out += text;
  if (quoted) out += '"';
}

struct CellWriter {
  std::string& out;
  Format style;

  void operator()(Absent /*cell*/) const {}
  void operator()(std::nullptr_t) const {
    out += style == Format::json ? "null" : style == Format::csv ? "" : "-";
  }
  void operator()(bool value) const { out += value ? "true"sv : "false"sv; }
  void operator()(std::int64_t value) const { append(out, "{}", value); }
  void operator()(std::uint64_t value) const { append(out, "{}", value); }
  void operator()(double value) const { std::isfinite(value) ? append(out, "{}", value) : (*this)(nullptr); }
  void operator()(Code code) const {
    style == Format::json ? append(out, "\"{:#x}\"", code.value) : append(out, "{:#x}", code.value);
  }
  void operator()(const Nested& nested) const {
    style == Format::json ? void(out += nested.json) : (*this)(nested.text);
  }
  void operator()(std::string_view text) const {
    (style == Format::json ? append_json : style == Format::csv ? append_csv : append_printable)(out, text);
  }
};

}  // namespace

Result<Format> parse_format(std::string_view name) {
  if (same_name(name, "table")) return Format::table;
  if (same_name(name, "csv")) return Format::csv;
  if (same_name(name, "json")) return Format::json;
  return fail(ErrorKind::usage, format("unknown format '{}'", name), "use table, csv or json");
}

void append_json(std::string& out, std::string_view text) {
  const bool printable = utf8::is_printable(text);
  if (printable && !contains(text, '"') && !contains(text, '\\')) {
    append_quoted(out, text);
  } else {
    out += nlohmann::json(text).dump(-1, ' ', !printable, nlohmann::json::error_handler_t::replace);
  }
}

void append_csv(std::string& out, std::string_view text) {
  if (!contains(text, '\n')) return append_separated(out, text, ",");
  std::string printable;
  for (const std::string_view line : lines(text)) printable.append(utf8::printable(line)) += '\n';
  if (!text.ends_with('\n')) printable.pop_back();
  append_field(out, printable, true);
}

void append_separated(std::string& out, std::string_view text, std::string_view separator) {
  std::string escaped;
  if (!utf8::is_printable(text)) {
    escaped = utf8::printable(text);
    text = escaped;
  }
  append_field(out, text, contains(text, '"') || text.find(separator) != std::string_view::npos);
}

void append_printable(std::string& out, std::string_view text) {
  if (utf8::is_printable(text)) {
    out += text;
  } else {
    out += utf8::printable(text);
  }
}

void append_wrapped(std::string& out, std::string_view text, std::size_t indent, std::size_t width) {
  const std::size_t room = width > indent + 20 ? width - indent : 20;
  for (std::string_view paragraph : split(text, '\n')) {
    while (!paragraph.empty()) {
      std::size_t end = paragraph.size();
      if (end > room) end = paragraph.rfind(' ', room);
      if (end == std::string_view::npos) end = std::min(paragraph.find(' '), paragraph.size());
      out.append(indent, ' ');
      append_printable(out, trim(paragraph.substr(0, end)));
      out += '\n';
      paragraph = trim(paragraph.substr(end));
    }
  }
}

std::optional<std::size_t> terminal_width(int fd) {
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col == 0 ? 80 : size.ws_col;
}

Palette::Palette(int fd) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value == nullptr ? "" : value);
  };
  enabled_ = variable("NO_COLOR").empty() && variable("TERM") != "dumb" && isatty(fd) != 0;
}

std::string Palette::operator()(Style style, std::string_view text) const {
  return enabled_ ? format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text) : std::string(text);
}

RowWriter::RowWriter(int fd, Format format, std::vector<Column> columns)
    : fd_(fd), format_(format), columns_(std::move(columns)) {
  if (format_ != Format::csv) return;
  for (const Column& column : columns_) pending_.append(column.name).append(",");
  pending_.back() = '\n';
}

void RowWriter::add(std::span<const Cell> cells) {
  const CellWriter writer{format_ == Format::table ? table_text_ : pending_, format_};
  char separator = '{';
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Cell cell = i < cells.size() ? cells[i] : Absent{};
    if (format_ == Format::json && !std::holds_alternative<Absent>(cell)) {
      pending_ += std::exchange(separator, ',');
      append_quoted(pending_, columns_[i].name);
      pending_ += ':';
    }
    std::visit(writer, cell);
    if (format_ == Format::csv) pending_ += i + 1 < columns_.size() ? ',' : '\n';
    if (format_ == Format::table) table_ends_.push_back(table_text_.size());
  }
  if (format_ == Format::json) pending_ += separator == '{' ? "{}\n" : "}\n";
  if (pending_.size() >= kBlockSize) write_pending();
}

void RowWriter::render_table() {
  const auto cell = [&](std::size_t index) {
    const std::size_t start = index == 0 ? 0 : table_ends_[index - 1];
    return std::string_view(table_text_).substr(start, table_ends_[index] - start);
  };
  const std::size_t count = columns_.size();
  std::vector<std::size_t> widths(count);
  for (std::size_t i = 0; i < table_ends_.size(); ++i) {
    if (cell(i).empty()) continue;
    widths[i % count] =
        std::max({widths[i % count], utf8::display_width(cell(i)), columns_[i % count].name.size()});
  }
  const auto line = [&](const auto& text_of) {
    std::string out;
    for (std::size_t i = 0; i < count; ++i) {
      if (widths[i] == 0) continue;
      const std::size_t padding = widths[i] - utf8::display_width(text_of(i));
      out.append(columns_[i].align_right ? padding : 0, ' ').append(text_of(i));
      out.append(columns_[i].align_right ? 2 : padding + 2, ' ');
    }
    out.erase(out.find_last_not_of(' ') + 1);
    return out;
  };
  pending_ +=
      Palette(fd_)(Palette::bold, line([&](std::size_t i) { return to_upper(columns_[i].name); })) + '\n';
  for (std::size_t first = 0; first < table_ends_.size(); first += count) {
    pending_.append(line([&](std::size_t i) { return cell(first + i); })).append("\n");
    if (pending_.size() >= kBlockSize) write_pending();
  }
  table_text_.clear();
  table_ends_.clear();
}

void RowWriter::write_pending() {
  if (!failure_) {
    if (auto written = write_all(fd_, pending_, "the output"); !written) failure_ = written.error();
  }
  pending_.clear();
}

Result<void> RowWriter::flush() {
  if (!table_ends_.empty()) render_table();
  write_pending();
  if (failure_) return fail(*failure_);
  return {};
}

Result<void> print(std::string_view text) { return write_all(STDOUT_FILENO, text, "standard output"); }

}  // namespace pmukit::cli
