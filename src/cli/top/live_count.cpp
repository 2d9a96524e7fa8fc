#include "live_count.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace pmukit::commands {

Result<std::unique_ptr<LiveCount>> LiveCount::open(std::shared_ptr<const count::Resolved> resolved,
                                                   const Target& target,
                                                   std::span<const Aggregation> aggregations,
                                                   const Note& note) {
  auto live = std::make_unique<LiveCount>(std::move(resolved));
  count::Session& session = live->session_;
  PMUKIT_TRY(session.open(target, {.lasting = true}));
  const count::Findings& findings = session.findings();
  for (const Error& failure : findings.failures(session.resolved())) note(failure);
  if (std::ranges::none_of(session.resolved().outputs, [&](const count::Output& output) {
        return output.subject.kind != Subject::Kind::input && !output.hidden && findings.is_countable(output);
      })) {
    return fail(ErrorKind::unsupported, "nothing that was asked for can be counted");
  }
  // For tasks, that would take a buffer on each CPU for each process.
  if (!target.follows_tasks()) session.watch_for_gaps(false);
  for (const Aggregation aggregation : aggregations)
    live->views_.push_back(PMUKIT_TRY(session.add_view(aggregation)));
  for (const Error& remark : session.notes()) note(remark);
  session.start();
  return live;
}

void LiveCount::end_interval() {
  session_.inspect(false);
  session_.poll();
  session_.load_interval();
}

Result<std::shared_ptr<const count::Resolved>> resolve_shared(const Platform& platform, const Query& query) {
  return std::make_shared<const count::Resolved>(PMUKIT_TRY(count::resolve(platform, query)));
}

Result<void> check_is_divisible(const count::Resolved& resolved, std::string_view among) {
  for (const Event& event : resolved.plan.events) {
    if (event.pmu == nullptr || event.pmu->kind != PmuKind::uncore) continue;
    return fail(ErrorKind::usage, format("it counts everyone's work, which can't be divided among {}", among),
                "watch it with --by cpu", event.label);
  }
  return {};
}

}  // namespace pmukit::commands
