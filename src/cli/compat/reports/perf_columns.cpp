#include "cli/compat/reports/perf_columns.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/utf8.hpp"

namespace pmukit::commands {
namespace {

using profile::Key;

struct PerfKey {
  std::string_view name;
  Key key;
  std::string_view title;
};

constexpr PerfKey kPerfKeys[] = {{"comm", Key::comm, "Command"},
                                 {"dso", Key::dso, "Shared Object"},
                                 {"symbol", Key::symbol, "Symbol"},
                                 {"pid", Key::tid, "    Pid:Command"},
                                 {"tid", Key::tid, ""},
                                 {"tgid", Key::pid, "   Tgid:Command"},
                                 {"cpu", Key::cpu, "CPU"},
                                 {"srcline", Key::srcline, "Source:Line"}};

}  // namespace

void PerfColumns::add_figure(std::string title, std::size_t width) {
  width = std::max(width, title.size());
  columns_.push_back({std::move(title), width, true});
}

void PerfColumns::add_key(Key key) {
  const std::string_view title = std::ranges::find(kPerfKeys, key, &PerfKey::key)->title;
  columns_.push_back({std::string(title), title.size(), false});
}

void PerfColumns::add_row(std::vector<std::string> cells, std::string below) {
  for (std::size_t i = 0; i < cells.size(); ++i) {
    cells[i] = utf8::printable(cells[i]);
    // As in perf, a name can't add a field.
    if (!separator_.empty() && !columns_[i].is_figure) std::ranges::replace(cells[i], separator_[0], '.');
    columns_[i].width = std::max(columns_[i].width, utf8::display_width(cells[i]));
  }
  lines_.push_back({std::move(cells), std::move(below)});
}

void PerfColumns::append_heading(std::string& out) const {
  std::string titles;
  std::string dots;
  for (const Column& column : columns_) {
    const bool is_first = &column == columns_.data();
    titles += is_first ? "# " : separator_.empty() ? "  " : separator_;
    titles += column.is_figure ? format("{:>{}}", column.title, column.width)
                               : format("{:<{}}", column.title, column.width);
    dots.append(is_first ? "# " : "  ").append(column.width, '.');
  }
  out += separator_.empty() ? format("{}\n{}\n#\n", titles, dots) : titles + '\n';
}

void PerfColumns::append_to(std::string& out) const {
  if (!quiet_) append_heading(out);
  for (const Line& line : lines_) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const Column& column = columns_[i];
      const std::string& cell = line.cells[i];
      out += separator_.empty() ? "  " : i == 0 ? "" : separator_;
      if (!column.is_figure) {
        append_padded(out, cell, i + 1 == columns_.size() ? 0 : column.width);
      } else if (separator_.empty()) {
        append(out, "{:>{}}", cell, column.width);
      } else {
        append_padded(out, ' ' + cell, column.width);
      }
    }
    out.append("\n").append(line.below);
  }
}

Result<Key> parse_perf_key(std::string_view name) {
  // perf takes any start of a name.
  for (const PerfKey& known : kPerfKeys) {
    if (known.name.starts_with(name)) return known.key;
  }
  return fail(ErrorKind::usage, format("the sort key '{}' is not supported", name),
              "use comm, dso, symbol, pid, tgid, cpu or srcline; `pmukit report --sort` has others");
}

std::vector<Key> with_implied_keys(std::vector<Key> shown) {
  if (has_key(shown, Key::symbol) && !has_key(shown, Key::dso)) shown.push_back(Key::dso);
  if ((has_key(shown, Key::pid) || has_key(shown, Key::tid)) && !has_key(shown, Key::comm))
    shown.push_back(Key::comm);
  return shown;
}

std::string perf_key_cell(Key key, std::span<const Key> keys, std::span<const std::string> texts,
                          bool in_kernel) {
  const auto text_of = [&](Key wanted) -> const std::string& {
    return texts[static_cast<std::size_t>(std::ranges::find(keys, wanted) - keys.begin())];
  };
  const std::string& text = text_of(key);
  if (key == Key::symbol) return (in_kernel ? "[k] " : "[.] ") + text;
  if (key == Key::cpu) return format("{:0>3}", text);
  return key == Key::pid || key == Key::tid ? format("{:>7}:{}", text, text_of(Key::comm)) : text;
}

}  // namespace pmukit::commands
