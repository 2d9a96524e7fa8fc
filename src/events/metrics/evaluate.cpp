#include <algorithm>
#include <cmath>
#include <map>

#include "base/format.hpp"
#include "events/metrics/program.hpp"

namespace pmukit::metrics {
namespace {

/// In percentage points. A share that is a difference of counts strays this far by rounding and skid alone.
constexpr double kShareTolerance = 0.5;

constexpr std::string_view kSampled = "its retirement latencies are sampled";
constexpr std::string_view kAssumed = "it takes the vendor's default for a retirement latency";

class Evaluator {
 public:
  Evaluator(const Program& program, const MetricSet::Reader& read, double seconds)
      : program_(program), read_(read), seconds_(seconds), numbers_(program.graph.nodes.size()) {}

  Value metric(std::size_t index) {
    if (const auto& missing = program_.metrics[index].missing)
      return {.status = Status::unsupported, .coverage = 0, .reason = missing->message()};
    const Compiled& compiled = program_.compiled[index];
    Value value;
    uncertain_.clear();
    unsampled_ = nullptr;
    const double number = run(compiled.value, index, value) * compiled.scale;
    if (!is_counted(value.status)) return value;
    if (std::isnan(number) && unsampled_ != nullptr) {
      return {.status = Status::not_counted,
              .coverage = 0,
              .reason = format("no retirement latency of {} was sampled, and the vendor gives no default",
                               unsampled_->name)};
    }
    if (!std::isfinite(number)) {
      value.reason = std::isnan(number) ? "division by zero" : "the result is too large";
      return value;
    }
    value.value = number + 0.0;  // Turns a negative zero into zero.
    value.error = propagate_errors(compiled.value) * std::abs(compiled.scale);
    if (compiled.is_share && (number < -kShareTolerance || number > 100 + kShareTolerance)) {
      value.out_of_range = true;
      value.reason = "it is outside 0 to 100%, so its formula doesn't hold for this run";
    }
    if (!compiled.threshold.empty()) {
      Value ignored;
      const double crossed = run(compiled.threshold, index, ignored);
      if (!std::isnan(crossed)) value.over_threshold = crossed != 0;
    }
    return value;
  }

 private:
  /// Computes a schedule's result, and weakens `value` by each input.
  double run(const Schedule& schedule, std::size_t metric, Value& value) {
    for (const NodeId id : schedule) numbers_[id] = compute(program_.graph.nodes[id], metric, value);
    return numbers_[schedule.back()];
  }

  /// Moves each uncertain count up and down by its error, and adds the effects on the result in quadrature.
  double propagate_errors(const Schedule& schedule) {
    const double result = numbers_[schedule.back()];
    double squares = 0;
    for (const auto& [source, error] : uncertain_) {
      double farthest = 0;
      for (const double factor : {1 + error, std::max(1 - error, 0.0)}) {
        const double shift = std::abs(rerun(schedule, source, factor) - result);
        if (std::isfinite(shift)) farthest = std::max(farthest, shift);
      }
      squares += farthest * farthest;
    }
    return std::sqrt(squares);
  }

  /// The result of the schedule that has just been run, had one source counted `factor` times as much.
  double rerun(const Schedule& schedule, std::uint32_t source, double factor) {
    moved_.resize(numbers_.size());
    for (const NodeId id : schedule) {
      const Node& node = program_.graph.nodes[id];
      const bool is_moved = (node.kind == Node::Kind::count && node.index == source) ||
                            (node.kind == Node::Kind::latency && node.sum == source);
      moved_[id] =
          node.kind == Node::Kind::operation ? operate(node, moved_) : numbers_[id] * (is_moved ? factor : 1);
    }
    return moved_[schedule.back()];
  }

  [[nodiscard]] double operate(const Node& node, const std::vector<double>& numbers) const {
    // An event that never happened took no time, whatever its latency.
    for (std::size_t i = 0; node.op == Op::multiply && i < arity(node.op); ++i) {
      if (numbers[node.operands[i]] == 0 &&
          program_.graph.nodes[node.operands[1 - i]].kind == Node::Kind::latency)
        return 0;
    }
    return apply(node.op, numbers[node.operands[0]], numbers[node.operands[1]], numbers[node.operands[2]]);
  }

  double compute(const Node& node, std::size_t metric, Value& value) {
    switch (node.kind) {
      case Node::Kind::constant:
        return node.number;
      case Node::Kind::latency:
        return latency(node, metric, value);
      case Node::Kind::assumed:
        return estimate(node.number, kAssumed, value);
      case Node::Kind::operation:
        return operate(node, numbers_);
      case Node::Kind::seconds:
        return seconds_;
      case Node::Kind::count:
      case Node::Kind::boxes:
        return read(node, metric, value);
      case Node::Kind::unknown:
      case Node::Kind::missing:
        break;
    }
    value = {.status = Status::unsupported, .coverage = 0, .reason = program_.graph.faults[node.index].cause};
    return NAN;
  }

