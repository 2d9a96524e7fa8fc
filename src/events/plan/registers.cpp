#include "events/plan/registers.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/plan/conflict.hpp"

namespace pmukit::plan {
namespace {

// The bits of an event select register that every x86 vendor shares.
constexpr std::uint64_t kSelectCode = 0xffff;
constexpr std::uint64_t kSelectUser = 1U << 16;
constexpr std::uint64_t kSelectKernel = 1U << 17;
constexpr std::uint64_t kSelectInterrupt = 1U << 20;
constexpr std::uint64_t kSelectAnyThread = 1U << 21;
constexpr std::uint64_t kSelectEnable = 1U << 22;

constexpr unsigned kFixedControlFields = 16;
constexpr std::string_view kMetricCounter = "metric";

constexpr std::uint64_t low_bits(std::uint64_t count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

/// The four bits that control a fixed counter, from what a select register would hold.
std::uint64_t fixed_control_bits(std::uint64_t select) {
  return ((select & kSelectKernel) != 0 ? 1U : 0U) | ((select & kSelectUser) != 0 ? 2U : 0U) |
         ((select & kSelectAnyThread) != 0 ? 4U : 0U) | ((select & kSelectInterrupt) != 0 ? 8U : 0U);
}

class RegisterWriter {
 public:
  RegisterWriter(const Rules& rules, const Pmu& pmu, std::uint32_t turn)
      : rules_(rules),
        has_global_(has("global_control")),
        program_{.pmu = &pmu,
                 .turn = turn,
                 .width = static_cast<unsigned>(number("width")),
                 .largest_period = low_bits(number("period_bits")),
                 .note = rules.documents.find({"registers", "note"}).text()} {
    if (has_global_) add(Phase::prepare, "global_control", {}, 0, "stop every counter");
  }

  Result<void> add_event(const Event& event, const Assignment& assignment) {
    const std::uint64_t select = PMUKIT_TRY(select_of(event, assignment));
    if (event.period > program_.largest_period) {
      return refuse(event, format("its period is over the largest, {}", hex(program_.largest_period)));
    }
    for (const RegisterValue& shared_value : assignment.shared_values) add_shared(shared_value, event);
    const std::string counter = rules_.counter_name(assignment.counter);
    if (counter.starts_with(kMetricCounter)) {
      add_metric(event, counter.substr(kMetricCounter.size()));
    } else if (assignment.counter >= kFirstFixed + kFixedControlFields) {
      return refuse(event, "its counter is beyond the fixed counters' control register");
    } else if (assignment.counter >= kFirstFixed) {
      add_counter(event, "fixed_counter", assignment.counter - kFirstFixed);
      fixed_control_ |= fixed_control_bits(select) << 4 * (assignment.counter - kFirstFixed);
      enabled_ |= std::uint64_t{1} << assignment.counter;
    } else {
      add_general(event, assignment, select);
    }
    return {};
  }

  RegisterProgram finish() && {
    if (fixed_control_ != 0) {
      add(Phase::prepare, "fixed_control", {}, fixed_control_, "the fixed counters' levels");
      add(Phase::release, "fixed_control", {}, 0, "");
    }
    if (has_global_) {
      add(Phase::prepare, "global_clear", {}, enabled_, "clear old overflows");
      add(Phase::enable, "global_control", {}, enabled_, "start them together");
      add(Phase::disable, "global_control", {}, 0, "stop them together");
      add(Phase::read, "global_status", {}, {},
          format("a bit of {} is set if its counter overflowed", hex(enabled_)));
    }
    std::ranges::stable_sort(program_.accesses, {}, &RegisterAccess::phase);
    return std::move(program_);
  }

 private:
  [[nodiscard]] bool has(std::string_view key) const {
    return bool(rules_.documents.find({"registers", key}));
  }
  [[nodiscard]] std::uint64_t number(std::string_view key) const {
    return rules_.documents.find({"registers", key}).integer().value_or(0);
  }

  static Failure refuse(const Event& event, std::string cause) {
    return fail(ErrorKind::unsupported, std::move(cause), {}, event.label);
  }

  /// `index` picks one of a bank of registers.
  void add(Phase phase, std::string_view role, std::optional<unsigned> index,
           std::optional<std::uint64_t> value, std::string purpose) {
    const auto part = [&](std::string_view key) { return rules_.documents.find({"registers", role, key}); };
    const std::uint64_t offset = index.value_or(0) * part("step").integer().value_or(1);
    program_.accesses.push_back({phase,
                                 std::string(part("name").text()) + (index ? std::to_string(*index) : ""),
                                 part("address").integer().value_or(0) + offset, value, std::move(purpose)});
  }

  /// Without the enable bit.
  Result<std::uint64_t> select_of(const Event& event, const Assignment& assignment) const {
    const Modifiers& modifiers = event.modifiers;
    if (modifiers.precise > 0 || modifiers.most_precise || event.frequency) {
      return refuse(event, "precise events and frequencies need a driver's help, not only registers");
    }
    std::uint64_t select = assignment.constraint->code;
    if (const std::uint64_t stray = select & ~number("config_mask")) {
      return refuse(event, format("bits {} are no part of an event on this CPU", hex(stray)));
    }
    for (const RegisterValue& shared_value : assignment.shared_values) {
      if (rules_.documents.find({"shared", rules_[shared_value.shared].name, "precise_only"}).is_true()) {
        return refuse(event, "it counts only as a precise event, which needs a driver's help");
      }
      if (const auto code = rules_[shared_value.shared].code) {
        // A code with no event is a unit mask, which chooses the register for several events.
        constexpr std::uint64_t kEvent = 0xff;
        select = (select & ~((*code & kEvent) != 0 ? kSelectCode : kSelectCode & ~kEvent)) | *code;
      }
    }
    if (modifiers.exclude_host != modifiers.exclude_guest) {
      const std::string_view only = modifiers.exclude_host ? "guest_only" : "host_only";
      if (!has(only)) return refuse(event, "this CPU's registers can't tell guests from the host");
      select |= number(only);
    }
    return select | (modifiers.exclude_user ? 0 : kSelectUser) |
           (modifiers.exclude_kernel ? 0 : kSelectKernel) | (event.period ? kSelectInterrupt : 0);
  }

  void add_shared(const RegisterValue& shared_value, const Event& event) {
    const SharedRegister& shared = rules_[shared_value.shared];
    if (!shared.address ||
        std::ranges::count(program_.accesses, *shared.address, &RegisterAccess::address) > 0)
      return;
    const std::string_view name = rules_.documents.find({"shared", shared.name, "name"}).text();
    program_.accesses.push_back(
        {Phase::prepare, std::string(name), *shared.address, shared_value.value, "for " + event.label});
  }

  /// A counter counts up, and interrupts as it wraps: a period starts it that far below zero.
  void add_counter(const Event& event, std::string_view role, unsigned index) {
    add(Phase::prepare, role, index, (0 - event.period.value_or(0)) & low_bits(program_.width),
        event.period ? format("overflow after {} events", *event.period) : "");
    add(Phase::read, role, index, {}, event.label);
  }

  void add_general(const Event& event, const Assignment& assignment, std::uint64_t select) {
    add_counter(event, "counter", assignment.counter);
    if (assignment.constraint->pair) {
      add(Phase::prepare, "counter", assignment.counter + 1, event.period ? 0xffff : 0,
          "the pair's upper 16 bits");
      add(Phase::prepare, "select", assignment.counter + 1, number("merge"),
          "merge it with the counter before");
    }
    if (has_global_) {
      add(Phase::prepare, "select", assignment.counter, select | kSelectEnable, event.label);
      enabled_ |= std::uint64_t{1} << assignment.counter;
    } else {
      add(Phase::prepare, "select", assignment.counter, select, event.label);
      add(Phase::enable, "select", assignment.counter, select | kSelectEnable, event.label);
      add(Phase::disable, "select", assignment.counter, select, event.label);
    }
    add(Phase::release, "select", assignment.counter, 0, "");
    if (assignment.constraint->pair) add(Phase::release, "select", assignment.counter + 1, 0, "");
  }

  void add_metric(const Event& event, const std::string& byte) {
    const auto bit = rules_.documents.find({"registers", "metrics", "enable_bit"}).integer().value_or(0);
    const std::uint64_t enable = std::uint64_t{1} << (bit % 64);
    if ((enabled_ & enable) == 0) add(Phase::prepare, "metrics", {}, 0, "");
    enabled_ |= enable;
    add(Phase::read, "metrics", {}, {}, format("{} is slots times byte {}, over 255", event.label, byte));
  }

  const Rules& rules_;
  bool has_global_;
  RegisterProgram program_;
  std::uint64_t enabled_ = 0;
  std::uint64_t fixed_control_ = 0;
};

Result<RegisterProgram> program_turn(Scheduler& scheduler, const Plan& plan, const Pmu& pmu,
                                     std::uint32_t turn) {
  Indices events;
  std::vector<const Constraint*> constraints;
  for (const bool pinned : {true, false}) {
    for (const Group& group : plan.groups) {
      if (group.pmu != &pmu || group.impossible || group.turn.value_or(turn) != turn) continue;
      if (plan.events[group.members.front().event].modifiers.pinned != pinned) continue;
      for (const Member& member : group.members) {
        if (!takes_counter(plan.events[member.event])) continue;
        events.push_back(member.event);
        constraints.push_back(scheduler.constraint(plan.events[member.event]));
      }
    }
  }
  std::vector<Assignment> assignments;
  if (!scheduler.runs(constraints, &assignments).ok()) {
    const auto conflict = explain_conflict(scheduler, plan.events, events, constraints);
    return fail(ErrorKind::conflict, conflict ? conflict->reason : "the events can't be on the PMU together");
  }
  RegisterWriter writer(scheduler.rules(), pmu, turn);
  for (std::size_t i = 0; i < assignments.size(); ++i)
    PMUKIT_TRY(writer.add_event(plan.events[events[i]], assignments[i]));
  return std::move(writer).finish();
}

}  // namespace

std::string_view to_string(Phase phase) {
  constexpr std::array<std::string_view, 5> kNames = {"prepare", "enable", "disable", "read", "release"};
  return kNames.at(static_cast<std::size_t>(phase));
}

Result<std::vector<RegisterProgram>> program_registers(const Platform& platform, const Plan& plan,
                                                       const Options& options) {
  std::vector<RegisterProgram> programs;
  Schedulers schedulers(platform, options);
  for (const Pmu* pmu : platform.core_pmus()) {
    std::uint32_t turns = 0;
    for (const Group& group : plan.groups) {
      if (group.pmu == pmu && !group.impossible) turns = std::max(turns, group.turn.value_or(0) + 1);
    }
    if (turns == 0) continue;
    Scheduler& scheduler = *PMUKIT_TRY(schedulers.of(*pmu));
    if (!scheduler.rules().documents.find({"registers", "select"})) {
      return fail(ErrorKind::unsupported, format("the registers of the PMU '{}' aren't described", pmu->name),
                  "they are for Intel's and AMD's cores: name one with --cpu");
    }
    for (std::uint32_t turn = 0; turn < turns; ++turn) {
      programs.push_back(PMUKIT_TRY(program_turn(scheduler, plan, *pmu, turn)));
    }
  }
  return programs;
}

}  // namespace pmukit::plan
