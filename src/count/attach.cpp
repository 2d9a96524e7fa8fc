#include "count/attach.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <map>
#include <set>
#include <thread>

#include "base/format.hpp"
#include "events/machine/tasks.hpp"
#include "os/kernel/ring.hpp"

namespace pmukit::count {
namespace {

/// How long attaching goes on trying, once it has had a few rounds.
constexpr std::chrono::seconds kAttachPatience{2};
constexpr int kFewestRounds = 200;
constexpr std::chrono::microseconds kLongestFork{50};

struct Family {
  std::vector<int> threads;   // Ascending.
  std::vector<int> children;  // As in Attachment.
};

/// The processes of the target, and then the children that are not among them.
Result<std::pair<std::vector<int>, std::vector<int>>> processes_in(const Target& target, bool with_children) {
  if (target.every_thread) return std::pair(PMUKIT_TRY(tasks::all_processes()), std::vector<int>());
  std::vector<int> processes = target.processes;
  std::vector<int> children;
  if (processes.empty() || (!target.tree && !with_children)) return std::pair(processes, children);

  const std::multimap<int, int> by_parent = PMUKIT_TRY(tasks::processes_by_parent());
  std::set<int> known(processes.begin(), processes.end());
  known.insert(getpid());  // Counting a shell from within shouldn't count pmukit.
  for (std::size_t i = 0; i < processes.size(); ++i) {
    const auto [first, last] = by_parent.equal_range(processes[i] == 0 ? getpid() : processes[i]);
    for (auto child = first; child != last; ++child) {
      if (known.insert(child->second).second) (target.tree ? processes : children).push_back(child->second);
    }
  }
  return std::pair(processes, children);
}

Result<Family> family_of(const Target& target, bool with_children) {
  const bool by_number = target.every_thread || !target.processes.empty() ||
                         std::ranges::any_of(target.threads, [](int thread) { return thread != 0; });
  if (by_number) PMUKIT_TRY(tasks::check_proc());

  auto [processes, children] = PMUKIT_TRY(processes_in(target, with_children));
  Family family{.children = std::move(children)};
  Error gone;
  for (const int thread : target.threads) {
    if (thread == 0 || kill(thread, 0) == 0 || errno != ESRCH) {
      family.threads.push_back(thread);
    } else {
      gone = {ErrorKind::bad_input, format("there is no thread {}", thread), "check its id with `ps -eL`"};
    }
  }
  for (const int process : processes) {
    if (const auto own = tasks::threads_of(process)) {
      family.threads.insert(family.threads.end(), own->begin(), own->end());
    } else {
      gone = own.error();
    }
  }
  if (family.threads.empty() && target.follows_tasks()) return fail(gone);
  std::ranges::sort(family.threads);
  family.threads.erase(std::unique(family.threads.begin(), family.threads.end()), family.threads.end());
  return family;
}

/// Records the tasks that one thread creates.
class ForkWatch {
 public:
  explicit ForkWatch(int thread) {
    kernel::Attr attr = kernel::dummy_attr();
    attr.task = 1;
    // The mapping keeps the event open, so a watch holds no descriptor.
    const auto handle = kernel::Handle::open(kernel::live(), attr, {.thread = thread});
    if (!handle) return;
    if (auto ring = kernel::Ring::map(*handle, 1)) ring_ = std::move(*ring);
  }

  [[nodiscard]] bool works() const { return ring_.has_value(); }
  /// Whether the thread has forked or exited since the last `take_births`.
  [[nodiscard]] bool fired() const { return ring_ && !ring_->unread()[0].empty(); }

  /// Adds its new threads to `births`; and with `processes`, its new children too.
  void take_births(std::vector<int>& births, bool processes) {
    if (!ring_) return;
    ring_->take_each([&](std::string_view bytes) {
      struct {
        perf_event_header header;
        std::int32_t process, parent, thread;
      } record{};
      std::memcpy(&record, bytes.data(), std::min(bytes.size(), sizeof record));
      if (record.header.type == PERF_RECORD_FORK && (processes || record.process == record.parent))
        births.push_back(record.thread);
    });
  }

 private:
  std::optional<kernel::Ring> ring_;
};

class Attacher {
 public:
  Attacher(const Target& target, const std::function<Result<Attached>(int)>& open,
           const std::function<void(int)>& close)
      : target_(target), open_(open), close_(close) {}

  Result<Attachment> attach() {
    const bool inherits = target_.inherit != Inherit::nothing;
    const std::optional<int> newest = inherits ? tasks::newest_task() : std::nullopt;
    const Family family = PMUKIT_TRY(list());
    unopened_ = family.threads;
    PMUKIT_TRY(open_new_threads());
    const bool undisturbed = disturbed_before_.empty();
    const bool whole =
        !inherits || (undisturbed && ((newest && newest == tasks::newest_task()) || is_unchanged(family))) ||
        PMUKIT_TRY(attach_under_watch());

    if (opened_.empty()) {
      return fail(ErrorKind::bad_input,
                  format("task {} ended before it could be counted", family.threads.front()),
                  "to count something short, give it as a command");
    }
    Attachment attachment{.children = family.children};
    for (const auto& [thread, state] : opened_) attachment.threads.push_back(thread);
    if (!whole) {
      attachment.gap = {ErrorKind::limit,
                        "tasks were being created while it attached, and some may be missed or counted twice",
                        "count the process's cgroup with -G"};
    }
    return attachment;
  }

