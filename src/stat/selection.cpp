#include "stat/selection.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "count/modifiers.hpp"
#include "events/encode/encode.hpp"
#include "os/kernel/attr.hpp"

namespace pmukit::stat {
namespace {

/// The pairs give ratios, so they are best counted over the same time.
struct Preset {
  int detail;
  std::string_view spec;
};
constexpr std::array kPresets = {
    Preset{0, "cycles,instructions"},
    Preset{0, "branches,branch-misses"},
    Preset{1, "L1-dcache-loads,L1-dcache-load-misses"},
    Preset{1, "LLC-loads,LLC-load-misses"},
    Preset{2, "L1-icache-loads,L1-icache-load-misses"},
    Preset{2, "dTLB-loads,dTLB-load-misses"},
    Preset{2, "iTLB-loads,iTLB-load-misses"},
    Preset{3, "L1-dcache-prefetches,L1-dcache-prefetch-misses"},
};

/// Whether an error of encoding is about this machine or its tables, rather than about how a spec is written.
bool is_unavailable(ErrorKind kind) {
  return kind == ErrorKind::unknown_event || kind == ErrorKind::other_cpu || kind == ErrorKind::no_pmu ||
         kind == ErrorKind::permission || kind == ErrorKind::unsupported;
}

std::uint32_t item_count(const Events& events) { return events.empty() ? 0 : events.back().item + 1; }

class Selector {
 public:
  Selector(const Platform& platform, const Request& request) : platform_(platform), request_(request) {}

  Result<Selection> select(const plan::Options& options) && {
    PMUKIT_TRY(add_events());
    const std::uint32_t own_items = item_count(events_);
    PMUKIT_TRY(add_metrics());
    const std::uint32_t items = item_count(events_);
    for (Event& event : events_) {
      PMUKIT_TRY(check_aggregation(event));
      restrict_levels(event);
    }
    out_.plan = PMUKIT_TRY(plan::make_plan(platform_, events_, bundles_, options));
    if (request_.exact && out_.plan.turns > 1) add_witness(options);

    auto refused = refused_.begin();
    for (std::uint32_t item = 0; item <= items; ++item) {
      for (; refused != refused_.end() && refused->before_item == item; ++refused) {
        out_.lines.push_back({.subject = {.label = refused->spec}, .failure = refused->why});
      }
      if (item == items) break;
      add_lines(out_.lines, item, item < own_items ? Subject::Kind::event : Subject::Kind::input);
    }
    if (out_.plan.requested > events_.size()) add_lines(out_.witnesses, items, Subject::Kind::input);
    add_metric_lines();
    return std::move(out_);
  }

 private:
  struct Refused {
    std::uint32_t before_item;
    std::string spec;
    Error why;
  };

  Result<void> add_list(std::string_view list, Dialect dialect) {
    const std::vector<std::string_view> specs = split_specs(list, dialect);
    if (specs.empty()) return fail(ErrorKind::usage, "the list of events is empty", "see `pmukit list`");
    for (const std::string_view spec : specs) {
      Result<void> encoded = encode_into(events_, platform_, spec, dialect);
      if (encoded) continue;
      if (!is_unavailable(encoded.error().kind)) return encoded;
      refused_.push_back({item_count(events_), std::string(spec), encoded.error()});
    }
    return {};
  }

  Result<void> add_events() {
    for (const std::string& list : request_.events) PMUKIT_TRY(add_list(list, request_.dialect));
    const bool defaults = request_.events.empty() && request_.metrics.empty() && request_.topdown_level == 0;
    if (defaults) {
      PMUKIT_TRY(add_list(request_.counts_cpus() ? "cpu-clock" : "task-clock", Dialect::perf));
      PMUKIT_TRY(add_list("context-switches,cpu-migrations,page-faults", Dialect::perf));
    }
    for (const Preset& preset : kPresets) {
      if (preset.detail == 0 ? !defaults : preset.detail > request_.detail) continue;
      const std::uint32_t first = item_count(events_);
      PMUKIT_TRY(add_list(preset.spec, Dialect::perf));
      if (item_count(events_) == first + 2)
        bundles_.push_back({std::string(preset.spec), {first, first + 1}});
    }
    return {};
  }

