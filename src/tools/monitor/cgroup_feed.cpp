#include "tools/monitor/cgroup_feed.hpp"

#include <algorithm>

#include "events/machine/tasks.hpp"

namespace pmukit::monitor {
namespace {

/// The kernel's memory is taken at the start, so there is a limit even where series have none.
constexpr std::size_t kMostBpfCgroups = 16'384;
/// For a burst of new cgroups, until their names have been looked at.
constexpr std::size_t kSpareSlots = 1024;

/// A number for the CPUs that one socket and one NUMA node have in common.
int pool_of(int cpu, const Machine& machine) {
  constexpr int kMostNodes = 1 << 12;
  const CpuPlace* place = machine.topology() ? machine.topology()->place(cpu) : nullptr;
  return place != nullptr ? place->package * kMostNodes + place->node : cpu;
}

/// The fewest series that a cgroup has.
std::size_t series_of_a_cgroup(const Collection& collection, const CpuList& cpus) {
  const auto series_of = [&](const Export& exported) {
    constexpr std::size_t kMostThreadsOfACore = 8;
    if (exported.per == Per::cpu) return cpus.size();
    return exported.per == Per::core ? std::max<std::size_t>(1, cpus.size() / kMostThreadsOfACore) : 1;
  };
  std::size_t series = 0;
  for (const Export& exported : collection.exports) series += kSeriesEach * series_of(exported);
  return std::max<std::size_t>(series, 1);
}

}  // namespace

CgroupFeed::CgroupFeed(kernel::Kernel& kernel, std::shared_ptr<const Collection> collection,
                       const Config& config)
    : kernel_(&kernel), collection_(std::move(collection)), looked_at_(kernel.now()) {
  const std::string mount = tasks::cgroup_mount(collection_->resolved->platform.machine());
  // finish_selection has refused any that are too deep or too many.
  CgroupGlobs globs = CgroupGlobs::of_patterns(mount, collection_->cgroups).value_or(CgroupGlobs());
  if (config.bpf_counters != BpfCounters::never) {
    const Result<void> opened = open_bpf(globs, config.max_series);
    if (opened) return;
    refusal_ = count::without_bpf(opened.error());
  }
  tree_ = std::make_unique<count::InotifyCgroupTree>(std::move(globs));
}

Result<void> CgroupFeed::open_bpf(const CgroupGlobs& globs, std::size_t max_series) {
  const Machine& machine = collection_->resolved->platform.machine();
  const CpuList cpus = PMUKIT_TRY(online_cpus(*collection_));
  const std::size_t series =
      series_of_a_cgroup(*collection_, cpus.empty() ? machine.online().value_or(CpuList()) : cpus);
  const bool by_cpu = std::ranges::any_of(collection_->exports, [](const Export& exported) {
    return exported.per == Per::cpu || exported.per == Per::core;
  });
  const count::CgroupCounters::Room room{
      .cgroups = std::min(max_series / series, kMostBpfCgroups),
      .spare = kSpareSlots,
      .pool_of = [&](int cpu) { return by_cpu ? cpu : pool_of(cpu, machine); }};
  auto counters =
      PMUKIT_TRY(count::CgroupCounters::open(*kernel_, *collection_->resolved, cpus, globs, room));
  meter_ = PMUKIT_TRY(Meter::of_slots(*kernel_, collection_, *counters));
  counters->enable();
  counters_ = counters.get();
  tree_ = std::move(counters);
  return {};
}

std::vector<count::CgroupChange> CgroupFeed::take_changes() {
  looked_before_ = std::exchange(looked_at_, kernel_->now());
  std::vector<count::CgroupChange> changes = tree_->take_changes();
  if (std::ranges::count(changes, count::CgroupChange::Kind::removed, &count::CgroupChange::kind) != 0)
    refresh();
  return changes;
}

std::uint64_t CgroupFeed::take_lost_notices() {
  const std::uint64_t lost = tree_->lost_notices();
  return lost - std::exchange(lost_notices_, lost);
}

std::string CgroupFeed::folder_of(const count::CgroupChange& change) const {
  return tree_->globs().mount() + change.path;
}

bool CgroupFeed::has_gone(const count::CgroupChange& made) const {
  return tasks::folder_inode(folder_of(made)) != static_cast<std::uint64_t>(made.id);
}

Result<CgroupFeed::Started> CgroupFeed::start(const count::CgroupChange& made, bool is_new) {
  Started started{meter_};
  if (counters_ != nullptr) {
    started.origin.slot = PMUKIT_TRY(counters_->claim(made.id));
  } else {
    started.meter = PMUKIT_TRY(Meter::open(*kernel_, collection_, name_of(made)));
    started.meter->start();
  }
  const std::uint64_t now = kernel_->now();
  started.origin.time = made.counted_since.value_or(now);
  if (made.counted_since) return started;
  // Version 1 keeps no account of CPU time. There, one task is taken to have run since the last look.
  if (is_new)
    started.origin.unseen =
        most_cpu_time(folder_of(made)).value_or(std::chrono::nanoseconds(now - looked_before_));
  // Last, since all of the above may have been about its successor.
  if (has_gone(made)) return fail(ErrorKind::bad_input, "the cgroup has gone");
  return started;
}

void CgroupFeed::release(count::CgroupId cgroup) {
  if (counters_ != nullptr) counters_->release(cgroup);
}

Result<std::shared_ptr<Meter>> CgroupFeed::stand_in() const {
  return meter_ ? meter_ : Meter::open(*kernel_, collection_, {});
}

void CgroupFeed::refresh() {
  if (counters_ != nullptr) counters_->refresh();
}

}  // namespace pmukit::monitor
