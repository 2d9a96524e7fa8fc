#include "count/trial.hpp"

#include <algorithm>
#include <vector>

#include "os/kernel/affinity.hpp"
#include "os/kernel/attr.hpp"

namespace pmukit::count {
namespace {

/// Long enough for the kernel to rotate someone else's events out, even at 100 ticks a second.
constexpr std::uint64_t kPatienceNanoseconds = 12'000'000;

/// Whether the group gets counters. A clock that doesn't move proves nothing, and passes.
bool gets_counters(const kernel::Handle& leader) {
  leader.disable();
  leader.enable();
  struct Times {
    std::uint64_t enabled, running;
  };
  const auto read_times = [&]() -> std::optional<Times> {
    std::array<std::uint64_t, 3> words{};
    if (leader.read(words) <= 0) return std::nullopt;
    return Times{words[1], words[2]};
  };
  const std::optional<Times> first = read_times();
  if (!first) return false;
  while (const std::optional<Times> now = read_times()) {
    if (now->running != first->running || now->enabled == first->enabled) return true;
    if (now->enabled - first->enabled > kPatienceNanoseconds) break;
  }
  return false;
}

}  // namespace

Fit try_group(kernel::Kernel& kernel, std::span<const Event* const> events,
              std::span<const Event* const> pinned, int cpu) {
  const Fit all{events.size()};
  // A task's events run only while it is on their own core type.
  kernel::CpuVisit visit;
  const CpuList& own = events.front()->pmu->cpus;
  const bool elsewhere = cpu < 0 && !own.empty() && !has_cpu(own, sched_getcpu());
  if (elsewhere && std::none_of(own.begin(), own.end(), [&](int to) { return visit.go_to(to); })) return all;

  const kernel::Target target = cpu < 0 ? kernel::Target{} : kernel::Target::on_cpu(cpu);
  const auto open = [&](const Event& event, const kernel::Handle* leader) {
    kernel::Attr attr = kernel::attr_of(event);
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    return kernel::open_degrading(kernel, event, attr, target, leader);
  };
  std::vector<kernel::Handle> held;
  for (const Event* event : pinned) {
    if (auto opened = open(*event, nullptr)) held.push_back(std::move(opened->handle));
  }
  Fit fit = all;
  std::vector<kernel::Handle> handles;
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < fit.events; ++i) {
    if (events[i]->pmu->kind == PmuKind::software) continue;
    if (auto opened = open(*events[i], handles.empty() ? nullptr : &handles.front())) {
      handles.push_back(std::move(opened->handle));
      positions.push_back(i);
    } else if (!handles.empty() && open(*events[i], nullptr)) {
      fit.events = i;
    }
  }
  const Fit accepted = fit;
  while (!handles.empty() && !gets_counters(handles.front())) {
    // Splitting is no cure where even one event can't run.
    if (handles.size() == 1) return accepted;
    fit = {positions[handles.size() - 1], true};
    handles.pop_back();
  }
  return fit;
}

}  // namespace pmukit::count
