// CounterSet::open: from a plan to descriptors, with whatever the live kernel refuses put into words.
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "base/format.hpp"
#include "count/counter_set.hpp"
#include "count/modifiers.hpp"
#include "count/trial.hpp"
#include "events/machine/tasks.hpp"
#include "os/diagnose/diagnose.hpp"
#include "os/kernel/attr.hpp"

namespace pmukit::count {
namespace {

/// Descriptors left free for reading /proc and /sys while the counters are open.
constexpr std::uint64_t kSpareDescriptors = 4;
/// With this many to spare, it isn't worth counting those in use.
constexpr std::uint64_t kAmpleDescriptors = 256;
constexpr int kAttachAttempts = 8;
/// The kernel takes time in the square of a group's size to make it, to copy it for a child and to end it.
constexpr std::size_t kLargestQuickGroup = 128;

}  // namespace

Result<void> reserve_descriptors(std::uint64_t counters, bool may_raise) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (counters + kAmpleDescriptors <= limit.rlim_cur) return {};
  const std::uint64_t needed = tasks::open_descriptors() + counters + kSpareDescriptors;
  if (needed <= limit.rlim_cur) return {};
  const std::uint64_t ceiling = may_raise ? limit.rlim_max : limit.rlim_cur;
  if (needed > ceiling) return fail(diagnose::too_many_descriptors(needed, ceiling));
  limit.rlim_cur = std::min(ceiling, needed + kAmpleDescriptors);
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0) return fail_errno(errno, "raise the descriptor limit", {});
  return {};
}

class Opener {
 public:
  Opener(kernel::Kernel& kernel, const Platform& platform, const plan::Plan& plan, const Scope& scope,
         const Options& options)
      : kernel_(kernel), platform_(platform), plan_(plan), scope_(scope), options_(options) {}

  /// Only once.
  Result<CounterSet> open() {
    set_.sites_ = PMUKIT_TRY(Sites::resolve(platform_, plan_, scope_));
    set_.waits_for_exec_ = options_.start_on_exec;
    PMUKIT_TRY(reserve_descriptors(counters_wanted(), options_.raise_descriptor_limit));
    for (const plan::Group& group : plan_.groups) {
      set_.outcomes_.emplace_back(group.members.size());
      if (!plan_.events[group.members.front().event].modifiers.pinned) continue;
      for (const plan::Member& member : group.members) pinned_.push_back(&plan_.events[member.event]);
    }
    for (std::uint32_t group = 0; group < plan_.groups.size(); ++group) {
      if (is_wanted(group)) open_group(group);
    }
    if (!exited_.empty() && exited_.size() == set_.sites_.threads.size()) {
      return fail(ErrorKind::bad_input, format("task {} ended before it could be counted", *exited_.begin()),
                  "to count something short, give it as a command");
    }
    finish();
    return std::move(set_);
  }

  /// The first event that opened alone, but not in its group.
  [[nodiscard]] std::optional<std::uint32_t> refused_member() const { return refused_member_; }

  /// Whether tasks were born while the set was being opened. Such a task has inherited all, some or none of
  /// the counters, and there is no telling which.
  static bool raced(CounterSet& set, const Scope& scope) {
    const auto now = threads_in(scope);
    const std::vector<int>& before = set.sites_.threads;
    if (now && !std::includes(before.begin(), before.end(), now->begin(), now->end())) return true;
    Snapshot totals = set.snapshot();
    set.read(totals);  // The kernel won't read a group that a child inherited half of.
    return std::any_of(totals.begin(), totals.end(), [](const Reading& total) { return total.lost; });
  }

  static void note(CounterSet& set, Error note) {
    const auto same = [&](const Error& other) { return other.cause == note.cause; };
    if (std::none_of(set.notes_.begin(), set.notes_.end(), same)) set.notes_.push_back(std::move(note));
  }

 private:
  /// A member of the group that is being opened.
  struct Candidate {
    plan::Place place;
    std::uint32_t index = 0;
    const Event* event = nullptr;
    kernel::Attr attr;  // Keeps what was given up at one site for the next.
    bool starts_group = false;
  };

  [[nodiscard]] bool is_wanted(std::size_t group) const {
    const std::optional<std::uint32_t> turn = plan_.groups[group].turn;
    return !turn || !options_.turn || turn == options_.turn;
  }

  [[nodiscard]] std::uint64_t counters_wanted() const {
    std::uint64_t total = 0;
    for (std::size_t group = 0; group < plan_.groups.size(); ++group) {
      for (const plan::Member& member : plan_.groups[group].members) {
        if (is_wanted(group) && plan_.events[member.event].type) total += set_.sites_.of_group[group].size();
      }
    }
    return total;
  }

