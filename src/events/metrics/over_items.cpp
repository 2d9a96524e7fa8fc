#include <algorithm>

#include "base/format.hpp"
#include "events/metrics/program.hpp"

namespace pmukit::metrics {

Result<MetricSet> MetricSet::over_items(const Platform& platform, std::string_view formula,
                                        std::span<const std::string_view> names) {
  auto program = std::make_shared<Program>(Program{.platform = platform});
  Metric& metric = program->metrics.emplace_back();
  for (const std::string_view name : names) {
    metric.items.push_back(static_cast<std::uint32_t>(metric.items.size()));
    program->graph.sources.push_back({.events = {{.label = std::string(name)}}, .item = metric.items.back()});
  }
  Schedule& schedule = program->compiled.emplace_back().value;
  for (const Step& step : PMUKIT_TRY(parse_formula(formula))) {
    schedule.push_back(static_cast<NodeId>(schedule.size()));
    Node& node = program->graph.nodes.emplace_back(Node{.number = step.number});
    const auto item = static_cast<std::uint32_t>(std::ranges::find(names, step.text) - names.begin());
    if (arity(step.op) != 0) {
      node = {.kind = Node::Kind::operation, .op = step.op, .operands = step.operands};
    } else if (step.text == "duration_time") {
      node.kind = Node::Kind::seconds;
    } else if (item < names.size()) {
      node = {.kind = Node::Kind::count, .index = item, .number = 1};
    } else if (step.op != Op::number) {
      return fail(ErrorKind::usage, format("the formula has no operand '{}'", step.text));
    }
  }
  return MetricSet(std::move(program));
}

}  // namespace pmukit::metrics