  static double estimate(double number, std::string_view why, Value& value) {
    value.status = weakest(value.status, Status::estimated);
    if (value.reason.empty() || value.reason == kSampled) value.reason = why;
    return number;
  }

  double latency(const Node& node, std::size_t metric, Value& value) {
    const Source& plain = program_.graph.sources[node.index];
    const double count = read({.kind = Node::Kind::count, .index = node.index, .number = 1}, metric, value);
    const Input sum = input_of(program_.graph.sources[node.sum], metric);
    if (count > 0 && is_counted(sum.status) && sum.count > 0) {
      if (sum.error > 0) uncertain_[node.sum] = sum.error;
      return estimate(sum.count / count, kSampled, value);
    }
    if (std::isnan(node.number)) unsampled_ = &plain.events.front();
    return estimate(node.number, kAssumed, value);
  }

  [[nodiscard]] Input input_of(const Source& source, std::size_t metric) const {
    if (!source.item) return {};
    const auto& items = program_.metrics[metric].items;
    const bool is_own = std::binary_search(items.begin(), items.end(), *source.item);
    return read_(is_own ? metric : source.first_reader, *source.item);
  }

  double read(const Node& node, std::size_t metric, Value& value) {
    const Source& source = program_.graph.sources[node.index];
    if (!source.item) return NAN;  // Only a threshold names it.
    const Input input = input_of(source, metric);
    const bool counted = is_counted(input.status);
    if (!counted && weakest(value.status, input.status) != value.status) {
      value.reason = format("{} {}{}{}", source.events.front().label,
                            input.status == Status::unsupported ? "is unsupported" : "was not counted",
                            input.reason.empty() ? "" : ": ", input.reason);
    }
    value.status = weakest(value.status, input.status);
    value.coverage = std::min(value.coverage, counted ? input.coverage : 0);
    if (!counted) return NAN;
    if (input.error > 0) uncertain_[node.index] = input.error;
    if (node.kind == Node::Kind::count) return input.count * node.number;
    return static_cast<double>(input.sources != 0 ? input.sources : source.events.size());
  }

  const Program& program_;
  const MetricSet::Reader& read_;
  double seconds_;
  std::vector<double> numbers_;
  std::vector<double> moved_;
  std::map<std::uint32_t, double> uncertain_;  // The relative error of each source that has one.
  const Event* unsampled_ = nullptr;           // One whose latency has neither samples nor a default.
};

/// The largest of the children of `parent` that could be a bottleneck. None if one of them has no value or
/// an impossibly large one, since that one might be the largest.
std::optional<std::size_t> heaviest_child(const Program& program, std::span<const Value> values,
                                          std::string_view pmu, std::optional<std::size_t> parent) {
  const int level = parent ? program.metrics[*parent].level + 1 : 1;
  std::optional<std::size_t> heaviest;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Metric& metric = program.metrics[i];
    if (metric.level != level || metric.parent != parent || metric.pmu != pmu || metric.missing) continue;
    const std::optional<double>& number = values[i].value;
    if (!number && !is_counted(values[i].status)) return std::nullopt;
    if (values[i].out_of_range && number > 0) return std::nullopt;
    if (!(number > 0) || !values[i].over_threshold.value_or(!program.compiled[i].useful_work)) continue;
    if (!heaviest || number > values[*heaviest].value) heaviest = i;
  }
  return heaviest;
}

void mark_bottlenecks(const Program& program, std::span<Value> values) {
  const std::string* done = nullptr;  // Each core type's tree comes in one piece.
  for (const Metric& metric : program.metrics) {
    if (metric.level != 1 || (done != nullptr && *done == metric.pmu)) continue;
    done = &metric.pmu;
    std::optional<std::size_t> end;
    while (const auto child = heaviest_child(program, values, metric.pmu, end)) end = child;
    if (end) values[*end].bottleneck = true;
  }
}

}  // namespace

std::vector<Value> MetricSet::evaluate(const Reader& read, double seconds) const {
  if (empty()) return {};
  Evaluator evaluator(*program_, read, seconds);
  std::vector<Value> values;
  values.reserve(program_->metrics.size());
  for (std::size_t i = 0; i < program_->metrics.size(); ++i) values.push_back(evaluator.metric(i));
  mark_bottlenecks(*program_, values);
  return values;
}

Value MetricSet::evaluate(std::size_t metric, const Reader& read, double seconds) const {
  return Evaluator(*program_, read, seconds).metric(metric);
}

std::vector<Value> MetricSet::evaluate(std::span<const Input> inputs, double seconds) const {
  return evaluate(
      [&](std::size_t, std::uint32_t item) { return item < inputs.size() ? inputs[item] : Input(); },
      seconds);
}

}  // namespace pmukit::metrics
