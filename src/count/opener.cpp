// PerfBackend::open: from a plan to descriptors, with whatever the live kernel refuses put into words.
#include <algorithm>
#include <cerrno>
#include <map>

#include "base/format.hpp"
#include "count/attach.hpp"
#include "count/modifiers.hpp"
#include "count/perf_backend.hpp"
#include "count/placement.hpp"
#include "count/places.hpp"
#include "count/trial.hpp"
#include "events/machine/tasks.hpp"
#include "os/diagnose/diagnose.hpp"

namespace pmukit::count {
namespace {

/// The kernel takes time in the square of a group's size to make it, to copy it for a child and to end it.
constexpr std::size_t kLargestQuickGroup = 128;

constexpr std::uint64_t kReadTimes = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

}  // namespace

class Opener {
 public:
  Opener(PerfBackend& backend, const Target& target, const OpenOptions& options)
      : backend_(backend),
        layout_(backend.layout_),
        resolved_(backend.resolved_),
        target_(target),
        options_(options) {}

  Result<void> open() && {
    if (target_.follows_tasks() && (!target_.cpus.empty() || !target_.cgroups.empty()))
      return fail(ErrorKind::usage, "tasks can't be counted together with CPUs or cgroups",
                  "choose one kind");
    for (const std::string& name : target_.cgroups)
      folders_.push_back(name.empty() ? Fd() : PMUKIT_TRY(tasks::open_cgroup(machine(), name)));
    backend_.cgroups_ = target_.cgroups;
    backend_.waits_for_exec_ = options_.start_on_exec;
    layout_.outcomes.resize(resolved_.members.size());

    for (std::uint32_t group = 0; group < resolved_.plan.groups.size(); ++group) PMUKIT_TRY(draft(group));
    choose_clocks();
    PMUKIT_TRY(check_descriptors(PMUKIT_TRY(descriptors_wanted())));
    if (target_.follows_tasks()) PMUKIT_TRY(open_tasks());
    for (Draft& group : drafts_) {
      if (!group.follows_tasks) open_on_cpus(group);
    }
    finish();
    return {};
  }

 private:
  struct Candidate {
    MemberIndex member{};
    const Event* event = nullptr;
    bool starts_group = false;
    bool needs_leader = false;
  };

  /// A planned group, ready to be opened at each of its targets.
  struct Draft {
    std::vector<Candidate> candidates;
    std::vector<MemberIndex> refused;  // With no need to ask the kernel.
    bool follows_tasks = false;
    CpuList cpus;  // Only -1 where it follows a task to any.
  };

  /// What is open at one target. A thread's may be dropped again, so nothing enters the layout until the end.
  struct Opened {
    std::vector<CounterGroup> groups;
    std::vector<MemberIndex> members;
    std::vector<kernel::Handle> handles;
    std::vector<MemberIndex> refused;
    std::vector<std::pair<const Event*, const Event*>> splits;  // A leader, and the event that it refused.
    std::vector<std::pair<CoreTypes, kernel::Handle>> clocks;
  };

  [[nodiscard]] const Machine& machine() const { return resolved_.platform.machine(); }

  void note(Error error) {
    if (std::ranges::count(layout_.notes, error.cause, &Error::cause) == 0)
      layout_.notes.push_back(std::move(error));
  }

  void note_split(const Event& leader, const Event& event, bool starved) {
    ++layout_.splits;
    note({ErrorKind::conflict,
          format("the group of {} was split before {}, since {}", leader.label, event.label,
                 starved ? "it never got enough counters" : "the kernel refused it whole"),
          starved ? "the NMI watchdog or another profiler may hold some: see `pmukit doctor`" : ""});
  }

  void set_inheritance(kernel::Attr& attr, std::optional<bool> own) const {
    attr.inherit = own.value_or(target_.inherit != Inherit::nothing);
    attr.inherit_thread = attr.inherit != 0 && target_.inherit == Inherit::threads;
  }

