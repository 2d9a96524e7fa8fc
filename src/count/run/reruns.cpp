#include "count/run/reruns.hpp"

#include <algorithm>

#include "events/encode/encode.hpp"

namespace pmukit::count {
namespace {

/// The most counters that are left to others, in search of groups that the kernel runs whole.
constexpr unsigned kMostLeftFree = 8;

/// Whether the event competes for counters or breakpoint registers.
bool is_scarce(const Event& event) {
  return event.pmu->kind != PmuKind::software || event.kind == EventKind::breakpoint;
}

}  // namespace

Result<void> Reruns::open_session(const std::shared_ptr<const Resolved>& resolved) {
  session_.reset();
  session_ = std::make_unique<Session>(kernel_, resolved);
  return open_round({});
}

Result<void> Reruns::open_round(const Round& round) {
  session_->close();
  Work::Prepared& prepared = prepared_ ? *prepared_ : prepared_.emplace(PMUKIT_TRY(work_.prepare()));
  if (prepared.simulation) {
    session_->findings().simulated = true;
    session_->use(std::move(prepared.simulation), prepared.target);
    return {};
  }
  std::vector<bool> wanted(session_->resolved().members.size(), round.empty());
  for (const Unit& unit : round) {
    for (const MemberIndex member : unit) wanted[static_cast<std::size_t>(member)] = true;
  }
  return session_->open(prepared.target, {.held_command = prepared.held_command,
                                          .start_on_exec = prepared.start_on_exec,
                                          .wanted = [&](MemberIndex member) {
                                            return wanted[static_cast<std::size_t>(member)];
                                          }});
}

Result<void> Reruns::open(Resolved resolved) {
  const auto planned = std::make_shared<const Resolved>(std::move(resolved));
  PMUKIT_TRY(open_session(planned));
  // A few splits are some events' own doing.
  const auto lacks_counters = [&] {
    return 2 * session_->layout().splits >= session_->resolved().plan.turns;
  };
  for (plan::Options planning = planned->planning; exact_ && lacks_counters();) {
    auto smaller = std::make_shared<Resolved>(*planned);
    const bool fits = ++planning.leave_free <= kMostLeftFree &&
                      smaller->make_plan(planned->requested_events(), planning) &&
                      std::ranges::none_of(smaller->plan.groups, &plan::Group::impossible);
    // If smaller groups are no cure, some event is itself at fault.
    PMUKIT_TRY(open_session(fits ? smaller : planned));
    if (!fits) break;
  }
  overall_ = PMUKIT_TRY(session_->add_view(Aggregation::all));
  for (Outcome& outcome : session_->findings().outcomes) {
    // It will have room in a run of its own.
    if (exact_ && outcome.failure && outcome.failure->kind == ErrorKind::limit) outcome = {.opened = 1};
  }
  return {};
}

std::deque<Reruns::Round> Reruns::planned_rounds() const {
  const Resolved& resolved = session_->resolved();
  std::deque<Round> rounds(exact_ ? resolved.plan.turns : 1);
  for (std::uint32_t index = 0; index < resolved.plan.groups.size(); ++index) {
    const plan::Group& group = resolved.plan.groups[index];
    Round units;
    for (std::uint32_t member = 0; member < group.members.size(); ++member) {
      const bool joins_leader = member != 0 && (group.written || group.members[member].needs_leader);
      (joins_leader ? units.front() : units.emplace_back()).push_back(resolved.member_at({index, member}));
    }
    for (std::uint32_t turn = 0; turn < rounds.size(); ++turn) {
      if (!exact_ || group.turn.value_or(turn) == turn)
        rounds[turn].insert(rounds[turn].end(), units.begin(), units.end());
    }
  }
  return rounds;
}

bool Reruns::was_crowded(const Unit& unit) const {
  return std::ranges::any_of(unit, [&](MemberIndex member) {
    const std::optional<Error>& failure = session_->findings().outcomes[member].failure;
    if (failure) return failure->kind == ErrorKind::limit;
    const Sum& sum = session_->totals(overall_).sums[member];
    const Count count = sum.count();
    return !session_->resolved().group_of(member).impossible &&
           (count.running < count.enabled || sum.lost() != 0);
  });
}

void Reruns::retry_crowded(const Round& round, std::deque<Round>& rounds) const {
  std::size_t rivals = 0;
  Round crowded;
  for (const Unit& unit : round) {
    if (std::ranges::none_of(
            unit, [&](MemberIndex member) { return is_scarce(session_->resolved().event_of(member)); }))
      continue;
    ++rivals;
    if (was_crowded(unit)) crowded.push_back(unit);
  }
  for (std::size_t i = 0; rivals > 1 && i < crowded.size(); ++i) {
    if (i % (rivals / 2) == 0) rounds.emplace_back();
    rounds.back().push_back(crowded[i]);
  }
}

Result<bool> Reruns::count() {
  std::deque<Round> rounds = planned_rounds();
  bool is_open = prepared_ && rounds.size() == 1;
  if (!prepared_) {
    session_->reset();
    // Members whose run never comes must still have their places in the results.
    if (rounds.size() > 1) PMUKIT_TRY(open_round({}));
  }
  while (!rounds.empty()) {
    const Round round = std::move(rounds.front());
    rounds.pop_front();
    if (!std::exchange(is_open, false)) PMUKIT_TRY(open_round(round));
    if (!session_->findings().simulated) session_->watch_for_gaps(prepared_ && prepared_->held_command);
    prepared_.reset();
    if (!PMUKIT_TRY(work_.run(*session_))) return false;
    if (exact_) retry_crowded(round, rounds);
  }
  return true;
}

void add_witness(Resolved& resolved) {
  if (resolved.plan.turns == 1) return;
  for (const std::string_view spec : {"instructions:D", "cycles:D"}) {
    Events events = resolved.requested_events();
    const std::size_t first = events.size();
    if (!encode_into(events, resolved.platform, spec, Dialect::perf)) continue;
    Resolved with = resolved;
    const Event& witness = events[first];
    with.outputs.push_back(
        {.subject = {.name = witness.name}, .inputs = {{.item = witness.item}}, .hidden = true});
    if (!with.make_plan(std::move(events), resolved.planning)) continue;
    const auto impossible = [](const plan::Plan& plan) {
      return std::ranges::count_if(plan.groups, &plan::Group::impossible);
    };
    const bool costs_nothing =
        with.plan.turns <= resolved.plan.turns && impossible(with.plan) == impossible(resolved.plan);
    if (!costs_nothing || with.plan.groups[with.plan.places[first].group].turn) continue;
    resolved = std::move(with);
    return;
  }
}

}  // namespace pmukit::count
