#include "count/rounds.hpp"

#include <algorithm>
#include <deque>

#include "base/format.hpp"
#include "os/diagnose/diagnose.hpp"

namespace pmukit::count {
namespace {

/// Requests that the planner chooses from. Neighbours often need the same counter, so it must see far ahead.
constexpr std::size_t kHardwareWindow = 256;
/// With the descriptors that a process has besides, these stay under the usual limit of 1024.
constexpr std::size_t kWindowEvents = 512;

struct Request {
  std::size_t index = 0;
  Events events;
  std::uint32_t items = 0;
  bool scarce = false;  // It competes for counters or breakpoint registers.
};

class RoundMeter final : public Meter {
 public:
  RoundMeter(CounterSet& set, const plan::Plan& plan, std::uint32_t items)
      : set_(set),
        plan_(plan),
        before_(set.snapshot()),
        after_(set.snapshot()),
        change_(set.snapshot()),
        spans_(items) {}

  void begin() override { set_.read(before_); }
  void end() override {
    set_.read(after_);
    set_.difference(before_, after_, change_);
    for (auto& spans : spans_) spans.emplace_back();
    for (std::size_t cell = 0; cell < change_.size(); ++cell) {
      const std::uint32_t event = set_.cells()[cell].event;
      if (event < plan_.requested) spans_[plan_.events[event].item].back().add(change_[cell]);
    }
  }

  /// None unless the item had its counters throughout.
  [[nodiscard]] std::optional<std::vector<std::uint64_t>> counts(std::uint32_t item) const {
    if (spans_[item].empty()) return std::nullopt;
    std::vector<std::uint64_t> all;
    for (const Sum& span : spans_[item]) {
      const Count count = span.count();
      if (count.status != Status::exact) return std::nullopt;
      all.push_back(count.raw);
    }
    return all;
  }

 private:
  CounterSet& set_;
  const plan::Plan& plan_;
  Snapshot before_, after_, change_;
  std::vector<std::vector<Sum>> spans_;  // For each item and span.
};

class Rounds {
 public:
  Rounds(kernel::Kernel& kernel, const Platform& platform, std::size_t requests, Job& job, Options options)
      : kernel_(kernel), platform_(platform), requests_(requests), job_(job), options_(std::move(options)) {
    options_.turn = 0;
  }

  Result<void> run() {
    while (true) {
      std::vector<Request> window = next_window();
      if (window.empty() || !PMUKIT_TRY(run_round(std::move(window)))) return {};
    }
  }

 private:
  /// What can't be counted at all is finished here, so that it never holds a place in a round.
  std::optional<Error> refusal_of(const Request& request) {
    if (!request.scarce) return std::nullopt;
    for (const Event& event : request.events) {
      if (auto opened = diagnose::probe(kernel_, platform_, event); !opened) return opened.error();
    }
    if (!request.events.front().group) return std::nullopt;
    auto alone = plan::make_plan(platform_, request.events);
    return alone ? std::nullopt : std::optional(alone.error());
  }

  void admit(std::size_t index) {
    auto events = job_.request(index);
    if (!events) return job_.finish(index, {{.failure = events.error()}});
    Request request{.index = index, .events = std::move(*events)};
    for (const Event& event : request.events) {
      request.items = std::max(request.items, event.item + 1);
      request.scarce |= event.pmu->kind != PmuKind::software || event.kind == EventKind::breakpoint;
    }
    if (auto refusal = refusal_of(request)) return job_.finish(index, {{.failure = std::move(refusal)}});
    waiting_.push_back(std::move(request));
  }

  std::vector<Request> next_window() {
    std::vector<Request> window;
    std::size_t events = 0;
    std::size_t scarce = 0;
    while (events < kWindowEvents && scarce < most_scarce_) {
      while (waiting_.empty() && admitted_ < requests_) admit(admitted_++);
      if (waiting_.empty()) break;
      events += waiting_.front().events.size();
      scarce += waiting_.front().scarce ? 1U : 0U;
      window.push_back(std::move(waiting_.front()));
      waiting_.pop_front();
    }
    return window;
  }

  /// The window's events as one list, each request with items and a group of its own.
  static Events joined(const std::vector<Request>& window) {
    Events all;
    std::uint32_t items = 0;
    std::uint32_t groups = 0;
    for (const Request& request : window) {
      for (Event event : request.events) {
        event.item += items;
        if (event.group) event.group = groups;
        all.push_back(std::move(event));
      }
      items += request.items;
      groups += all.back().group ? 1U : 0U;
    }
    return all;
  }

  /// What one round made of one request.
  struct Attempt {
    std::vector<Exact> items;
    bool tried = true;
    bool crowded = false;  // It might have been counted with fewer rivals.
  };