 private:
  struct Thread {
    std::optional<ForkWatch> watch;
    bool disturbed = false;

    [[nodiscard]] bool is_doubtful() const { return disturbed || (watch && watch->fired()); }
  };

  [[nodiscard]] Result<Family> list() const {
    return family_of(target_, target_.inherit == Inherit::everything && !watching_);
  }

  [[nodiscard]] bool is_known(int thread) const {
    return opened_.contains(thread) || exited_.contains(thread);
  }

  [[nodiscard]] bool is_unchanged(const Family& before) const {
    const Result<Family> now = list();
    return !now || (now->children == before.children &&
                    std::ranges::all_of(now->threads, [&](int thread) { return is_known(thread); }));
  }

  Result<void> open_counters(int thread) {
    const Attached attached = PMUKIT_TRY(open_(thread));
    opened_[thread].disturbed = attached == Attached::disturbed && disturbed_before_.insert(thread).second;
    if (attached != Attached::exited) return {};
    opened_.erase(thread);
    exited_.insert(thread);
    return {};
  }

  Result<void> open_new_threads() {
    for (const int thread : std::exchange(unopened_, {})) {
      if (is_known(thread)) continue;
      if (watching_) opened_[thread].watch.emplace(thread);
      PMUKIT_TRY(open_counters(thread));
    }
    return {};
  }

  void take_births(int thread) {
    if (std::optional<ForkWatch>& watch = opened_[thread].watch)
      watch->take_births(unopened_, target_.tree || target_.every_thread);
  }

  /// Threads that forked come last, which leaves them the least time to do so again.
  Result<void> reopen_forkers() {
    std::vector<int> forkers;
    for (const auto& [thread, state] : opened_) {
      if (state.is_doubtful()) forkers.push_back(thread);
    }
    for (const int thread : forkers) {
      close_(thread);
      take_births(thread);
    }
    PMUKIT_TRY(open_new_threads());
    for (const int thread : forkers) {
      take_births(thread);
      PMUKIT_TRY(open_counters(thread));
    }
    return {};
  }

  /// Whether every thread had its counters at one moment. Those born since then have inherited them.
  bool is_settled() {
    const std::optional<int> newest = tasks::newest_task();
    // A fork that had begun before the counters were open is on its watch by now.
    std::this_thread::sleep_for(kLongestFork);
    if (!unopened_.empty() ||
        std::ranges::any_of(opened_, [](const auto& entry) { return entry.second.is_doubtful(); }))
      return false;
    const Family family = list().value_or(Family());
    const std::optional<int> now = tasks::newest_task();
    for (const int thread : family.threads) {
      // Ids go up, and start again at the limit.
      const bool born_since =
          newest && (now < newest ? thread > newest || thread <= now : thread > newest && thread <= now);
      if (!born_since && !is_known(thread)) unopened_.push_back(thread);
    }
    return unopened_.empty();
  }

  /// False if it never settled.
  Result<bool> attach_under_watch() {
    for (const auto& [thread, state] : std::exchange(opened_, {})) close_(thread);
    watching_ = true;
    unopened_ = PMUKIT_TRY(list()).threads;
    PMUKIT_TRY(open_new_threads());
    const auto deadline = std::chrono::steady_clock::now() + kAttachPatience;
    for (int round = 0; round < kFewestRounds || std::chrono::steady_clock::now() < deadline; ++round) {
      PMUKIT_TRY(reopen_forkers());
      if (!is_settled()) continue;
      return std::ranges::all_of(opened_, [](const auto& entry) {
        return (entry.second.watch && entry.second.watch->works()) || tasks::has_exited(entry.first);
      });
    }
    return false;
  }

  const Target& target_;
  const std::function<Result<Attached>(int)>& open_;
  const std::function<void(int)>& close_;
  std::map<int, Thread> opened_;
  std::vector<int> unopened_;
  std::set<int> exited_;
  std::set<int> disturbed_before_;  // A second time is the driver's doing, not a fork's.
  bool watching_ = false;
};

}  // namespace

Result<Attachment> attach(const Target& target, const std::function<Result<Attached>(int thread)>& open,
                          const std::function<void(int thread)>& close) {
  return Attacher(target, open, close).attach();
}

Error children_left_out(const std::vector<int>& children) {
  const std::string which =
      children.size() == 1 ? format("its child process {} is", children.front())
                           : format("{} child processes, such as {}, are", children.size(), children.front());
  return {ErrorKind::usage, format("{} already running, and left out", which),
          "add --tree to take every descendant"};
}

Result<std::vector<int>> threads_in(const Target& target) {
  return PMUKIT_TRY(family_of(target, false)).threads;
}

}  // namespace pmukit::count
