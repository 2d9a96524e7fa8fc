#include "count/evaluator.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::count {
namespace {

constexpr CoreTypes kEveryType = ~CoreTypes{0};

/// A core type with less of the tasks' time than this isn't where they are slow.
constexpr double kLeastShareForABottleneck = 0.1;

std::optional<double> seconds_of(ToolEvent tool, const Times& times) {
  if (tool == ToolEvent::duration_time) return times.elapsed;
  return tool == ToolEvent::user_time ? times.user : times.system;
}

void withdraw(Count& count) {
  count.value.reset();
  count.status = Status::not_counted;
}

metrics::Input as_operand(const Count& count, std::string_view reason = {}) {
  return {
      .count = static_cast<double>(count.value.value_or(0)),
      .status = count.status,
      .coverage = count.coverage,
      .reason = reason,
      .error = count.value > 0U ? count.error.value_or(0) / static_cast<double>(count.value.value_or(1)) : 0};
}

}  // namespace

CoreTypes Evaluator::types_that_count(const Input& input) const {
  CoreTypes types = 0;
  for (const MemberIndex member : input.members) {
    if (findings_.outcomes[member].opened != 0) types |= resolved_.members[member].core_type;
  }
  return types != 0 ? types : kEveryType;
}

/// Counts from different core types are never put in proportion, unless the formula names the types.
CoreTypes Evaluator::types_in_common(std::span<const Input* const> inputs) const {
  CoreTypes common = kEveryType;
  for (const Input* input : inputs) {
    if (!input->names_core_type) common &= types_that_count(*input);
  }
  return common;
}

CoreTypes Evaluator::types_of(const Output& metric) const {
  if (resolved_.core_types.empty()) return kEveryType;
  std::vector<const Input*> inputs;
  for (const Input& input : metric.inputs) inputs.push_back(&input);
  return types_in_common(inputs);
}

void Evaluator::add_members(Measured& measured, const Input& input, CoreTypes types) const {
  double share = 0;
  for (const MemberIndex member : input.members) {
    const CoreTypes type = resolved_.members[member].core_type;
    if (type != 0 && (type & types) == 0) continue;
    const Sum& sum = totals_.sums[member];
    measured.sum += sum;
    if (type == 0) continue;
    measured.types |= type;
    if (const std::uint64_t time = totals_.task_time[member]; time != 0) {
      share += static_cast<double>(sum.enabled()) / static_cast<double>(time);
      measured.of_tasks = true;
    } else {
      share += totals_.cpus != 0 && sum.enabled() != 0 ? static_cast<double>(sum.parts()) / totals_.cpus : 0;
    }
  }
  const auto every_type = static_cast<CoreTypes>((std::uint64_t{1} << resolved_.core_types.size()) - 1);
  if (measured.types != every_type && (measured.of_tasks || share > 0)) measured.share = std::min(share, 1.0);
}

void Evaluator::take_gaps(Measured& measured, const Input& input) const {
  const auto sees_everyone = [&](MemberIndex member) { return findings_.outcomes[member].system_wide; };
  if (input.tool == ToolEvent::duration_time || std::ranges::any_of(input.members, sees_everyone)) return;
  for (const Gap& gap : findings_.gaps) {
    if (gap.cgroup >= 0 && gap.cgroup != totals_.cgroup) continue;
    if (gap.interval && findings_.interval && gap.interval != findings_.interval) continue;
    if (gap.between_cpus && (totals_.one_cpu || measured.partial)) continue;
    if (measured.gap == nullptr || gap.total) measured.gap = &gap;
  }
  Count& count = measured.count;
  if ((measured.gap == nullptr && !findings_.foreign) || !count.value) return;
  // How much is missing isn't known, and a 0 might be all that is.
  measured.partial = true;
  count.status = Status::estimated;
  count.coverage = 0;
  count.error.reset();
  if (count.value == 0U || (measured.gap != nullptr && measured.gap->total)) withdraw(count);
}

