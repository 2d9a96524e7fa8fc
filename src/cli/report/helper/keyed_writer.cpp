#include "cli/report/helper/keyed_writer.hpp"

#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "profile/export/labels.hpp"

namespace pmukit::commands {

KeyedWriter::KeyedWriter(ReportOutput output, const ReportRequest& request,
                         std::span<const std::string_view> figures)
    : output_(output),
      format_(request.format),
      quiet_(request.recording.quiet),
      keys_(request.profile.keys),
      key_columns_(keys_.size()) {
  const auto add_keys = [&](auto is_chosen) {
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      if (!is_chosen(keys_[i])) continue;
      key_columns_[i] = columns_.size();
      columns_.push_back({to_string(keys_[i]), is_number(keys_[i])});
    }
  };
  if (!for_people()) add_keys([](profile::Key) { return true; });
  for (const std::string_view name : figures) columns_.push_back({name, true});
  if (for_people()) add_keys(std::not_fn(profile::names_function));
  if (for_people()) add_keys(profile::names_function);
}

Result<void> KeyedWriter::start(std::string_view heading) {
  if (writer_ && !for_people()) return {};
  const bool is_first = !writer_;
  PMUKIT_TRY(finish());
  writer_ = std::make_unique<cli::RowWriter>(output_.fd, format_, columns_);
  if (!for_people() || (quiet_ && is_first)) return {};
  return write_all(output_.fd, format("{}{}\n\n", is_first ? "" : "\n", utf8::printable(heading)),
                   "the report");
}

cli::Cell KeyedWriter::percent(double value, bool with_sign) {
  if (!for_people() || !std::isfinite(value)) return decimal(value, 0);
  return keep(with_sign ? format("{:+.2f}%", value) : format("{:.2f}%", value));
}

cli::Cell KeyedWriter::decimal(double value, int digits) {
  if (!std::isfinite(value)) return nullptr;
  return for_people() ? keep(format("{:.{}f}", value, digits)) : std::round(value * 1e6) / 1e6;
}

void KeyedWriter::add(std::span<const Figure> figures, std::span<const std::string> keys) {
  std::vector<cli::Cell> cells(columns_.size());
  for (const Figure& figure : figures) {
    const auto column = std::ranges::find(columns_, figure.name, &cli::Column::name);
    if (column != columns_.end()) cells[static_cast<std::size_t>(column - columns_.begin())] = figure.cell;
  }
  for (std::size_t i = 0; i < keys.size(); ++i) {
    cells[key_columns_[i]] = is_number(keys_[i]) && !for_people()
                                 ? cli::Cell(parse_double(keys[i]).value_or(0))
                                 : std::string_view(keys[i]);
    if (is_number(keys_[i]) && keys_[i] != profile::Key::time && !for_people())
      cells[key_columns_[i]] = std::int64_t{std::stoll(keys[i])};
  }
  if (for_people() && output_.width) {
    // Names can be fitted only when the other columns' widths are known.
    Line& line = lines_.emplace_back();
    for (const cli::Cell& cell : cells) {
      const auto* text = std::get_if<std::string_view>(&cell);
      const auto* count = std::get_if<std::uint64_t>(&cell);
      line.cells.push_back(text != nullptr                                ? utf8::printable(*text)
                           : count != nullptr                             ? std::to_string(*count)
                           : std::holds_alternative<std::nullptr_t>(cell) ? "-"
                                                                          : "");
    }
  } else {
    writer_->add(cells);
  }
  texts_.clear();
}

void KeyedWriter::add_remark(std::string prefix, std::string_view name) {
  if (output_.width) {
    lines_.push_back({std::vector<std::string>(columns_.size()), std::move(prefix)});
    lines_.back().cells.back() = utf8::printable(name);
    return;
  }
  std::vector<cli::Cell> cells(columns_.size());
  cells.back() = std::string_view(prefix.append(name));
  writer_->add(cells);
}

void KeyedWriter::shorten_names(std::size_t width) {
  constexpr std::size_t kShortestName = 24;
  const auto names = static_cast<std::size_t>(std::ranges::count_if(keys_, profile::names_function));
  if (names == 0) return;
  std::size_t used = 2 * (columns_.size() - 1);
  for (std::size_t i = 0; i < columns_.size() - names; ++i) {
    std::size_t widest = columns_[i].name.size();
    for (const Line& line : lines_) widest = std::max(widest, utf8::display_width(line.cells[i]));
    used += widest;
  }
  for (Line& line : lines_) {
    const std::size_t room = (width - std::min(width, used + line.prefix.size())) / names;
    for (std::size_t i = columns_.size() - names; i < columns_.size(); ++i) {
      line.cells[i] = profile::shorten(line.cells[i], std::max(room, kShortestName));
    }
  }
}

Result<void> KeyedWriter::finish() {
  if (output_.width) shorten_names(*output_.width);
  for (Line& line : std::exchange(lines_, {})) {
    line.cells.back().insert(0, line.prefix);
    std::vector<cli::Cell> cells;
    for (const std::string& text : line.cells) cells.emplace_back(std::string_view(text));
    writer_->add(cells);
  }
  return writer_ ? writer_->flush() : Result<void>();
}

}  // namespace pmukit::commands
