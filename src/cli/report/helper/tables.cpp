#include "cli/report/helper/tables.hpp"

#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "profile/aggregate/diff.hpp"
#include "profile/aggregate/group.hpp"
#include "profile/export/labels.hpp"

namespace pmukit::commands {
namespace {

using profile::EventId;
using profile::Profile;
using profile::Unit;
using Figures = std::vector<KeyedWriter::Figure>;

/// Under each row, -g leaves out callers with less than this share of all samples.
constexpr double kLeastNodePercent = 0.5;

/// NaN if `divisor` is 0.
double ratio(std::uint64_t dividend, std::uint64_t divisor) {
  return divisor == 0 ? NAN : static_cast<double>(dividend) / static_cast<double>(divisor);
}

std::string heading_of(const profile::Event& event, const ReportRequest& request) {
  const profile::Weight& total = event.total;
  if (request.profile.unit == Unit::branch)
    return format("{} branches in the samples of {}", total.samples, event.name);
  std::string text = format("{} samples of {}", total.samples, event.name);
  if (request.profile.unit == Unit::latency) {
    if (total.cycles != 0) append(text, ", weighed by their {} cycles of latency", total.cycles);
  } else if (event.is_clock()) {
    append(text, ", standing for {:.3f} s", static_cast<double>(total.period) / 1e9);
  } else {
    append(text, ", standing for {} events", total.period);
  }
  const profile::RowQuery& query = request.query;
  if (query.relation == profile::Relation::none) return text;
  return format("{}; {} of {}", text, query.relation == profile::Relation::callers ? "callers" : "callees",
                query.subject);
}

void add_tree(KeyedWriter& writer, const ReportRequest& request, const Profile& profile,
              const profile::Row& row, const profile::Event& event) {
  const double least_percent =
      request.least_node_percent.value_or(request.least_percent.value_or(kLeastNodePercent));
  const double least = static_cast<double>(event.total.period) * least_percent / 100;
  // A node that accounts for all of its parent stays at its indent, so that long chains don't drift right.
  std::vector<std::pair<std::size_t, std::uint64_t>> path = {{0, UINT64_MAX}};
  for (const profile::CallNode& node : call_tree(profile, row.stacks, request.tree, least)) {
    path.resize(node.depth + 1);
    const bool forks = node.weight.period != path.back().second;
    const std::size_t indent = path.back().first + (forks ? 2 : 0);
    path.emplace_back(indent, node.weight.period);
    writer.add_remark(
        format("{:{}}{:>7} {} ", "", indent,
               forks ? format("{:.2f}%", node.weight.percent_of(event.total)) : "",
               request.tree == profile::Direction::callers ? "<-" : "->"),
        frame_label(profile.frames, node.frame) + (profile.frames[node.frame].inlined ? " (inlined)" : ""));
  }
}

bool shows_accesses(const ReportRequest& request) {
  return request.profile.unit == Unit::latency ||
         std::ranges::any_of(request.profile.keys, profile::is_of_access);
}

std::vector<std::string_view> row_columns(const ReportRequest& request, const Profile& profile,
                                          std::span<const EventId> events) {
  const bool for_programs = request.format != cli::Format::table;
  std::vector<std::string_view> columns = {"self", "samples"};
  if (for_programs) columns.emplace_back("period");
  if (request.profile.stacks &&
      std::ranges::any_of(events, [&](EventId id) { return profile.events[id].has_stacks(); })) {
    columns.emplace_back("inclusive");
    if (for_programs) columns.emplace_back("inclusive_samples");
  }
  if (for_programs) columns.emplace_back("event");
  if (request.profile.unit == Unit::branch) columns.insert(columns.end(), {"mispredicted", "cycles"});
  if (shows_accesses(request)) columns.insert(columns.end(), {"latency", "hitm"});
  if (request.profile.keeps_ranks) {
    columns.insert(columns.end(), {"min", "mean", "max", "imbalance", "max_rank"});
    if (for_programs) columns.emplace_back("ranks");
  }
  if (request.format == cli::Format::json) columns.emplace_back("inlined");
  return columns;
}

void add_spread(Figures& figures, KeyedWriter& writer, const Spread& spread, bool is_time) {
  const auto amount = [&](double period) {
    if (!writer.for_people()) return cli::Cell(period);
    return writer.keep(is_time ? format("{:.2f} ms", period / 1e6) : format("{:.0f}", period));
  };
  figures.insert(
      figures.end(),
      {{"min", amount(spread.min)},
       {"mean", amount(spread.mean)},
       {"max", amount(spread.max)},
       {"imbalance", writer.for_people() ? writer.percent(100 * spread.imbalance()) : spread.imbalance()},
       {"max_rank", spread.max_at < 0 ? cli::Cell(nullptr) : static_cast<std::uint64_t>(spread.max_at)},
       {"ranks", std::uint64_t{spread.size}}});
}

std::string describe_ranks(const Profile& profile, EventId event) {
  if (!profile.options.keeps_ranks) return {};
  const Spread spread = spread_of(profile, event);
  return format("; {} ranks, of which rank {} has {:.1f}% more than their mean", spread.size, spread.max_at,
                100 * spread.imbalance());
}

Figures figures_of(KeyedWriter& writer, const ReportRequest& request, const profile::Row& row,
                   const profile::Event& event) {
  const profile::Weight& self = row.self;
  Figures figures = {
      {"self", writer.percent(self.percent_of(event.total))},
      {"samples", self.samples},
      {"period", self.period},
      {"inclusive", event.has_stacks() ? writer.percent(row.inclusive.percent_of(event.total)) : nullptr},
      {"inclusive_samples", event.has_stacks() ? cli::Cell(row.inclusive.samples) : nullptr},
      {"event", std::string_view(event.name)}};
  // A PMU that doesn't time blocks or accesses gives 0 for all of them.
  const double mean_cycles = self.cycles == 0 ? NAN : ratio(self.cycles, self.samples);
  if (request.profile.unit == Unit::branch) {
    figures.push_back({"mispredicted",
                       writer.percent(event.has_predictions ? 100 * ratio(self.misses, self.samples) : NAN)});
    figures.push_back({"cycles", writer.decimal(mean_cycles, 1)});
  } else if (shows_accesses(request)) {
    figures.push_back({"latency", writer.decimal(mean_cycles, 1)});
    figures.push_back({"hitm", event.has_snoops ? cli::Cell(self.misses) : nullptr});
  }
  if (row.spread)
    add_spread(figures, writer, *row.spread, event.is_clock() && request.profile.unit == Unit::event);
  return figures;
}

/// The writer takes a column's name as it stands, and these come from the recording or the user.
std::string column_name(std::string name, const std::deque<std::string>& earlier) {
  for (char& c : name) {
    const bool is_mark = &c != name.data() && std::string_view("-.:/=%").find(c) != std::string_view::npos;
    if (!is_letter(c) && !is_digit(c) && !is_mark) c = '_';
  }
  while (profile::parse_keys(name) || std::ranges::find(earlier, name) != earlier.end()) name += '_';
  return name;
}

}  // namespace

Result<void> print_rows(ReportOutput output, const ReportRequest& request, const Profile& profile,
                        std::span<const EventId> events) {
  const profile::RowQuery& query = request.query;
  const std::vector<profile::Key>& keys = request.profile.keys;
  const auto symbol = static_cast<std::size_t>(std::ranges::find(keys, profile::Key::symbol) - keys.begin());
  KeyedWriter writer(output, request, row_columns(request, profile, events));
  for (const EventId id : events) {
    const profile::Event& event = profile.events[id];
    const std::vector<profile::Row> rows = PMUKIT_TRY(tabulate(profile, id, query));
    if (rows.empty() && event.total.samples != 0) {
      request.recording.say(query.contended_lines
                                ? format("threads contend for no cache line in the samples of {}", event.name)
                                : format("no sample of {} is left to show", event.name));
    }
    PMUKIT_TRY(writer.start(heading_of(event, request) + describe_ranks(profile, id)));
    for (const profile::Row& row : rows) {
      if (query.weight_of(row).percent_of(event.total) < request.least_percent.value_or(0)) continue;
      Figures figures = figures_of(writer, request, row, event);
      std::vector<std::string> texts = key_texts(profile, row);
      if (row.inlined && symbol != keys.size()) {
        figures.push_back({"inlined", true});
        if (writer.for_people()) texts[symbol] += " (inlined)";
      }
      writer.add(figures, texts);
      if (query.keep_stacks) add_tree(writer, request, profile, row, event);
    }
  }
  return writer.finish();
}

Result<void> print_group(ReportOutput output, const ReportRequest& request, const Profile& profile,
                         std::span<const EventId> events) {
  std::vector<profile::RowMetric> metrics;
  for (const std::string& definition : request.metrics)
    metrics.push_back(PMUKIT_TRY(profile::RowMetric::parse(definition, profile, events)));
  if (const auto ipc = profile::RowMetric::parse("IPC=instructions/cycles", profile, events);
      ipc && metrics.empty())
    metrics.push_back(*ipc);

  std::deque<std::string> names = {"samples"};
  std::vector<std::string> headings;
  for (const EventId id : events) {
    names.push_back(column_name(profile.events[id].name, names));
    headings.push_back(heading_of(profile.events[id], request));
  }
  for (const profile::RowMetric& metric : metrics) names.push_back(column_name(metric.name(), names));
  KeyedWriter writer(output, request, std::vector<std::string_view>(names.begin(), names.end()));
  PMUKIT_TRY(writer.start(join(headings, "; ")));
  for (const profile::GroupRow& row : PMUKIT_TRY(tabulate_group(profile, events, request.query))) {
    Figures figures = {{"samples", row.weights[0].samples}};
    double largest = 0;
    for (std::size_t i = 0; i < events.size(); ++i) {
      const double share = row.weights[i].percent_of(profile.events[events[i]].total);
      largest = std::max(largest, share);
      figures.push_back(
          {names[figures.size()], writer.for_people() ? writer.percent(share) : row.weights[i].period});
    }
    for (const profile::RowMetric& metric : metrics)
      figures.push_back({names[figures.size()], writer.decimal(metric.of(row), 2)});
    if (largest >= request.least_percent.value_or(0)) writer.add(figures, row.keys);
  }
  return writer.finish();
}

Result<void> print_differences(ReportOutput output, const ReportRequest& request, const Profile& baseline,
                               const Profile& profile, std::span<const EventId> events) {
  constexpr std::string_view kVerdicts[] = {"unclear", "higher", "lower"};
  std::vector<std::string_view> columns = {"baseline", "self",   "delta", "baseline_samples",
                                           "samples",  "change", "noise", "verdict"};
  if (request.format != cli::Format::table)
    columns.insert(columns.begin() + 5, {"event", "baseline_period", "period"});
  KeyedWriter writer(output, request, columns);
  for (const EventId id : events) {
    const profile::Event& event = profile.events[id];
    const EventId earlier = PMUKIT_TRY(counterpart(baseline, event));
    const profile::Event& before = baseline.events[earlier];
    const auto amount = [&](double value, std::string_view sign) {
      if (!writer.for_people()) return cli::Cell(static_cast<std::int64_t>(std::llround(value)));
      if (event.is_clock() && request.profile.unit == Unit::event)
        return writer.keep(format("{}{:.2f} ms", sign, value / 1e6));
      return writer.keep(format("{}{:.0f}", sign, value));
    };
    PMUKIT_TRY(
        writer.start(format("{}; baseline: {}", heading_of(event, request), heading_of(before, request))));
    for (const profile::Difference& row :
         PMUKIT_TRY(compare(baseline, earlier, profile, id, request.query))) {
      // A function that is all of both profiles keeps its share, however much it changes.
      const double change_percent =
          100 * row.change() / static_cast<double>(std::max<std::uint64_t>(before.total.period, 1));
      if (std::max(std::abs(row.share_change), std::abs(change_percent)) < request.least_percent.value_or(0))
        continue;
      writer.add(Figures{{"baseline", writer.percent(row.before.percent_of(before.total))},
                         {"self", writer.percent(row.after.percent_of(event.total))},
                         {"delta", writer.percent(row.share_change, true)},
                         {"baseline_samples", row.before.samples},
                         {"samples", row.after.samples},
                         {"event", std::string_view(event.name)},
                         {"baseline_period", row.before.period},
                         {"period", row.after.period},
                         {"change", amount(row.change(), row.change() > 0 ? "+" : "")},
                         {"noise", amount(row.noise(), "±")},
                         {"verdict", kVerdicts[static_cast<std::size_t>(row.verdict())]}},
                 row.keys);
    }
  }
  return writer.finish();
}

}  // namespace pmukit::commands