  static Attempt attempt_of(const Request& request, std::size_t first_event, const plan::Plan& plan,
                            const CounterSet& set, const RoundMeter& meter) {
    Attempt attempt{.items = std::vector<Exact>(request.items)};
    for (std::size_t i = 0; i < request.events.size(); ++i) {
      const plan::Place place = plan.places[first_event + i];
      const Outcome& outcome = set.outcome(place);
      Exact& item = attempt.items[request.events[i].item];
      attempt.tried &= outcome.tried;
      const plan::Group& group = plan.groups[place.group];
      item.counter = group.members[place.member].counter;
      item.user_only |= outcome.user_only;
      if (outcome.failure) {
        item.failure = outcome.failure;
        attempt.crowded |= request.scarce && outcome.failure->kind == ErrorKind::limit;
      } else if (auto counts = meter.counts(plan.events[first_event + i].item); counts && outcome.tried) {
        item.counts = std::move(*counts);
      } else if (group.impossible) {  // An older driver opens it, and then never runs it.
        item.failure = {ErrorKind::unsupported, group.reason};
      } else if (!item.failure) {
        item.failure = starvation(request.events[i]);
        attempt.crowded = true;
      }
    }
    return attempt;
  }

  static Error starvation(const Event& event) {
    return {ErrorKind::conflict, "it never had a counter for a whole run",
            "the NMI watchdog or another profiler may hold them: see `pmukit doctor`", event.label};
  }

  Result<bool> run_round(std::vector<Request> window) {
    Events events = joined(window);
    std::uint32_t items = 0;
    for (const Request& request : window) items += request.items;
    const plan::Plan plan = PMUKIT_TRY(plan::make_plan(platform_, std::move(events)));
    const Scope scope = PMUKIT_TRY(job_.prepare());
    CounterSet set = PMUKIT_TRY(CounterSet::open(kernel_, platform_, plan, scope, options_));
    RoundMeter meter(set, plan, items);
    if (!set.cells().empty()) {
      set.start();
      if (!PMUKIT_TRY(job_.run(meter))) return false;
      set.stop();
    }
    std::vector<Attempt> attempts;
    std::size_t first_event = 0;
    for (const Request& request : window) {
      attempts.push_back(attempt_of(request, first_event, plan, set, meter));
      first_event += request.events.size();
    }
    settle(window, attempts);
    return true;
  }

  /// Finishes each request, or puts it back to wait.
  void settle(std::vector<Request>& window, std::vector<Attempt>& attempts) {
    const bool any_tried = std::ranges::any_of(attempts, &Attempt::tried);
    std::size_t rivals = 0;
    for (std::size_t i = 0; i < window.size(); ++i) {
      rivals += window[i].scarce && (attempts[i].tried || !any_tried) ? 1U : 0U;
    }
    std::vector<Request> again;
    for (std::size_t i = 0; i < window.size(); ++i) {
      const bool put_off = !attempts[i].tried && any_tried;
      const bool crowded = !put_off && attempts[i].crowded && rivals > 1;
      if (crowded) most_scarce_ = rivals > 8 ? rivals / 2 : rivals - 1;
      // One that starves even alone was itself at fault, so there may be room for the rest after all.
      if (attempts[i].crowded && !put_off && rivals == 1) most_scarce_ = kHardwareWindow;

      if (put_off || crowded) {
        again.push_back(std::move(window[i]));
      } else {
        job_.finish(window[i].index, std::move(attempts[i].items));
      }
    }
    waiting_.insert(waiting_.begin(), std::move_iterator(again.begin()), std::move_iterator(again.end()));
  }

  kernel::Kernel& kernel_;
  const Platform& platform_;
  std::size_t requests_;
  Job& job_;
  Options options_;
  std::deque<Request> waiting_;
  std::size_t admitted_ = 0;
  std::size_t most_scarce_ = kHardwareWindow;
};

}  // namespace

Result<void> count_in_rounds(kernel::Kernel& kernel, const Platform& platform, std::size_t requests, Job& job,
                             Options options) {
  return Rounds(kernel, platform, requests, job, std::move(options)).run();
}

Result<int> visit_pmu(kernel::CpuVisit& visit, const Pmu& pmu, int preferred) {
  if (pmu.kind != PmuKind::core || pmu.cpus.empty() || has_cpu(pmu.cpus, preferred)) {
    visit.go_to(preferred);  // Where affinity can't be set, the work is only noisier.
    return preferred;
  }
  for (const int cpu : pmu.cpus) {
    if (visit.go_to(cpu)) return cpu;
  }
  return fail(ErrorKind::unsupported, format("this process may not run on any CPU of PMU '{}'", pmu.name),
              format("start it with `taskset -c {}`", format_cpu_list(pmu.cpus)));
}

}  // namespace pmukit::count