Evaluator::Measured Evaluator::measure(const Input& input, CoreTypes types) const {
  Measured measured;
  if (input.tool) {
    const std::optional<double> seconds = seconds_of(*input.tool, times_);
    const auto elapsed = static_cast<std::uint64_t>(std::llround(times_.elapsed * 1e9));
    measured.sum.add(
        {static_cast<std::uint64_t>(std::llround(seconds.value_or(0) * 1e9)), elapsed, elapsed, !seconds});
  } else {
    add_members(measured, input, input.names_core_type ? kEveryType : types);
  }
  Count& count = measured.count = measured.sum.count();
  measured.partial = count.value && measured.sum.lost() + measured.sum.unsupported() != 0;

  constexpr double kWhole = 1 - 1e-9;
  if (count.value && !input.names_core_type && measured.share.value_or(1) < kWhole) {
    measured.other_types_missing = measured.partial = true;
    count.status = Status::estimated;
    count.coverage *= measured.share.value_or(1);
    count.error.reset();
    if (measured.share == 0.0) withdraw(count);
  }
  take_gaps(measured, input);
  return measured;
}

std::string Evaluator::names_of(CoreTypes types) const {
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < resolved_.core_types.size(); ++i) {
    if ((types >> i & 1U) != 0) names.push_back(resolved_.core_types[i]->name);
  }
  return join(names, " and ");
}

std::string Evaluator::reason_of(const Input& input, const Measured& measured) const {
  const Count& count = measured.count;
  if (count.status == Status::exact) return {};
  for (const MemberIndex member : input.members) {
    const std::optional<Error>& failure = findings_.outcomes[member].failure;
    if (failure && measured.sum.unsupported() != 0)
      return (count.value ? "part of it is missing: " : "") + without_place(*failure);
  }
  if (measured.gap != nullptr) return without_place(measured.gap->why);
  if (findings_.foreign && input.tool) return "only the counted thread can read its own CPU time";
  if (findings_.foreign && measured.partial) {
    return "another thread than the one that opened the counters used them, and its own work is not counted; "
           "open them on that thread, or with Scope::process";
  }
  if (input.tool) return "it is known only for a whole run of the counted command";
  if (measured.other_types_missing) {
    return format("it is counted only on {}, which had {:.1f}% of the {}", names_of(measured.types),
                  100 * measured.share.value_or(0), measured.of_tasks ? "time" : "CPUs");
  }
  if (measured.sum.empty()) return "nothing in the scope can count it";
  if (measured.sum.lost() != 0) {
    if (!findings_.why_not_run.empty()) return findings_.why_not_run;
    return format("{} stopped: a pinned group lost its place, or a CPU went offline",
                  count.value ? "some of its counters" : "its counter");
  }
  if (!count.value)
    return "it never got a counter: the run was too short for its turn, or others hold the PMU";
  if (!resolved_.scale)
    return format("multiplexed and not scaled: it covers {:.1f}% of the time", 100 * count.coverage);
  return format("multiplexed: scaled from {:.1f}% of the time", 100 * count.coverage);
}

bool Evaluator::applies(const Output& output) const {
  bool here = false;
  bool anywhere = false;
  for (const Input& input : output.inputs) {
    for (const MemberIndex member : input.members) {
      const Outcome& outcome = findings_.outcomes[member];
      here = here || !totals_.sums[member].empty();
      anywhere = anywhere || outcome.opened != 0 || outcome.failure;
    }
  }
  return here || (position_.first && !anywhere);
}

Count Evaluator::count_of(const Output& event) const {
  if (event.failure) return {.status = Status::unsupported};
  return measure(event.inputs[0], types_that_count(event.inputs[0])).count;
}

void Evaluator::fill_event(const Output& output, Value& value) const {
  const Input& input = output.inputs[0];
  Measured measured = measure(input, types_that_count(input));
  // These CPUs are all of a type that refused it.
  if (measured.sum.empty()) measured = measure(input, kEveryType);
  const Count& count = measured.count;
  value.status = measured.sum.empty() && findings_.why_not_run.empty() ? Status::unsupported : count.status;
  value.coverage = count.coverage;
  value.running = count.running;
  value.partial = measured.partial && count.value;
  if (measured.of_tasks && (input.names_core_type || measured.other_types_missing))
    value.time_share = measured.share;
  if (value.status != Status::exact) value.reason = reason_of(input, measured);
  if (!count.value) return;

  if (value.time_share == 0.0 && input.box == nullptr) {
    value.status = Status::not_counted;
    value.coverage = 0;
    value.reason = format("nothing ran on {}", names_of(measured.types));
    return;
  }
  value.count = resolved_.scale ? *count.value : count.raw;
  value.value = static_cast<double>(*value.count) * output.scale;
  if (count.error && resolved_.scale) value.error = *count.error * output.scale;
  fill_proportion(output, value);
}

