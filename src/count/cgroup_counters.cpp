#include "count/cgroup_counters.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <bit>

#include "base/format.hpp"

namespace pmukit::count {
namespace {

/// More CPUs than this would wait for each other's cache lines at every switch.
constexpr std::size_t kMostCpusInALane = 8;
/// Cgroups that don't match, and are on the way to some that do.
constexpr std::size_t kEntriesOnTheWay = 1024;
/// Two notices, of which one has a name of ordinary length.
constexpr std::size_t kNoticeBytesEach = 128;
constexpr std::size_t kMostCellBytes = std::size_t{1} << 30;

bool is_credited(const Event& event) { return event.pmu->kind != PmuKind::uncore; }

bool counts_switches(const kernel::Attr& attr) {
  constexpr std::uint64_t kCgroupSwitches = 11;
  return attr.type == PERF_TYPE_SOFTWARE && attr.exclude_kernel == 0 &&
         (attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr.config == kCgroupSwitches);
}

}  // namespace

Result<std::unique_ptr<CgroupCounters>> CgroupCounters::open(kernel::Kernel& kernel, const Resolved& resolved,
                                                             const CpuList& cpus, CgroupGlobs globs,
                                                             const Room& room, const OpenOptions& options) {
  struct statfs system {};
  if (&kernel != &kernel::live() || statfs(globs.mount().c_str(), &system) != 0 ||
      (system.f_type != CGROUP2_SUPER_MAGIC && system.f_type != CGROUP_SUPER_MAGIC)) {
    return fail(ErrorKind::unsupported, format("no cgroups are mounted at {}", globs.mount()));
  }
  std::unique_ptr<PerfBackend> cpu_wide =
      PMUKIT_TRY(PerfBackend::open(kernel, resolved, {.cpus = cpus}, options));
  auto counters = std::make_unique<CgroupCounters>(std::move(globs), resolved, std::move(cpu_wide));
  PMUKIT_TRY(counters->number_counters());
  counters->form_lanes(room);
  PMUKIT_TRY(counters->load(room));

  const std::optional<int> hierarchy = counters->program_.flush(counters->cpus_.front());
  if (!hierarchy)
    return fail(ErrorKind::unsupported, "the kernel can't run a BPF program on a chosen CPU",
                "it takes Linux 5.10");
  if (*hierarchy < 0 || (*hierarchy == 0) != (system.f_type == CGROUP2_SUPER_MAGIC)) {
    return fail(ErrorKind::unsupported,
                format("the cgroups at {} lack the perf_event controller", counters->globs().mount()));
  }
  return counters;
}

Result<void> CgroupCounters::number_counters() {
  const Layout& layout = cpu_wide_->layout();
  IndexedVector<MemberIndex, std::optional<std::uint32_t>> numbers(layout.outcomes.size());
  totals_.resize(layout.readings);
  for (const Counter& counter : layout.counters) {
    Source& source = sources_.emplace_back(Source{.cpu_wide = static_cast<std::uint32_t>(sources_.size())});
    const Event& event = resolved_.event_of(counter.member);
    if (!is_credited(event)) continue;
    if (counter.is_level)
      return fail(ErrorKind::unsupported, format("{} is a level, which can't be shared out", event.label));
    std::optional<std::uint32_t>& number = numbers[counter.member];
    if (!number) number = counters_++;
    source.cgroup = 0;
    source.counter = *number;
  }
  if (counters_ > kBpfMostCounters) {
    return fail(ErrorKind::limit,
                format("that takes {} counters a CPU, and the limit is {}", counters_, +kBpfMostCounters),
                "count fewer events");
  }
  if (counters_ != 0) return {};
  for (const Outcome& outcome : layout.outcomes) {
    if (outcome.failure) return fail(*outcome.failure);
  }
  return fail(ErrorKind::unsupported, "none of the events is counted for cgroups");
}

void CgroupCounters::form_lanes(const Room& room) {
  const Layout& layout = cpu_wide_->layout();
  std::map<int, std::vector<Source*>> of_cpu;
  for (Source& source : sources_) {
    if (source.cgroup == 0)
      of_cpu[layout.targets[layout.counters[source.cpu_wide].target].cpu].push_back(&source);
  }
  // On a hybrid CPU, each type's share is reckoned by its CPUs.
  const bool pools = room.pool_of && resolved_.core_types.empty() && layout.splits == 0;
  std::map<std::pair<int, std::vector<std::uint32_t>>, std::vector<int>> open_lanes;
  for (const auto& [cpu, own] : of_cpu) {
    cpus_.push_back(cpu);
    std::vector<std::uint32_t> counters;
    for (const Source* source : own) counters.push_back(source->counter);
    std::vector<int>& lane = open_lanes[{pools ? room.pool_of(cpu) : cpu, std::move(counters)}];
    if (lane.size() == kMostCpusInALane) lane.clear();
    lane.push_back(cpu);
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (lane.size() == 1) own[i]->lane = lanes_;
      *own[i] = *of_cpu[lane.front()][i];
    }
    if (lane.size() == 1) ++lanes_;
  }
}

