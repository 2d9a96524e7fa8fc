// `perf report --stdio`.
#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/compat/reports/perf_columns.hpp"
#include "cli/compat/reports/perf_graph.hpp"
#include "cli/compat/reports/readers.hpp"
#include "cli/shared/pager.hpp"

namespace pmukit::commands {
namespace {

/// A column of figures, or else of a key.
struct ReportField {
  enum class Figure : std::uint8_t { none, children, overhead, samples, period };
  Figure figure = Figure::none;
  profile::Key key{};

  bool operator==(const ReportField&) const = default;
};
using ReportFigure = ReportField::Figure;

Result<ReportField> parse_report_field(std::string_view name) {
  if (name == "overhead") return ReportField{ReportFigure::overhead};
  if (name == "overhead_children") return ReportField{ReportFigure::children};
  if (name == "sample" || name == "samples") return ReportField{ReportFigure::samples};
  if (name == "period") return ReportField{ReportFigure::period};
  const profile::Key key = PMUKIT_TRY(parse_perf_key(name));
  return ReportField{.key = key};
}

Result<std::vector<ReportField>> choose_report_fields(const CommandLine& line, bool children) {
  // Either list adds to the usual one if it starts with "+".
  const std::string sort = line.value("--sort").value_or(line.has("--fields") ? "" : "+");
  const std::string fields = line.value("--fields").value_or("+");
  const std::string usual_keys =
      sort.starts_with('+') || (sort.empty() && fields.starts_with('+')) ? "comm,dso,symbol" : "";
  std::string names;
  if (fields.starts_with('+')) {
    names = format("{},overhead,{},{}", children ? "overhead_children" : "",
                   line.has("--show-nr-samples") ? "sample" : "",
                   line.has("--show-total-period") ? "period" : "");
  }
  append(names, ",{},{},{}", fields, usual_keys, sort);
  std::erase(names, '+');
  std::vector<ReportField> chosen;
  for (const std::string_view name : split(names, ',')) {
    const ReportField field = PMUKIT_TRY(parse_report_field(name));
    if (std::ranges::count(chosen, field) == 0) chosen.push_back(field);
  }
  if (chosen.empty()) return fail(ErrorKind::usage, "--fields has no field", "give such as overhead,symbol");
  return chosen;
}

/// As "211 " or "12K".
std::string in_thousands(std::uint64_t count) {
  std::size_t unit = 0;
  for (; count > 1000 && unit < 3; ++unit) count /= 1000;
  return format("{}{}", count, " KMG"[unit]);
}

class PerfReporter {
 public:
  explicit PerfReporter(const CommandLine& line) : line_(line), quiet_(line.has("--quiet")) {}

  Result<std::string> run() && {
    PMUKIT_TRY(read_own_flags());
    // The stream takes its naming as it opens, and its stacks decide the fields only after that.
    flags_.stream.naming.lines = std::ranges::count(PMUKIT_TRY(choose_report_fields(line_, false)),
                                                    ReportField{.key = profile::Key::srcline}) != 0;
    const auto stream = PMUKIT_TRY(flags_.open(flags_.inputs.back(), profile_.frames));
    if (line_.has("--header") || line_.has("--header-only")) text_ = describe_header(*stream);
    if (line_.has("--header-only")) return std::move(text_);
    if (line_.has("--stats")) return text_ + PMUKIT_TRY(count_records(*stream));
    PMUKIT_TRY(read(*stream));

    if (text_.empty() && !quiet_)
      text_ = "# To display the perf.data header info, please use --header/--header-only options.\n#\n";
    drop_filtered_columns();
    if (!quiet_) append(text_, "#\n# Total Lost Samples: {}\n#\n", stream->lost_samples());
    for (const profile::EventId event : PMUKIT_TRY(profile_.find_events({}))) PMUKIT_TRY(add_event(event));
    if (!quiet_) text_ += "#\n# (Tip: `pmukit report` shows inlined functions too)\n#\n";
    return std::move(text_);
  }