  void add_candidate(Draft& group, plan::Place place) {
    const MemberIndex member = resolved_.member_at(place);
    if (options_.wanted && !options_.wanted(member)) return;
    const plan::Group& planned = resolved_.group_of(member);
    const Event& event = resolved_.event_of(member);
    Outcome& outcome = layout_.outcomes[member];
    outcome.tried = true;
    outcome.system_wide =
        planned.pmu->kind == PmuKind::uncore && (target_.follows_tasks() || !target_.cgroups.empty());
    outcome.failure = planned.miscounts ? Error{ErrorKind::unsupported, planned.reason}
                                        : diagnose::obstacle(resolved_.platform, event);
    if (outcome.failure) return group.refused.push_back(member);

    outcome.attr = kernel::attr_of(event);
    outcome.attr.read_format = kReadTimes;
    if (planned.members.size() > 1) outcome.attr.read_format |= PERF_FORMAT_GROUP;
    if (group.follows_tasks) set_inheritance(outcome.attr, own_inheritance(event));
    if (options_.adjust) options_.adjust(member, outcome.attr);
    if (watches_symbol(event)) {
      const Result<void> aimed =
          aim_at_symbol(event, target_, options_.held_command || options_.start_on_exec, outcome.attr);
      if (!aimed) outcome.failure = fail_at(event.label, aimed.error()).value();
      if (!aimed) return group.refused.push_back(member);
    }
    group.candidates.push_back(
        {.member = member, .event = &event, .needs_leader = planned.members[place.member].needs_leader});
  }

  Result<void> draft(std::uint32_t index) {
    const plan::Group& planned = resolved_.plan.groups[index];
    const Event& leader = resolved_.plan.events[planned.members.front().event];
    if (leader.kind == EventKind::tool) return {};
    Draft group{.follows_tasks = target_.follows_tasks() && planned.pmu->kind != PmuKind::uncore};
    const bool on_any_cpu = group.follows_tasks && !options_.on_each_cpu;
    if (on_any_cpu && names_cpus(resolved_, planned))
      return fail(ErrorKind::usage, "a cpu= term needs counters on CPUs", "add -a", leader.label);
    group.cpus = on_any_cpu ? CpuList{-1} : PMUKIT_TRY(cpus_of(resolved_, planned, target_));
    for (std::uint32_t member = 0; member < planned.members.size(); ++member)
      add_candidate(group, {index, member});

    std::vector<Candidate>& candidates = group.candidates;
    if (candidates.size() > 1 && !group.cpus.empty()) {
      // Members that can't leave their leader come before any place where the group might be split.
      std::stable_partition(candidates.begin() + 1, candidates.end(), std::mem_fn(&Candidate::needs_leader));
      for (std::size_t i = 1; i < candidates.size(); ++i) {
        // A new task inherits whole groups, as their leaders say.
        const bool inherits_otherwise = layout_.outcomes[candidates[i].member].attr.inherit !=
                                        layout_.outcomes[candidates[i - 1].member].attr.inherit;
        candidates[i].starts_group = inherits_otherwise || (!planned.written && i % kLargestQuickGroup == 0);
      }
      if (!options_.for_sampling && planned.pmu->kind != PmuKind::software)
        split_by_trial(candidates, group.cpus.front());
    }
    drafts_.push_back(std::move(group));
    return {};
  }

  /// The pinned events that will hold counters when `event` runs in earnest.
  [[nodiscard]] std::vector<const Event*> pinned_beside(const Event& event) const {
    std::vector<const Event*> pinned;
    if (event.modifiers.pinned) return pinned;
    for (const plan::Group& group : resolved_.plan.groups) {
      if (group.pmu != event.pmu || !resolved_.plan.events[group.members[0].event].modifiers.pinned) continue;
      for (const plan::Member& member : group.members) pinned.push_back(&resolved_.plan.events[member.event]);
    }
    return pinned;
  }