  Outcome& outcome(plan::Place place) { return set_.outcomes_[place.group][place.member]; }

  [[nodiscard]] kernel::Attr counting_attr(const Event& event, bool alone, bool on_tasks) const {
    kernel::Attr attr = kernel::attr_of(event);
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    if (!alone) attr.read_format |= PERF_FORMAT_GROUP;
    attr.inherit = on_tasks && own_inheritance(event).value_or(options_.inherit != Options::Inherit::no);
    attr.inherit_thread = attr.inherit != 0 && options_.inherit == Options::Inherit::threads;
    if (options_.adjust) options_.adjust(event, attr);
    return attr;
  }

  void open_group(std::uint32_t group) {
    const plan::Group& planned = plan_.groups[group];
    const std::vector<std::uint32_t>& sites = set_.sites_.of_group[group];
    if (sites.empty()) return;
    const int first_cpu = set_.sites_.all[sites.front()].cpu;
    std::vector<Candidate> candidates;
    for (std::uint32_t member = 0; member < planned.members.size(); ++member) {
      const std::uint32_t index = planned.members[member].event;
      const Event& event = plan_.events[index];
      Outcome& result = outcome({group, member});
      result.tried = true;
      result.system_wide =
          planned.pmu->kind == PmuKind::uncore && (scope_.follows_tasks() || !scope_.cgroups.empty());
      result.failure = planned.miscounts ? Error{ErrorKind::unsupported, planned.reason}
                                         : diagnose::obstacle(platform_, event);
      if (!result.failure) result.failure = check_modifiers(event, first_cpu >= 0);
      if (result.failure) {
        for (const std::uint32_t site : sites) set_.gaps_.push_back({{group, member}, index, site});
        continue;
      }
      candidates.push_back(
          {{group, member}, index, &event, counting_attr(event, planned.members.size() == 1, first_cpu < 0)});
    }
    for (std::size_t i = 1; i < candidates.size(); ++i) {
      // A new task inherits whole groups, as their leaders say.
      candidates[i].starts_group = candidates[i].attr.inherit != candidates[i - 1].attr.inherit ||
                                   (!planned.written && i % kLargestQuickGroup == 0);
    }
    if (options_.split_starved_groups && planned.pmu->kind != PmuKind::software) {
      split_by_trial(candidates, first_cpu);
    }
    for (const std::uint32_t site : sites) open_at(site, candidates);
  }

  void split_by_trial(std::span<Candidate> candidates, int cpu) {
    std::vector<const Event*> events;
    for (const Candidate& candidate : candidates) events.push_back(candidate.event);
    std::vector<const Event*> pinned;
    for (const Event* event : pinned_) {
      if (!events.empty() && event->pmu == events.front()->pmu && !events.front()->modifiers.pinned)
        pinned.push_back(event);
    }
    for (std::size_t first = 0; first + 1 < events.size();) {
      const Fit fit = try_group(kernel_, std::span(events).subspan(first), pinned, cpu);
      const std::size_t next = first + fit.events;
      if (next < events.size()) {
        candidates[next].starts_group = true;
        note_split(*events[first], *events[next], fit.starved);
      }
      first = next;
    }
  }

  void note_split(const Event& leader, const Event& event, bool starved) {
    set_.was_split_ = true;
    note(set_, {ErrorKind::conflict,
                format("the group of {} was split before {}, since {}", leader.label, event.label,
                       starved ? "it never got enough counters" : "the kernel refused it whole"),
                starved ? "the NMI watchdog or another profiler may hold some: see `pmukit doctor`" : ""});
  }

  kernel::OrErrno<kernel::Opened> open_one(Candidate& candidate, const Site& site, const OpenGroup* group) {
    // Only a leader is disabled: the kernel leaves disabled members out when it checks that a group fits.
    candidate.attr.disabled = group == nullptr;
    candidate.attr.enable_on_exec = group == nullptr && options_.start_on_exec && site.cpu < 0;
    return kernel::open_degrading(kernel_, *candidate.event, candidate.attr, set_.sites_.target(site),
                                  group != nullptr ? &set_.handles_[group->first] : nullptr);
  }

