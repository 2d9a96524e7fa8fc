#include "count/resolver.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "count/modifiers.hpp"
#include "count/places.hpp"
#include "events/encode/encode.hpp"
#include "events/plan/latency.hpp"
#include "os/kernel/attr.hpp"

namespace pmukit::count {
namespace {

/// Whether an error of encoding is about this machine or its tables, rather than about how a spec is written.
bool is_unavailable(ErrorKind kind) {
  return kind == ErrorKind::unknown_event || kind == ErrorKind::other_cpu || kind == ErrorKind::no_pmu ||
         kind == ErrorKind::permission || kind == ErrorKind::unsupported;
}

/// An input's own row is no reason to count it: its metrics are.
bool needs_its_events(const Output& output) {
  return !output.failure && !output.hidden && output.subject.kind != Subject::Kind::input;
}

}  // namespace

Resolver::Resolver(const Platform& platform, const Query& query, Purpose purpose)
    : out_{.platform = platform, .scale = query.scale, .bpf_counters = query.bpf_counters},
      target_(query.target),
      purpose_(purpose),
      levels_(query.levels),
      aggregation_(query.aggregation),
      merge_(query.merge) {}

Event Resolver::as_counted(Event event) const {
  Modifiers& modifiers = event.modifiers;
  const bool core = event.pmu->kind == PmuKind::core;
  if (exclude_guests_ && core && !modifiers.exclude_host) modifiers.exclude_guest = true;
  const bool filters = core || (event.pmu->kind == PmuKind::software && event.type < PERF_TYPE_MAX);
  if (levels_ == Levels::as_written || modifiers.levels_given || !filters) return event;
  if (kernel::is_clock(event) && purpose_ == Purpose::counting) return event;
  modifiers.levels_given = modifiers.exclude_hv = true;
  (levels_ == Levels::user ? modifiers.exclude_kernel : modifiers.exclude_user) = true;
  return event;
}

Input Resolver::input_of(std::uint32_t item, std::string_view spec) const {
  const Event& event = instances(item).front();
  Input input{.item = item, .label = event.label};
  if (event.kind == EventKind::tool) input.tool = static_cast<ToolEvent>(event.config[0]);
  if (event.pmu->kind != PmuKind::core) return input;
  // A name= term hides how the event was written, which leaves only the whole spec to go by.
  const std::string_view written = contains_name(spec, "name=") ? spec : event.label;
  input.names_core_type = instances(item).size() == 1 &&
                          (contains_name(written, event.pmu->name + "/") || contains_name(written, "::"));
  return input;
}

Result<void> Resolver::add_items(std::uint32_t first, Subject::Kind kind, std::string_view spec) {
  const OutputIndex first_output = out_.outputs.next_index();
  const bool on_cpus = target_ && !target_->follows_tasks();
  for (std::uint32_t item = first; item < next_item(); ++item) {
    const Event& event = instances(item).front();
    const Result<void> defined =
        event.place ? define_place(events_[static_cast<std::size_t>(&event - events_.data())], out_.platform)
                    : Result<void>();
    if (!defined && !is_unavailable(defined.error().kind)) return fail_at(event.label, defined.error());
    if (aggregation_ == Aggregation::cpu && term_of(event, "percore").value_or("0") != "0") {
      return fail(ErrorKind::usage, "the term percore can't go with a report for each CPU", "use --per-core",
                  event.label);
    }
    Output output{.subject = {.kind = kind,
                              .name = event.label,
                              .unit = event.unit,
                              .adds_up = !event.snapshot,
                              .is_clock = kernel::is_clock(event)},
                  .failure = defined ? check_modifiers(as_counted(event), on_cpus, purpose_)
                                     : fail_at(event.label, defined.error()).value(),
                  .inputs = {input_of(item, spec)},
                  .scale = event.scale,
                  .hidden = plan::is_latency_sum(event)};
    if (output.failure) refused_.emplace(item, *output.failure);
    const bool on_one_type = event.pmu->kind == PmuKind::core && instances(item).size() == 1 &&
                             out_.platform.core_pmus().size() > 1;
    if (on_one_type && !output.inputs[0].names_core_type && kind == Subject::Kind::event)
      output.subject.pmu = event.pmu->name;
    out_.outputs.push_back(std::move(output));
  }
  if (!merge_) split_by_pmu(first_output);
  return {};
}

void Resolver::reserve(std::size_t events) {
  events_.reserve(events);
  out_.outputs.reserve(events);
}

Result<void> Resolver::add_event(std::string_view spec, Dialect dialect) {
  const std::uint32_t first = next_item();
  Result<void> encoded = encode_into(events_, out_.platform, spec, dialect);
  if (encoded) return add_items(first, Subject::Kind::event, spec);
  if (!is_unavailable(encoded.error().kind)) return encoded;
  out_.outputs.push_back({.subject = {.name = std::string(spec)}, .failure = encoded.error()});
  return {};
}

Result<void> Resolver::add_encoded(Events events) {
  const std::uint32_t first = next_item();
  for (Event& event : events) {
    event.item += first;
    if (event.group) *event.group += first;  // There are never more groups than items.
    events_.push_back(std::move(event));
  }
  return add_items(first, Subject::Kind::event, {});
}

Result<void> Resolver::add_pair(std::string_view list) {
  const std::uint32_t first = next_item();
  for (const std::string_view spec : split(list, ',')) PMUKIT_TRY(add_event(spec, Dialect::perf));
  if (next_item() == first + 2 && refused_.lower_bound(first) == refused_.end())
    pairs_.push_back({std::string(list), {first, first + 1}});
  return {};
}

std::optional<Error> Resolver::verdict_on(const metrics::Metric& metric) const {
  if (metric.missing) return metric.missing;
  for (const std::uint32_t item : metric.items) {
    if (const auto refused = refused_.find(item); refused != refused_.end()) return refused->second;
  }
  const bool some_cpus =
      target_ && !target_->cpus.empty() && out_.platform.machine().online() != target_->cpus;
  if (metric.whole_machine && some_cpus) {
    return Error{ErrorKind::unsupported, "its formula holds only for the sum over the whole machine",
                 "count every CPU"};
  }
  return std::nullopt;
}

Result<void> Resolver::add_metrics(metrics::Request request) {
  if (request.selections.empty() && request.topdown_level == 0) return {};
  request.core_wide = target_ && !target_->follows_tasks() && target_->cgroups.empty() &&
                      aggregation_ != Aggregation::cpu &&
                      metrics::is_core_wide(out_.platform.machine(), target_->cpus);
  const std::uint32_t first = next_item();
  const metrics::MetricSet set = PMUKIT_TRY(metrics::MetricSet::resolve(events_, out_.platform, request));
  const std::size_t first_input = out_.outputs.size();
  PMUKIT_TRY(add_items(first, Subject::Kind::input, {}));

  std::set<std::uint32_t> of_one_type;
  for (const metrics::Metric& metric : set.metrics()) {
    Output output{.subject = {.kind = Subject::Kind::metric,
                              .name = metric.label,
                              .unit = metric.unit,
                              .level = metric.level,
                              .adds_up = metric.total,
                              .threshold = metric.threshold},
                  .failure = verdict_on(metric),
                  .metric = {{out_.metric_sets.next_index(),
                              static_cast<std::size_t>(&metric - set.metrics().data())}}};
    if (metric.level != 0) {
      output.subject.meaning = metric.meaning;
      output.subject.sample_events = metric.sample_events;
      output.subject.method = metric.method;
    }
    for (const std::uint32_t item : metric.items) {
      Input& input = output.inputs.emplace_back(input_of(item, {}));
      if (!metric.pmu.empty() && instances(item).size() == 1) input.names_core_type = true;
      if (input.names_core_type) of_one_type.insert(item);
    }
    out_.outputs.push_back(std::move(output));
  }
  for (Output& output : std::span(out_.outputs).subspan(first_input)) {
    if (!output.metric && of_one_type.contains(output.inputs[0].item))
      output.inputs[0].names_core_type = true;
  }
  out_.metric_sets.push_back({set});
  return {};
}

void Resolver::share_newest() {
  Output& newest = out_.outputs.back();
  if (newest.failure) return;
  std::uint32_t& item = newest.inputs[0].item;
  const std::string key = metrics::sharing_key(out_.platform, instances(item));
  for (std::uint32_t earlier = 0; earlier < item; ++earlier) {
    if (instances(earlier)[0].pmu == instances(item)[0].pmu &&
        metrics::sharing_key(out_.platform, instances(earlier)) == key) {
      item = earlier;
    }
  }
}

void Resolver::split_by_pmu(OutputIndex first) {
  const auto from = out_.outputs.begin() + static_cast<std::ptrdiff_t>(first);
  std::vector<Output> whole(from, out_.outputs.end());
  out_.outputs.erase(from, out_.outputs.end());
  for (Output& output : whole) {
    const std::size_t before = out_.outputs.size();
    const bool splits = !output.failure && !output.inputs.empty();
    for (const Event& instance : splits ? instances(output.inputs[0].item) : std::span<const Event>()) {
      const auto is_on_it = [&](const Input& input) {
        return std::ranges::count(instances(input.item), instance.pmu, &Event::pmu) != 0;
      };
      if (!std::ranges::all_of(output.inputs, is_on_it)) continue;
      Output& part = out_.outputs.emplace_back(output);
      if (instances(instance.item).size() > 1) part.subject.pmu = instance.pmu->name;
      for (Input& input : part.inputs) {
        input.box = instance.pmu;
        input.names_core_type |= instances(input.item).size() > 1;
      }
      if (!part.metric) continue;
      // Each part is evaluated on counts of its own.
      const MetricSetIndex set = std::exchange(part.metric->set, out_.metric_sets.next_index());
      out_.metric_sets.push_back({out_.metric_sets[set].set});
    }
    if (out_.outputs.size() == before) out_.outputs.push_back(std::move(output));
  }
}

Events Resolver::events_of(OutputIndex first, OutputIndex last) const {
  std::vector<bool> needed(next_item());
  for (auto i = static_cast<std::size_t>(first); i < static_cast<std::size_t>(last); ++i) {
    const Output& output = out_.outputs[static_cast<OutputIndex>(i)];
    if (!needs_its_events(output)) continue;
    for (const Input& input : output.inputs) needed[input.item] = true;
  }
  Events events;
  events.reserve(static_cast<std::size_t>(last) - static_cast<std::size_t>(first));
  for (const Event& event : events_) {
    if (needed[event.item]) events.push_back(as_counted(event));
  }
  return events;
}

Result<Resolved> Resolver::finish(plan::Options planning) && {
  Events events = events_of({}, out_.outputs.next_index());
  for (Resolved::MetricOutputs& each : out_.metric_sets) each.outputs.resize(each.set.metrics().size());
  for (Output& output : out_.outputs) {
    if (output.subject.kind == Subject::Kind::input && !output.failure)
      output.hidden |= !std::ranges::binary_search(events, output.inputs[0].item, {}, &Event::item);
    if (!output.metric) continue;
    const metrics::Metric& metric = out_.metric_of(*output.metric);
    output.bundle = out_.bundles.size();
    out_.bundles.push_back({metric.label,
                            needs_its_events(output) ? metric.items : std::vector<std::uint32_t>(),
                            metric.constraint});
    if (needs_its_events(output))
      out_.metric_sets[output.metric->set].outputs[output.metric->index] = out_.outputs.index_of(output);
  }
  out_.bundles.insert(out_.bundles.end(), pairs_.begin(), pairs_.end());
  planning.system_wide = target_ && !target_->follows_tasks();
  PMUKIT_TRY(out_.make_plan(std::move(events), planning));

  for (Output& output : out_.outputs) {
    for (const Input& input : output.inputs) {
      for (const MemberIndex member : input.members) {
        const plan::Group& group = out_.group_of(member);
        if (group.miscounts) output.failure = Error{ErrorKind::unsupported, group.reason};
      }
    }
  }
  return std::move(out_);
}

}  // namespace pmukit::count