  void split_by_trial(std::span<Candidate> candidates, int cpu) {
    std::vector<const Event*> events;
    for (const Candidate& candidate : candidates) events.push_back(candidate.event);
    const std::vector<const Event*> pinned = pinned_beside(*events.front());
    for (std::size_t first = 0; first + 1 < events.size();) {
      const Fit fit = try_group(backend_.kernel_, std::span(events).subspan(first), pinned, cpu);
      std::size_t next = first + fit.events;
      while (next < events.size() && candidates[next].needs_leader) ++next;
      if (next < events.size()) {
        candidates[next].starts_group = true;
        note_split(*events[first], *events[next], fit.starved);
      }
      first = next;
    }
  }

  /// On a hybrid CPU, one group for each core type shows by itself how a task's time was divided. Otherwise
  /// that takes a clock on each CPU, but for those of the largest type, which has the rest of the time.
  void choose_clocks() {
    const std::vector<const Pmu*>& types = resolved_.core_types;
    if (types.empty() || !target_.follows_tasks() || options_.for_sampling) return;
    std::map<CoreTypes, std::size_t> groups;
    for (Draft& group : drafts_) {
      for (Candidate& candidate : group.candidates) {
        const CoreTypes type = resolved_.members[candidate.member].core_type;
        if (type != 0 && (&candidate == group.candidates.data() || candidate.starts_group)) ++groups[type];
      }
    }
    const auto opens = [&](const Draft& group) {
      return group.candidates.empty() || resolved_.members[group.candidates[0].member].core_type == 0 ||
             std::ranges::any_of(group.candidates, [&](const Candidate& candidate) {
               return diagnose::probe(backend_.kernel_, resolved_.platform, *candidate.event).has_value();
             });
    };
    const bool one_each = groups.size() == types.size() &&
                          std::ranges::all_of(groups, [](const auto& type) { return type.second == 1; });
    if (groups.empty() || (one_each && std::ranges::all_of(drafts_, opens))) return;

    const auto largest =
        std::ranges::max_element(types, {}, [](const Pmu* type) { return type->cpus.size(); });
    for (auto type = types.begin(); type != types.end(); ++type) {
      if (type == largest) continue;
      for (const int cpu : (*type)->cpus)
        clock_cpus_.emplace_back(cpu, CoreTypes{1} << (type - types.begin()));
    }
  }

  [[nodiscard]] Result<std::uint64_t> descriptors_wanted() const {
    const std::size_t threads = options_.held_command ? 1 : PMUKIT_TRY(threads_in(target_)).size();
    std::uint64_t total = threads * clock_cpus_.size();
    for (const Draft& group : drafts_) {
      const std::size_t copies = group.follows_tasks ? threads : cgroups_of(group).size();
      total += group.candidates.size() * group.cpus.size() * (target_.cgroup_per_event ? 1 : copies);
    }
    return total;
  }

  /// Indexes into Target::cgroups, or only -1.
  [[nodiscard]] std::vector<int> cgroups_of(const Draft& group) const {
    const bool uncore = !group.candidates.empty() && group.candidates[0].event->pmu->kind == PmuKind::uncore;
    if (uncore || target_.cgroups.empty()) return {-1};
    std::vector<int> cgroups;
    while (cgroups.size() < target_.cgroups.size()) cgroups.push_back(static_cast<int>(cgroups.size()));
    return cgroups;
  }

  void open_on_cpus(Draft& group) {
    for (const int cgroup : cgroups_of(group)) {
      for (const int cpu : group.cpus) open_at({.cpu = cpu, .cgroup = cgroup}, group);
    }
  }

