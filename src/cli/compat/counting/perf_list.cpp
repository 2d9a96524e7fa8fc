// `perf list`.
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/compat/counting/tools.hpp"
#include "cli/shared/pager.hpp"
#include "events/encode/symbols.hpp"
#include "events/metrics/metrics.hpp"
#include "tools/browse/listing.hpp"

namespace pmukit::commands {
namespace {

using browse::Category;

std::string_view perf_type_of(const browse::Entry& entry) {
  switch (entry.category) {
    case Category::hardware:
      return "Hardware event";
    case Category::software:
      return entry.pmu == "tool" ? "Tool event" : "Software event";
    case Category::cache:
      return "Hardware cache event";
    case Category::tracepoint:
      return "Tracepoint event";
    case Category::pmu:
      break;
  }
  return "Kernel PMU event";
}

class PerfLister {
 public:
  PerfLister(const CommandLine& line, const Platform& platform)
      : line_(line), platform_(platform), is_json_(line.has("--json")), is_raw_(line.has("--raw-dump")) {}

  Result<void> add(const std::string& word) {
    const bool wants_groups = word == "metricgroup" || word == "metricgroups";
    if (word == "metric" || word == "metrics" || wants_groups)
      return add_metrics(browse::Search({}), wants_groups);
    std::vector<std::string> words;
    // perf's `cache` is a category, where ours is a word to search for.
    if (!word.empty()) words.push_back(word == "cache" ? "hwcache" : word);
    const browse::Search search(words);
    const browse::Listing listing = PMUKIT_TRY(browse::list_events(platform_, search));
    std::vector<const browse::Entry*> entries;
    for (const browse::Entry& entry : listing.entries) {
      const bool is_chosen = line_.value("--unit").value_or(std::string(entry.pmu)) == entry.pmu;
      if (entry.present && !entry.refused && is_chosen && (!entry.deprecated || line_.has("--deprecated")))
        entries.push_back(&entry);
    }
    std::ranges::stable_sort(entries, {}, [](const browse::Entry* entry) {
      return std::tuple(entry->category, entry->row.has_value(), entry->row ? entry->topic : "",
                        entry->row ? "" : entry->name);
    });
    for (const browse::Entry* entry : entries) entry->row ? add_described(*entry) : add_built_in(*entry);
    return search.has_categories() || line_.has("--unit") ? Result<void>() : add_metrics(search, false);
  }

  std::string finish() && { return is_json_ ? "[" + text_ + "\n]\n" : text_; }

 private:
  using Members = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  /// False if the layout is the one for people, which is left to the caller.
  bool add_for_programs(std::string_view name, Members members) {
    if (is_raw_) cli::append_printable(text_, format("{} ", name));
    if (is_raw_ || !is_json_) return is_raw_;
    text_ += text_.empty() ? "\n{" : ",\n{";
    for (const auto& [key, value] : members) {
      if (value.empty()) continue;
      append(text_, "{}\n\t\"{}\": ", text_.back() == '{' ? "" : ",", key);
      cli::append_json(text_, value);
    }
    text_ += "\n}";
    return true;
  }

  void add_heading(std::string_view heading) {
    if (std::exchange(heading_, heading) == heading) return;
    cli::append_printable(text_ += '\n', heading);
    text_ += ":\n";
  }

  void add_name(std::string_view name, std::string_view description) {
    cli::append_printable(text_ += "  ", name);
    text_ += '\n';
    if (!description.empty() && !line_.has("--no-desc"))
      cli::append_wrapped(text_, format("[{}]", description), 7, 80);
  }

  void add_built_in(const browse::Entry& entry) {
    const Symbol* symbol = find_symbol(entry.name);
    std::string_view name = entry.name;
    std::string_view alias = symbol != nullptr ? symbol->alias : "";
    if (alias.size() > name.size()) std::swap(name, alias);
    if (!listed_.emplace(name).second) return;  // For another core type.
    const std::string_view type = perf_type_of(entry);
    if (add_for_programs(name, {{"EventName", name}, {"EventAlias", alias}, {"EventType", type}})) return;
    append_padded(text_ += "  ", alias.empty() ? std::string(name) : format("{} OR {}", name, alias), 50);
    append(text_, " [{}]\n", type);
  }

  void add_described(const browse::Entry& entry) {
    const std::string name = to_lower(entry.name);
    const std::string topic = to_lower(entry.topic.empty() ? entry.pmu : entry.topic);
    const std::string_view details = entry.row->details();
    if (add_for_programs(name, {{"Unit", entry.pmu},
                                {"Topic", topic},
                                {"EventName", name},
                                {"EventType", perf_type_of(entry)},
                                {"BriefDescription", entry.description},
                                {"PublicDescription", details}})) {
      return;
    }
    add_heading(topic);
    std::string_view prose = line_.has("--long-desc") && !details.empty() ? details : entry.description;
    if (prose.ends_with('.')) prose.remove_suffix(1);
    add_name(name, format("{}. Unit: {}", prose, entry.pmu));
  }

  Result<void> add_metrics(const browse::Search& search, bool only_groups) {
    std::set<std::string> groups;
    for (const metrics::Listing& metric : PMUKIT_TRY(metrics::list(platform_))) {
      if (!metric.unavailable.empty() || !search.matches({metric.name, metric.groups})) continue;
      for (const std::string_view group : split(metric.groups, ';')) groups.emplace(group);
      if (only_groups || add_for_programs(metric.name, {{"MetricGroup", metric.groups},
                                                        {"MetricName", metric.name},
                                                        {"MetricExpr", metric.formula},
                                                        {"MetricThreshold", metric.threshold},
                                                        {"BriefDescription", metric.description}})) {
        continue;
      }
      add_heading("Metrics");
      add_name(metric.name, metric.description);
    }
    for (const std::string& group : groups) {
      if (!only_groups || add_for_programs(group, {{"MetricGroup", group}})) continue;
      add_heading("Metric Groups");
      cli::append_printable(text_, group);
      text_ += '\n';
    }
    return {};
  }

  const CommandLine& line_;
  const Platform& platform_;
  const bool is_json_, is_raw_;
  std::string text_;
  std::string heading_;
  std::set<std::string> listed_;
};

}  // namespace

Result<int> run_perf_list(CommandLine& line) {
  const Platform platform = PMUKIT_TRY(Platform::open());
  PerfLister lister(line, platform);
  if (line.operands.empty()) line.operands.emplace_back();
  for (const std::string& word : line.operands) PMUKIT_TRY(lister.add(word));
  const std::string text = std::move(lister).finish();
  if (const std::optional<std::string> path = line.value("--output")) {
    PMUKIT_TRY(PMUKIT_TRY(OutputFile::claim(*path)).commit(text));
  } else {
    PMUKIT_TRY(cli::print_paged(text));
  }
  return 0;
}

}  // namespace pmukit::commands