Result<void> CgroupCounters::load(const Room& room) {
  const std::size_t most_slots = kMostCellBytes / (std::size_t{lanes_} * counters_ * sizeof(BpfCell));
  if (room.cgroups + room.spare >= most_slots) {
    return fail(ErrorKind::limit, format("counts for {} cgroups would take more than 1 GB", room.cgroups),
                "allow fewer cgroups, or count fewer events");
  }
  capacity_ = room.cgroups + room.spare;
  program_ = PMUKIT_TRY(bpf::CgroupProgram::load(
      {.cpus = static_cast<__u32>(cpus_.back() + 1),
       .counters = counters_,
       .lanes = lanes_,
       .slots = static_cast<__u32>(capacity_ + 1),
       .entries = static_cast<__u32>(2 * capacity_ + kEntriesOnTheWay),
       .notice_bytes = static_cast<__u32>(std::bit_ceil(2 * room.spare * kNoticeBytesEach))}));

  const Layout& layout = cpu_wide_->layout();
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    if (sources_[i].cgroup < 0) continue;
    const Counter& counter = layout.counters[i];
    const int cpu = layout.targets[counter.target].cpu;
    PMUKIT_TRY(program_.set_lane(cpu, sources_[i].lane));
    PMUKIT_TRY(program_.set_counter(cpu, sources_[i].counter, cpu_wide_->handles()[i].fd(),
                                    counts_switches(layout.outcomes[counter.member].attr)));
  }
  return program_.attach();
}

std::vector<CgroupCounters::Source> CgroupCounters::lay_out(const Target& target, Layout& layout) const {
  const Layout& whole = cpu_wide_->layout();
  layout = {.outcomes = whole.outcomes, .notes = whole.notes, .splits = whole.splits};
  for (Outcome& outcome : layout.outcomes) {
    outcome.system_wide =
        outcome.tried && !is_credited(resolved_.event_of(layout.outcomes.index_of(outcome)));
  }

  std::vector<Source> sources;
  const auto add_target = [&](const CounterTarget& at, TargetIndex of_cpu,
                              std::span<const CounterGroup> groups) {
    const bool own = at.cgroup < 0 || target.cgroups[static_cast<std::size_t>(at.cgroup)].empty();
    const auto is_here = [&](MemberIndex member) {
      const Event& event = resolved_.event_of(member);
      return is_credited(event) == (at.cgroup >= 0) && belongs_in(target, event, at.cgroup);
    };
    const TargetIndex index = layout.targets.next_index();
    const std::size_t before = layout.counters.size() + layout.refused.size();
    for (const CounterGroup& group : groups) {
      if (sources_[group.first].cpu_wide != group.first && !own) return;  // Its lane's first CPU has it.
      const auto first = static_cast<std::uint32_t>(layout.counters.size());
      for (std::uint32_t i = group.first; i < group.first + group.size; ++i) {
        if (!is_here(whole.counters[i].member)) continue;
        layout.counters.push_back({whole.counters[i].member, index, whole.counters[i].is_level});
        sources.push_back(own ? Source{.cpu_wide = i} : sources_[i]);
        if (!own) sources.back().cgroup = at.cgroup;
      }
      const auto size = static_cast<std::uint32_t>(layout.counters.size() - first);
      if (size != 0) layout.groups.push_back({first, size, index, at.cpu, own});
    }
    for (const Counter& counter : whole.refused) {
      if (counter.target == of_cpu && is_here(counter.member))
        layout.refused.push_back({counter.member, index});
    }
    if (layout.counters.size() + layout.refused.size() != before) layout.targets.push_back(at);
  };
  for (const CounterTarget& at : whole.targets) {
    const std::span groups(std::ranges::lower_bound(whole.groups, at.cpu, {}, &CounterGroup::cpu),
                           std::ranges::upper_bound(whole.groups, at.cpu, {}, &CounterGroup::cpu));
    for (int cgroup = -1; cgroup < std::ssize(target.cgroups); ++cgroup)
      add_target({.cpu = at.cpu, .cgroup = cgroup}, whole.targets.index_of(at), groups);
  }
  layout.readings = sources.size();
  return sources;
}