  Result<void> open_tasks() {
    const auto close = [&](int thread) {
      opened_.erase(opened_.lower_bound({thread}), opened_.lower_bound({thread + 1}));
    };
    const auto open = [&](int thread) -> Result<Attached> {
      const Attached attached = open_thread(thread);
      if (attached == Attached::exited) close(thread);
      return attached;
    };
    if (options_.held_command) {
      if (open_thread(target_.threads.front()) != Attached::exited) return {};
      return fail(ErrorKind::system, "the command was killed before it could be counted");
    }
    const Attachment attachment = PMUKIT_TRY(attach(target_, open, close));
    layout_.gap = attachment.gap;
    if (!attachment.children.empty()) note(children_left_out(attachment.children));
    return {};
  }

  Attached open_thread(int thread) {
    bool split = false;
    for (Draft& group : drafts_) {
      if (!group.follows_tasks) continue;
      for (const int cpu : group.cpus) {
        if (!open_at({thread, cpu}, group)) return Attached::exited;
        split = split || !opened_[{thread, cpu}].splits.empty();
      }
    }
    for (const auto& [cpu, type] : clock_cpus_) {
      kernel::Attr attr = kernel::dummy_attr();
      attr.read_format = kReadTimes;
      attr.disabled = 1;
      attr.enable_on_exec = options_.start_on_exec;
      set_inheritance(attr, {});
      if (auto clock = kernel::Handle::open(backend_.kernel_, attr, {thread, cpu}))
        opened_[{thread}].clocks.emplace_back(type, std::move(*clock));
    }
    // A task that forks may swap its counters for its child's copies, and their groups can then grow no more.
    return split ? Attached::disturbed : Attached::whole;
  }

  [[nodiscard]] kernel::Target kernel_target(const CounterTarget& at) const {
    return {at.thread, at.cpu, at.cgroup < 0 ? -1 : folders_[static_cast<std::size_t>(at.cgroup)].get()};
  }

  kernel::OrErrno<kernel::Opened> open_one(const Candidate& candidate, const CounterTarget& at,
                                           const kernel::Handle* leader) {
    // The attr keeps what was given up at one target for the next.
    kernel::Attr& attr = layout_.outcomes[candidate.member].attr;
    // Only a leader is disabled: the kernel leaves disabled members out when it checks that a group fits.
    attr.disabled = leader == nullptr;
    attr.enable_on_exec = leader == nullptr && options_.start_on_exec && at.thread >= 0;
    return kernel::open_degrading(backend_.kernel_, *candidate.event, attr, kernel_target(at), leader);
  }

  /// False if the thread has exited, so that there is nothing to miss.
  bool open_at(const CounterTarget& at, const Draft& draft) {
    Opened& here = opened_[at];
    for (const MemberIndex member : draft.refused) {
      if (belongs_in(target_, resolved_.event_of(member), at.cgroup)) here.refused.push_back(member);
    }
    CounterGroup* group = nullptr;
    for (const Candidate& candidate : draft.candidates) {
      if (candidate.starts_group) group = nullptr;
      if (!belongs_in(target_, *candidate.event, at.cgroup)) continue;
      auto opened = open_one(candidate, at, group != nullptr ? &here.handles[group->first] : nullptr);
      if (!opened && group != nullptr && !candidate.needs_leader &&
          (opened = open_one(candidate, at, nullptr))) {
        here.splits.emplace_back(&resolved_.event_of(here.members[group->first]), candidate.event);
        group = nullptr;
      }
      if (!opened && opened.error() == ESRCH) return false;
      if (!opened) {
        here.refused.push_back(candidate.member);
        record_refusal(candidate, opened.error(), at);
        continue;
      }
      if (group == nullptr) {
        const bool on_any_cpu = at.cpu < 0;
        group = &here.groups.emplace_back(
            CounterGroup{.first = static_cast<std::uint32_t>(here.members.size()),
                         .cpu = at.cpu,
                         .cpu_wide = kernel_target(at).thread < 0 && kernel_target(at).cgroup < 0,
                         .core_type = on_any_cpu ? resolved_.members[candidate.member].core_type : 0});
      }
      ++group->size;
      record_concessions(candidate, *opened);
      here.members.push_back(candidate.member);
      here.handles.push_back(std::move(opened->handle));
    }
    return true;
  }