 private:
  Result<void> read_own_flags() {
    PMUKIT_TRY(limit_operands(line_, 1));
    flags_ = PMUKIT_TRY(recording_flags_of(line_));
    flags_.stream.naming.inlines = line_.has("--inline");
    graph_ = PMUKIT_TRY(PerfGraphStyle::parse(line_.value("--call-graph").value_or("")));
    if (line_.has("--inverted")) graph_.callers_first = true;
    least_percent_ = PMUKIT_TRY(number_of_flag(line_, "--percent-limit", 0, 100)).value_or(0);
    if (line_.has("--percent-limit")) graph_.least_percent = least_percent_;
    const std::string base = line_.value("--percentage").value_or("absolute");
    if (base != "absolute" && base != "relative")
      return fail(ErrorKind::usage, format("--percentage is '{}'", base), "give absolute or relative");
    is_relative_ = base == "relative";
    return {};
  }

  Result<void> read(profile::SampleStream& stream) {
    const bool has_stacks = std::ranges::any_of(
        stream.events(), [](const perfdata::EventType& event) { return profile::Event{event}.has_stacks(); });
    children_ = has_stacks && !line_.has("--no-children");
    fields_ = PMUKIT_TRY(choose_report_fields(line_, children_));
    children_ = std::ranges::count(fields_, ReportField{ReportFigure::children}) != 0;
    std::vector<profile::Key> shown;
    for (const ReportField& field : fields_) {
      if (field.figure == ReportFigure::none) shown.push_back(field.key);
    }
    profile::ProfileOptions& options = profile_.options;
    options.keys = with_implied_keys(shown);
    options.last_names = has_key(options.keys, profile::Key::comm) && !has_key(shown, profile::Key::comm);
    options.stacks = has_stacks && (children_ || graph_.shape != PerfGraphStyle::Shape::none);
    PMUKIT_TRY(profile_.add(stream));
    profile_.note_truncated_stacks();
    flags_.say(profile_.notes);
    if (profile_.stacks.end_id() == profile::StackId{})
      flags_.say(format("{} has no samples to show", flags_.inputs.back()));
    return {};
  }

  /// A column that a filter leaves one name for becomes a comment. If that would leave no key, all stay too.
  void drop_filtered_columns() {
    using profile::Key;
    std::vector<ReportField> kept = fields_;
    for (const Key key : {Key::dso, Key::comm, Key::symbol}) {
      const std::vector<std::string> names = line_.list(format("--{}s", to_string(key)));
      if (names.size() != 1 || is_glob(names[0])) continue;
      if (std::erase(kept, ReportField{.key = key}) != 0 && !quiet_)
        append(text_, "# {}: {}\n", to_string(key), utf8::printable(names[0]));
    }
    if (std::ranges::count(kept, ReportFigure::none, &ReportField::figure) != 0) fields_ = std::move(kept);
  }

  Result<std::vector<profile::Row>> rows_of(profile::EventId event) const {
    std::vector<profile::Row> rows =
        PMUKIT_TRY(tabulate(profile_, event, {.filter = flags_.frames, .by_inclusive = children_}));
    const std::string part =
        line_.operands.empty() ? line_.value("--symbol-filter").value_or("") : line_.operands[0];
    const bool hides_unresolved = line_.has("--hide-unresolved");
    std::erase_if(rows, [&](const profile::Row& row) {
      const std::string_view symbol = profile_.frames.symbol(row.frame);
      return symbol.find(part) == std::string_view::npos || (hides_unresolved && symbol == profile::kUnknown);
    });
    return rows;
  }

  /// As in perf, rows of equal weight go by their names, and pure callers from the outermost.
  void break_ties(std::vector<profile::Row>& rows) const {
    for (auto first = rows.begin(); first != rows.end();) {
      const auto last = std::find_if(first, rows.end(), [&](const profile::Row& row) {
        return row.self.period != first->self.period ||
               (children_ && row.inclusive.period != first->inclusive.period);
      });
      if (first->self.samples == 0) {
        std::reverse(first, last);
      } else {
        std::ranges::stable_sort(first, last, {}, [&](const profile::Row& row) {
          return std::pair(profile_.frames.dso(row.frame), profile_.frames.symbol(row.frame));
        });
      }
      first = last;
    }
  }

  [[nodiscard]] PerfColumns make_columns() const {
    PerfColumns columns(line_);
    for (const ReportField& field : fields_) {
      if (field.figure == ReportFigure::none) columns.add_key(field.key);
      if (field.figure == ReportFigure::children) columns.add_figure("Children");
      if (field.figure == ReportFigure::overhead) columns.add_figure(children_ ? "Self" : "Overhead", 8);
      if (field.figure == ReportFigure::samples) columns.add_figure("Samples", 12);
      if (field.figure == ReportFigure::period) columns.add_figure("Period", 12);
    }
    return columns;
  }