void Evaluator::fill_proportion(const Output& output, Value& value) const {
  const std::optional<Output::Proportion>& proportion = output.proportion;
  if (!proportion) return;
  const Input* base =
      proportion->base ? resolved_.outputs[*proportion->base].inputs.data() : output.inputs.data();
  const std::array inputs = {output.inputs.data(), base};
  const CoreTypes types = types_in_common(inputs);
  const std::array measured = {measure(*inputs[0], types), measure(*inputs[1], types)};
  // A clock runs on every core type, so it is no measure for an event that doesn't.
  if (measured[0].other_types_missing != measured[1].other_types_missing) return;
  const auto read = [&](std::size_t, std::uint32_t item) { return as_operand(measured[item].count); };
  if (const std::optional<double> ratio = proportion->formula.evaluate(0, read, times_.elapsed).value)
    value.ratio = {*ratio, proportion->unit};
}

std::vector<metrics::Value> Evaluator::evaluate(const Resolved::MetricOutputs& metrics) const {
  std::string reason;
  const auto read = [&](std::size_t metric, std::uint32_t item) {
    const std::optional<OutputIndex> index = metrics.outputs[metric];
    if (!index) return metrics::Input();
    const Output& output = resolved_.outputs[*index];
    const auto input = std::ranges::find(output.inputs, item, &Input::item);
    if (input == output.inputs.end()) return metrics::Input();  // Only a threshold reads it.
    const CoreTypes types = types_of(output);
    if (types == 0) return metrics::Input{.reason = "no core type can count all of the metric's events"};
    const Measured measured = measure(*input, types);
    reason = measured.count.value ? "" : reason_of(*input, measured);
    metrics::Input operand = as_operand(measured.count, reason);
    if (input->box != nullptr) operand.sources = 1;
    return operand;
  };
  return metrics.set.evaluate(read, times_.elapsed);
}

void Evaluator::fill_metric(const Output& output, metrics::Value computed, Value& value) const {
  value.value = computed.value;
  value.status = computed.status;
  value.coverage = computed.coverage;
  value.reason = std::move(computed.reason);
  if (computed.error != 0) value.error = computed.error;
  value.out_of_range = computed.out_of_range;
  value.over_threshold = computed.over_threshold.value_or(false);
  value.under_threshold = computed.over_threshold == false;
  value.bottleneck = computed.bottleneck;
  if (!value.value && resolved_.core_types.empty()) return;

  const metrics::Metric& metric = resolved_.metric_of(output.metric.value_or(Output::Metric()));
  const CoreTypes types = types_of(output);
  for (const Input& input : output.inputs) {
    const Measured measured = measure(input, types);
    if (!metric.pmu.empty() && measured.of_tasks) value.time_share = measured.share;
    if (!measured.partial || !value.value || std::exchange(value.partial, true)) continue;
    value.reason = format("{}: {}", input.label, reason_of(input, measured));
  }
  if (value.reason.empty() && value.status == Status::estimated)
    value.reason = "some of its events are estimated";
  if (value.time_share.value_or(1) < kLeastShareForABottleneck)
    value.bottleneck = value.over_threshold = false;
  if (value.time_share == 0.0) {
    value = {.reason = format("nothing ran on {}", metric.pmu), .applies = value.applies, .time_share = 0};
  } else if (value.value && metric.whole_machine && !position_.whole) {
    value = {.status = value.status,
             .coverage = value.coverage,
             .reason = "its formula holds only for the sum over the whole machine",
             .applies = value.applies};
  }
}

void Evaluator::fill(std::span<const OutputIndex> outputs, std::span<Value> values) const {
  // A top-down tree is evaluated whole, since its bottleneck depends on every node.
  std::optional<MetricSetIndex> evaluated;
  std::vector<metrics::Value> computed;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Output& output = resolved_.outputs[outputs[i]];
    Value& value = values[i] = {.applies = applies(output)};
    if (output.failure) {
      value.status = Status::unsupported;
      value.reason = without_place(*output.failure);
    } else if (!output.metric) {
      fill_event(output, value);
    } else {
      if (std::exchange(evaluated, output.metric->set) != output.metric->set)
        computed = evaluate(resolved_.metric_sets[output.metric->set]);
      fill_metric(output, std::move(computed[output.metric->index]), value);
    }
    if (findings_.simulated) value.status = weakest(value.status, Status::simulated);
  }
}

}  // namespace pmukit::count