  void record_refusal(const Candidate& candidate, int code, const CounterTarget& at) {
    Outcome& outcome = layout_.outcomes[candidate.member];
    if (outcome.failure) return;
    diagnose::Refusal refusal{code, outcome.attr, kernel_target(at)};
    // ENOENT stands both for an unknown event and for a cgroup that perf events don't know.
    if (code == ENOENT && refusal.target.cgroup >= 0 &&
        kernel::Handle::open(backend_.kernel_, refusal.attr, kernel::Target::on_cpu(at.cpu))) {
      refusal.code = EBADF;
    }
    outcome.failure = diagnose::explain(resolved_.platform, *candidate.event, refusal);
    const plan::Group& planned = resolved_.group_of(candidate.member);
    if (planned.impossible && outcome.failure->kind == ErrorKind::unsupported)
      outcome.failure->cause = planned.reason;
  }

  void record_concessions(const Candidate& candidate, const kernel::Opened& opened) {
    for (const std::string_view loss : opened.given_up) note({ErrorKind::unsupported, std::string(loss)});
    // A clock's count takes no notice of levels, though its samples do.
    if (!opened.user_only || (kernel::is_clock(*candidate.event) && !options_.for_sampling)) return;
    layout_.outcomes[candidate.member].user_only = true;
    if (!std::exchange(noted_user_only_, true))
      note(diagnose::in_brief(diagnose::user_only(resolved_.platform)));
  }

  void finish() {
    std::uint32_t largest = 1;
    for (auto& [at, here] : opened_) {
      const TargetIndex target = layout_.targets.next_index();
      layout_.targets.push_back(at);
      for (CounterGroup group : here.groups) {
        group.first += static_cast<std::uint32_t>(layout_.counters.size());
        group.target = target;
        largest = std::max(largest, group.size);
        layout_.groups.push_back(group);
      }
      for (const MemberIndex member : here.members) {
        layout_.counters.push_back({member, target, resolved_.event_of(member).snapshot});
        ++layout_.outcomes[member].opened;
      }
      std::ranges::move(here.handles, std::back_inserter(backend_.handles_));
      for (const MemberIndex member : here.refused) layout_.refused.push_back({member, target});
      for (const auto& [leader, event] : here.splits) note_split(*leader, *event, false);
    }
    for (const CounterTarget& at : layout_.targets) {
      for (auto& [type, clock] : opened_[at].clocks) {
        layout_.groups.push_back({.first = static_cast<std::uint32_t>(backend_.handles_.size()),
                                  .size = 1,
                                  .target = layout_.targets.index_of(at),
                                  .core_type = type,
                                  .is_clock = true});
        backend_.handles_.push_back(std::move(clock));
      }
    }
    std::ranges::stable_sort(layout_.groups, {},
                             [](const CounterGroup& group) { return std::pair(group.cpu, group.target); });
    layout_.readings = backend_.handles_.size();
    backend_.buffer_.resize(3 + largest);
  }

  PerfBackend& backend_;
  Layout& layout_;
  const Resolved& resolved_;
  const Target& target_;
  const OpenOptions& options_;
  std::vector<Fd> folders_;  // For each cgroup.
  std::vector<Draft> drafts_;
  std::vector<std::pair<int, CoreTypes>> clock_cpus_;
  std::map<CounterTarget, Opened> opened_;
  bool noted_user_only_ = false;
};

Result<std::unique_ptr<PerfBackend>> PerfBackend::open(kernel::Kernel& kernel, const Resolved& resolved,
                                                       const Target& target, const OpenOptions& options) {
  auto backend = std::make_unique<PerfBackend>(kernel, resolved);
  PMUKIT_TRY(Opener(*backend, target, options).open());
  return backend;
}

}  // namespace pmukit::count