  [[nodiscard]] std::vector<std::string> cells_of(const profile::Row& row,
                                                  const profile::Weight& total) const {
    const std::vector<std::string> texts = key_texts(profile_, row);
    std::vector<std::string> cells;
    for (const ReportField& field : fields_) {
      std::string& cell = cells.emplace_back();
      if (field.figure == ReportFigure::children) cell = format("{:.2f}%", row.inclusive.percent_of(total));
      if (field.figure == ReportFigure::overhead) cell = format("{:.2f}%", row.self.percent_of(total));
      if (field.figure == ReportFigure::samples) cell = std::to_string(row.self.samples);
      if (field.figure == ReportFigure::period) cell = std::to_string(row.self.period);
      if (field.figure != ReportFigure::none) continue;
      cell = perf_key_cell(field.key, profile_.options.keys, texts, profile_.frames[row.frame].in_kernel);
      if (field.key == profile::Key::symbol && row.inlined) cell += " (inlined)";
      if (field.key == profile::Key::srcline && !line_.has("--full-source-path"))
        cell.erase(0, cell.rfind('/') + 1);
    }
    return cells;
  }

  Result<void> add_event(profile::EventId id) {
    const profile::Event& event = profile_.events[id];
    if (event.total.samples == 0) return {};
    std::vector<profile::Row> rows = PMUKIT_TRY(rows_of(id));
    profile::Weight total = is_relative_ ? profile::Weight() : event.total;
    for (const profile::Row& row : rows) {
      if (is_relative_) total += row.self;
    }
    std::erase_if(rows, [&](const profile::Row& row) {
      return (children_ ? row.inclusive : row.self).percent_of(total) < least_percent_;
    });
    break_ties(rows);
    // The first field decides the order.
    if (const ReportField& first = fields_[0]; first.figure == ReportFigure::samples) {
      std::ranges::stable_sort(rows, std::greater(),
                               [](const profile::Row& row) { return row.self.samples; });
    } else if (first.figure == ReportFigure::none) {
      std::stable_sort(rows.begin(), rows.end(), [&](const profile::Row& a, const profile::Row& b) {
        return natural_less(key_text(profile_, a, first.key), key_text(profile_, b, first.key));
      });
    }
    std::vector<std::string> graphs = draw_perf_graphs(profile_, id, rows, graph_, children_);
    PerfColumns columns = make_columns();
    for (std::size_t i = 0; i < rows.size(); ++i)
      columns.add_row(cells_of(rows[i], total), std::move(graphs[i]));
    if (!quiet_) {
      append(text_, "# Samples: {} of event '{}'\n# Event count (approx.): {}\n#\n",
             in_thousands(total.samples), utf8::printable(event.name), total.period);
    }
    columns.append_to(text_);
    text_ += "\n\n";
    return {};
  }

  const CommandLine& line_;
  const bool quiet_;
  RecordingFlags flags_;
  PerfGraphStyle graph_;
  double least_percent_ = 0;
  bool is_relative_ = false;
  bool children_ = false;
  std::vector<ReportField> fields_;
  profile::Profile profile_;
  std::string text_;
};

}  // namespace

Result<int> run_perf_report(CommandLine& line) {
  pass_piped_input(line);
  // These views are our own report's.
  for (const char* view : {"--tasks", "--branch-stack", "--mem-mode", "--group"}) {
    if (!line.has(view)) continue;
    for (const char* flag : {"--fields", "--field-separator", "--header-only", "--hide-unresolved",
                             "--percentage", "--stats", "--symbol-filter"}) {
      if (line.has(flag)) {
        return fail(ErrorKind::usage, format("{} is not supported with {}", flag, view),
                    format("use `pmukit report {} --format csv`", view));
      }
    }
    line.pass(view);
    for (const char* flag : {"--sort", "--percent-limit"}) {
      if (const std::optional<std::string> value = line.value(flag)) line.pass(flag, *value);
    }
    PMUKIT_TRY(limit_operands(line, 0));
    return cli::exec_helper("report", line.arguments());
  }
  PMUKIT_TRY(cli::print_paged(PMUKIT_TRY(PerfReporter(line).run())));
  return 0;
}

}  // namespace pmukit::commands
