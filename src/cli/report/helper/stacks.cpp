#include "cli/report/helper/stacks.hpp"

#include "base/format.hpp"
#include "profile/export/export.hpp"

namespace pmukit::commands {

profile::EventId choose_one_event(const ReportRequest& request, const profile::Profile& profile,
                                  std::span<const profile::EventId> events) {
  const auto sampled = std::ranges::find_if(
      events, [&](profile::EventId id) { return profile.events[id].total.samples != 0; });
  const profile::EventId event = sampled == events.end() ? events[0] : *sampled;
  if (events.size() > 1) {
    request.recording.say(
        format("this format holds one event: {}; choose another with --event", profile.events[event].name));
  }
  return event;
}

Result<std::string> export_stacks(const ReportRequest& request, const profile::Profile& profile,
                                  std::span<const profile::EventId> events) {
  const profile::EventId event = choose_one_event(request, profile, events);
  const std::vector<profile::StackId> stacks = profile.select_stacks(event, request.query.filter);
  if (request.export_as == Export::pprof) return to_pprof(profile, event, stacks);
  // The samples of a wall-clock profile stand for very different times.
  const bool by_period = request.by_period || profile.events[event].is_wall_clock() ||
                         request.profile.unit == profile::Unit::latency;
  return to_folded(profile, stacks, by_period ? &profile::Weight::period : &profile::Weight::samples);
}

}  // namespace pmukit::commands
