#include "count/uncore_once.hpp"

#include <algorithm>

namespace pmukit::count {

Result<void> leave_out_uncore(Resolved& resolved, const Query& query) {
  Events events = resolved.requested_events();
  if (std::erase_if(events, [](const Event& event) { return event.pmu->kind == PmuKind::uncore; }) == 0)
    return {};
  const auto is_dropped = [&](const Input& input) {
    return !input.members.empty() && events_of_item(events, input.item).empty();
  };
  bool any_is_left = false;
  for (Output& output : resolved.outputs) {
    if (std::ranges::none_of(output.inputs, is_dropped)) {
      any_is_left =
          any_is_left || (!output.failure && !output.hidden && output.subject.kind != Subject::Kind::input);
      continue;
    }
    output.failure = {ErrorKind::conflict, "the node's first rank counts it"};
    output.hidden = true;
    output.inputs.clear();
    if (output.bundle) resolved.bundles[*output.bundle].items.clear();
    if (output.metric) resolved.metric_sets[output.metric->set].outputs[output.metric->index].reset();
  }
  if (any_is_left) return resolved.make_plan(std::move(events), resolved.planning);
  resolved = PMUKIT_TRY(
      resolve(resolved.platform,
              {.events = {"duration_time"}, .target = query.target, .aggregation = query.aggregation}));
  return {};
}

}  // namespace pmukit::count