  void open_at(std::uint32_t site_index, std::span<Candidate> candidates) {
    const Site& site = set_.sites_.all[site_index];
    OpenGroup* group = nullptr;
    for (Candidate& candidate : candidates) {
      if (candidate.starts_group) group = nullptr;
      if (options_.wanted && !options_.wanted(*candidate.event, site)) continue;
      auto opened = open_one(candidate, site, group);
      if (!opened && group != nullptr && (opened = open_one(candidate, site, nullptr))) {
        note_split(plan_.events[set_.cells_[group->first].event], *candidate.event, false);
        if (!refused_member_) refused_member_ = candidate.index;
        group = nullptr;
      }
      const Cell cell{candidate.place, candidate.index, site_index, candidate.event->snapshot};
      if (!opened) {
        if (opened.error() == ESRCH) {  // The thread has exited, so there is nothing to miss.
          exited_.insert(site.thread);
          return;
        }
        record_refusal(cell, {opened.error(), candidate.attr, set_.sites_.target(site)});
        continue;
      }
      if (group == nullptr) group = &start_group(candidate.place, site);
      ++group->size;
      record_concessions(candidate, *opened);
      set_.cells_.push_back(cell);
      set_.handles_.push_back(std::move(opened->handle));
    }
  }

  OpenGroup& start_group(plan::Place place, const Site& site) {
    OpenGroup group{.first = static_cast<std::uint32_t>(set_.cells_.size()), .cpu = site.cpu};
    const Pmu* pmu = plan_.groups[place.group].pmu;
    if (site.cpu < 0 && pmu->kind == PmuKind::core && platform_.core_pmus().size() > 1) {
      group.core_type = pmu;
      set_.core_types_.assign(platform_.core_pmus().begin(), platform_.core_pmus().end());
    }
    return set_.groups_.emplace_back(group);
  }

  void record_refusal(const Cell& cell, diagnose::Refusal refusal) {
    set_.gaps_.push_back(cell);
    std::optional<Error>& failure = outcome(cell.place).failure;
    if (failure) return;
    const Event& event = plan_.events[cell.event];
    // ENOENT stands both for an unknown event and for a cgroup that perf events don't know.
    if (refusal.code == ENOENT && refusal.target.cgroup >= 0 &&
        kernel::Handle::open(kernel_, refusal.attr, kernel::Target::on_cpu(refusal.target.cpu))) {
      refusal.code = EBADF;
    }
    failure = diagnose::explain(platform_, event, refusal);
    const plan::Group& planned = plan_.groups[cell.place.group];
    if (planned.impossible && failure->kind == ErrorKind::unsupported) failure->cause = planned.reason;
  }

  void record_concessions(const Candidate& candidate, const kernel::Opened& opened) {
    for (const std::string_view loss : opened.given_up)
      note(set_, {ErrorKind::unsupported, std::string(loss)});
    if (!opened.user_only || kernel::is_clock(*candidate.event)) return;
    outcome(candidate.place).user_only = true;
    if (!std::exchange(noted_user_only_, true)) note(set_, diagnose::user_only(platform_));
  }

  void finish() {
    const auto key = [&](const OpenGroup& group) {
      return std::tuple(group.cpu, set_.cells_[group.first].site, group.first);
    };
    std::sort(set_.groups_.begin(), set_.groups_.end(),
              [&](const OpenGroup& a, const OpenGroup& b) { return key(a) < key(b); });
    std::size_t largest = 0;
    for (const OpenGroup& group : set_.groups_) largest = std::max<std::size_t>(largest, group.size);
    set_.buffer_.resize(3 + largest);
    set_.sites_.cgroup_folders.clear();
  }

  kernel::Kernel& kernel_;
  const Platform& platform_;
  const plan::Plan& plan_;
  const Scope& scope_;
  const Options& options_;
  CounterSet set_;
  std::vector<const Event*> pinned_;
  std::set<int> exited_;
  std::optional<std::uint32_t> refused_member_;
  bool noted_user_only_ = false;
};

Result<CounterSet> CounterSet::open(kernel::Kernel& kernel, const Platform& platform, const plan::Plan& plan,
                                    const Scope& scope, const Options& options) {
  const bool attaching =
      scope.follows_tasks() && options.inherit != Options::Inherit::no && !options.start_on_exec;
  std::optional<std::uint32_t> refused_before;
  for (int attempt = 1;; ++attempt) {
    Opener opener(kernel, platform, plan, scope, options);
    CounterSet set = PMUKIT_TRY(opener.open());
    // A task that forks may swap its counters for its child's copies, and their groups can then grow no more.
    // Unlike a driver's refusal, that doesn't strike the same event each time.
    const std::optional<std::uint32_t> refused = opener.refused_member();
    const bool by_chance = std::exchange(refused_before, refused) != refused && refused;
    if (!attaching || (!by_chance && !Opener::raced(set, scope))) return set;
    if (attempt < kAttachAttempts) continue;
    Opener::note(set,
                 {ErrorKind::limit, "tasks keep being created, so some born while attaching may be missed",
                  "count the process's cgroup instead"});
    return set;
  }
}

}  // namespace pmukit::count