void CgroupCounters::disable() {
  flush();  // The program can't read a pinned counter that is stopped.
  cpu_wide_->disable();
}

void CgroupCounters::flush() {
  for (const int cpu : cpus_) program_.flush(cpu);
  for (const bpf::Slot slot : retired_) program_.free_slot(slot);
  retired_.clear();
}

void CgroupCounters::refresh() {
  flush();
  cpu_wide_->poll(totals_);
  for (std::size_t i = 0; i < totals_.size(); ++i) {
    if (totals_[i].lost) totals_[sources_[i].cpu_wide].lost = true;
  }
}

bpf::Slot CgroupCounters::take_slot() {
  const bpf::Slot slot = program_.take_slot();
  if (slot != bpf::Slot::none || retired_.empty()) return slot;
  flush();
  return program_.take_slot();
}

Result<bpf::Slot> CgroupCounters::claim(CgroupId cgroup) {
  if (const auto found = slots_.find(cgroup); found != slots_.end()) return found->second;
  const auto known = known_.find(cgroup);
  const bpf::Slot slot = known != known_.end() ? take_slot() : bpf::Slot::none;
  if (slot == bpf::Slot::none)
    return fail(ErrorKind::limit, format("the BPF program's room for {} cgroups is full", capacity_));
  program_.change_entry(static_cast<std::uint64_t>(cgroup), known->second.levels, slot);
  flush();
  return slots_[cgroup] = slot;
}

void CgroupCounters::release(CgroupId cgroup) {
  const auto held = slots_.extract(cgroup);
  if (!held) return;
  if (const auto known = known_.find(cgroup); known != known_.end())
    program_.change_entry(static_cast<std::uint64_t>(cgroup), known->second.levels, bpf::Slot::none);
  retired_.push_back(held.mapped());
}

CgroupTree::Watch CgroupCounters::watch(const std::string& path, const Folder& folder) {
  using Added = bpf::CgroupProgram::Added;
  if (known_.contains(folder.id)) return Watch::begun;
  const bool wants_slot = (folder.levels & 1) != 0 && find(path) == nullptr;
  const bpf::Slot slot = wants_slot ? take_slot() : bpf::Slot::none;
  const auto id = static_cast<std::uint64_t>(folder.id);
  Added added = program_.add_entry(id, folder.levels, slot);
  // One that was removed meanwhile gets no notice, and would keep its entry for ever.
  if (added == Added::yes && id_at(path) != folder.id) {
    program_.remove_entry(id);
    added = Added::full;
  }
  if (added != Added::yes) {
    if (slot != bpf::Slot::none) retired_.push_back(slot);
    return added == Added::full ? Watch::impossible : Watch::notice_follows;
  }
  known_[folder.id] = {path, folder.levels};
  if (slot != bpf::Slot::none) slots_[folder.id] = slot;
  return Watch::begun;
}

void CgroupCounters::forget(const std::string& /*path*/, const Folder& folder) {
  program_.remove_entry(static_cast<std::uint64_t>(folder.id));  // It has only been renamed, perhaps.
  known_.erase(folder.id);
}

void CgroupCounters::take_made(const BpfNotice& notice) {
  const auto parent = known_.find(CgroupId{notice.parent});
  const std::string path = parent != known_.end() ? format("{}/{}", parent->second.path, notice.name) : "";
  const Folder folder{CgroupId{notice.id}, path.empty() ? 0 : globs().levels(path)};
  auto slot = bpf::Slot{notice.slot};
  if ((folder.levels & 1) == 0 && slot != bpf::Slot::none) retired_.push_back(std::exchange(slot, {}));
  if (folder.levels == 0) return program_.remove_entry(notice.id);

  program_.change_entry(notice.id, folder.levels, slot);
  remove(path);  // If that notice was lost.
  known_[folder.id] = {path, folder.levels};
  if (slot != bpf::Slot::none) slots_[folder.id] = slot;
  add(path, folder, slot != bpf::Slot::none ? std::optional(notice.time) : std::nullopt);
}

bool CgroupCounters::read_notices() {
  const std::uint64_t stale = program_.stale();
  while (const std::optional<BpfNotice> notice = program_.take_notice()) {
    if (notice->kind == kBpfMade) {
      take_made(*notice);
    } else if (const auto known = known_.find(CgroupId{notice->id}); known != known_.end()) {
      remove(std::string(known->second.path));
    }
  }
  // Cgroups that aren't wanted must not use up the spare slots between two reads.
  if (!retired_.empty()) flush();
  return std::exchange(stale_, stale) == stale;
}

}  // namespace pmukit::count