  Result<void> add_metrics() {
    if (request_.metrics.empty() && request_.topdown_level == 0) return {};
    const std::optional<count::Scope>& scope = request_.scope;
    const bool core_wide = scope && !scope->follows_tasks() && scope->cgroups.empty() &&
                           metrics::is_core_wide(platform_.machine(), scope->cpus);
    out_.metrics = PMUKIT_TRY(metrics::MetricSet::resolve(events_, platform_,
                                                          {.selections = request_.metrics,
                                                           .topdown_level = request_.topdown_level,
                                                           .core_wide = core_wide,
                                                           .dialect = request_.dialect}));
    // First, so that a bundle's index is its metric's.
    const std::vector<plan::Bundle> bundles = out_.metrics.bundles();
    bundles_.insert(bundles_.begin(), bundles.begin(), bundles.end());
    return {};
  }

  /// `percore` adds up a core's threads, which shows only where each CPU is reported.
  Result<void> check_aggregation(const Event& event) const {
    if (request_.per != count::Per::cpu || count::term_of(event, "percore").value_or("0") == "0") return {};
    return fail(ErrorKind::usage, "the term percore can't go with a report for each CPU", "use --per-core",
                event.label);
  }

  void restrict_levels(Event& event) const {
    const bool filters = event.pmu->kind == PmuKind::core ||
                         (event.pmu->kind == PmuKind::software && event.type < PERF_TYPE_MAX);
    if (request_.levels == Levels::as_written || event.modifiers.levels_given) return;
    if (!filters || kernel::is_clock(event)) return;
    event.modifiers.levels_given = event.modifiers.exclude_hv = true;
    (request_.levels == Levels::user ? event.modifiers.exclude_kernel : event.modifiers.exclude_user) = true;
  }

  /// Pins an event beside every turn, if there is one that costs no extra run.
  void add_witness(const plan::Options& options) {
    for (const std::string_view spec : {"instructions:D", "cycles:D"}) {
      Events events = events_;
      if (!encode_into(events, platform_, spec, Dialect::perf)) continue;
      for (std::size_t i = events_.size(); i < events.size(); ++i) events[i].label = events[i].name;
      Result<plan::Plan> plan = plan::make_plan(platform_, std::move(events), bundles_, options);
      if (!plan || plan->turns > out_.plan.turns || plan->groups[plan->places[events_.size()].group].turn)
        continue;
      out_.plan = std::move(*plan);
      return;
    }
  }

  void add_lines(std::vector<Line>& lines, std::uint32_t item, Subject::Kind kind) const {
    const plan::Plan& plan = out_.plan;
    const auto from = [&](std::uint32_t least) {
      return std::ranges::lower_bound(plan.events, least, {}, &Event::item);
    };
    const std::span instances(from(item), from(item + 1));
    for (const Event& event : instances) {
      if (&event == &instances.front() || !request_.merge) {
        const bool in_milliseconds = request_.clocks_in_milliseconds && kernel::is_clock(event);
        Line& line = lines.emplace_back(Line{.subject = {kind, event.label, event.unit}, .event = &event});
        line.subject.snapshot = event.snapshot;
        line.scale = in_milliseconds ? 1e-6 : event.scale;
        if (in_milliseconds) line.subject.unit = "msec";
        if (!request_.merge && instances.size() > 1) line.subject.pmu = event.pmu->name;
      }
      lines.back().places.push_back(plan.places[static_cast<std::size_t>(&event - plan.events.data())]);
    }
  }

  void add_metric_lines() {
    for (std::size_t index = 0; index < out_.metrics.metrics().size(); ++index) {
      const metrics::Metric& metric = out_.metrics.metrics()[index];
      out_.lines.push_back({.subject = {Subject::Kind::metric, metric.label, metric.unit, {}, metric.level},
                            .places = out_.plan.bundles[index].places,
                            .metric = index,
                            .failure = metric.missing});
    }
  }

  const Platform& platform_;
  const Request& request_;
  Events events_;
  std::vector<plan::Bundle> bundles_;
  std::vector<Refused> refused_;
  Selection out_;
};

}  // namespace

Result<Selection> Selection::make(const Platform& platform, const Request& request, unsigned leave_free) {
  return Selector(platform, request).select({.leave_free = leave_free, .system_wide = request.counts_cpus()});
}

}  // namespace pmukit::stat
