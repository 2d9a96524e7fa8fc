#include "count/run/batches.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "count/resolver.hpp"
#include "os/diagnose/diagnose.hpp"

namespace pmukit::count {
namespace {

/// Neighbours often need the same counter, so the planner must see many. With the descriptors that a process
/// has besides, they stay under the usual limit of 1024.
constexpr std::size_t kBatchEvents = 512;

/// What can't be counted at all must never hold a place in a run.
Result<Events> countable_probe(kernel::Kernel& kernel, const Platform& platform, Experiment& experiment,
                               std::size_t index) {
  Events events = PMUKIT_TRY(experiment.probe(index));
  for (const Event& event : events) {
    if (event.pmu->kind != PmuKind::software || event.kind == EventKind::breakpoint)
      PMUKIT_TRY(diagnose::probe(kernel, platform, event));
  }
  if (events.front().group) PMUKIT_TRY(plan::make_plan(platform, events));
  return events;
}

class Batch final : Work, Spans {
 public:
  Batch(kernel::Kernel& kernel, const Platform& platform, Experiment& experiment)
      : experiment_(experiment), resolver_(platform, {}), reruns_(kernel, *this, true) {}

  [[nodiscard]] bool is_full() const { return events_ >= kBatchEvents; }

  Result<void> add(std::size_t index, Events events) {
    events_ += events.size();
    const std::size_t first = resolver_.outputs().size();
    PMUKIT_TRY(resolver_.add_encoded(std::move(events)));
    probes_.push_back({index, first, resolver_.outputs().size() - first});
    return {};
  }

  Result<bool> count() {
    if (probes_.empty()) return true;
    counts_.resize(resolver_.outputs().size());
    PMUKIT_TRY(reruns_.open(PMUKIT_TRY(std::move(resolver_).finish())));
    const bool whole = reruns_.session().layout().counters.empty() || PMUKIT_TRY(reruns_.count());
    if (whole) finish_probes(true);
    return whole;
  }

 private:
  struct Probe {
    std::size_t index = 0;
    std::size_t first_output = 0;
    std::size_t outputs = 0;
  };

  Result<Prepared> prepare() override { return experiment_.prepare(); }

  Result<bool> run(Session& session) override {
    before_.assign(session.snapshot_size(), {});
    after_ = before_;
    live_.clear();
    for (const Output& output : session.resolved().outputs) {
      if (output.failure || !session.layout().outcomes[output.inputs[0].members[0]].tried) continue;
      live_.push_back(&output);
      counts_of(output).emplace();
    }
    session.start();
    if (!PMUKIT_TRY(experiment_.run(*this))) return false;
    session.poll();
    session.load_totals();
    finish_probes(false);
    return true;
  }

  void begin() override { reruns_.session().read(before_.data()); }

  void end() override {
    Session& session = reruns_.session();
    session.read(after_.data());
    for (std::size_t i = 0; i < after_.size(); ++i)
      after_[i] = session.advanced(i, {}, before_[i], after_[i]);
    session.inspect(false);
    session.load(after_);
    for (const Output* output : live_) {
      std::optional<std::vector<std::uint64_t>>& counts = counts_of(*output);
      const Count count = session.count_of(reruns_.overall(), *output);
      if (count.status != Status::exact) counts.reset();
      if (counts) counts->push_back(count.raw);
    }
  }

  std::optional<std::vector<std::uint64_t>>& counts_of(const Output& output) {
    return counts_[reruns_.session().resolved().outputs.index_of(output)];
  }

  ExactCounts outcome_of(const Output& output) {
    const Session& session = reruns_.session();
    ExactCounts item{.failure = session.findings().failure_of(output)};
    if (output.failure) return item;
    const MemberIndex member = output.inputs[0].members[0];
    const plan::Group& group = session.resolved().group_of(member);
    item.counter = group.members[session.resolved().members[member].place.member].counter;
    item.user_only = session.findings().outcomes[member].user_only;
    if (item.failure) return item;
    if (auto& counts = counts_of(output)) {
      item.counts = std::move(*counts);
    } else if (!session.findings().gaps.empty()) {
      item.failure = session.findings().gaps.front().why;
    } else if (group.impossible) {  // An older driver opens it, and then never runs it.
      item.failure = {ErrorKind::unsupported, group.reason};
    } else {
      item.failure = {ErrorKind::conflict, "it never had a counter for a whole run",
                      "the NMI watchdog or another profiler may hold them: see `pmukit doctor`",
                      output.subject.name};
    }
    return item;
  }

  /// Before the `last` run, only those that have all their counts.
  void finish_probes(bool last) {
    const std::span<const Output> all = reruns_.session().resolved().outputs;
    std::erase_if(probes_, [&](const Probe& probe) {
      const std::span<const Output> outputs = all.subspan(probe.first_output, probe.outputs);
      if (!last &&
          !std::ranges::all_of(outputs, [&](const Output& each) { return counts_of(each).has_value(); }))
        return false;
      std::vector<ExactCounts> items;
      for (const Output& output : outputs) items.push_back(outcome_of(output));
      experiment_.finish(probe.index, std::move(items));
      return true;
    });
  }

  Experiment& experiment_;
  Resolver resolver_;
  Reruns reruns_;
  std::vector<Probe> probes_;  // Those that aren't finished.
  std::size_t events_ = 0;
  IndexedVector<OutputIndex, std::optional<std::vector<std::uint64_t>>>
      counts_;  // None unless all are exact.
  std::vector<const Output*> live_;
  Snapshot before_;
  Snapshot after_;
};

}  // namespace

Result<void> count_in_batches(kernel::Kernel& kernel, const Platform& platform, std::size_t probes,
                              Experiment& experiment) {
  for (std::size_t index = 0; index < probes;) {
    Batch batch(kernel, platform, experiment);
    for (; index < probes && !batch.is_full(); ++index) {
      if (Result<Events> events = countable_probe(kernel, platform, experiment, index)) {
        PMUKIT_TRY(batch.add(index, std::move(*events)));
      } else {
        experiment.finish(index, {{.failure = events.error()}});
      }
    }
    if (!PMUKIT_TRY(batch.count())) break;
  }
  return {};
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
