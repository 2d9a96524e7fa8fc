#include "count/bpf_backend.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "count/cgroup_watch.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit::count {
namespace {

constexpr std::size_t kSpareSlotsOfATarget = 128;

/// Opening and closing this many descriptors takes as long as loading the program.
constexpr std::size_t kDescriptorsWorthBpf = 2000;

bool is_named(const std::string& cgroup) { return !cgroup.empty(); }

bool is_bpf_better(const Resolved& resolved, const Target& target, const OpenOptions& options) {
  // Events that are paired with cgroups would all be on the PMU at once, though they needn't be.
  if (target.cgroup_per_event) return false;
  const Machine& machine = resolved.platform.machine();
  const std::size_t cpus =
      target.cpus.empty() ? machine.online().value_or(CpuList()).size() : target.cpus.size();
  const std::size_t descriptors = target.cgroups.size() * resolved.members.size() * cpus;
  if (options.lasting || descriptors >= kDescriptorsWorthBpf || !check_descriptors(descriptors)) return true;

  // With descriptors, a task takes hardware counters for each counted cgroup that it is in.
  const auto is_hardware = [](const Event& event) { return event.pmu->kind == PmuKind::core; };
  if (target.cgroups.size() < 2 || std::ranges::none_of(resolved.plan.events, is_hardware)) return false;
  const std::string mount = tasks::cgroup_mount(machine);
  std::vector<std::string> folders;
  for (const std::string& name : target.cgroups)
    folders.push_back(cgroup_path(mount, name).value_or("") + "/");
  std::ranges::sort(folders);
  return std::ranges::adjacent_find(folders, [](const std::string& outer, const std::string& inner) {
           return inner.starts_with(outer);
         }) != folders.end();
}

}  // namespace

Result<std::unique_ptr<BpfBackend>> BpfBackend::open(kernel::Kernel& kernel, const Resolved& resolved,
                                                     const Target& target, const OpenOptions& options) {
  const Machine& machine = resolved.platform.machine();
  const std::string mount = tasks::cgroup_mount(machine);
  auto backend = std::make_unique<BpfBackend>();
  std::vector<std::string> paths;
  for (const std::string& name : target.cgroups) {
    backend->cgroups_.push_back({name});
    if (!is_named(name)) continue;
    const std::optional<std::string> path = cgroup_path(mount, name);
    if (!path || !is_folder(mount + *path)) {
      PMUKIT_TRY(tasks::open_cgroup(machine, name));
      return fail(ErrorKind::unsupported, format("the cgroup '{}' is outside {}", name, mount));
    }
    backend->by_path_.emplace(paths.emplace_back(*path), static_cast<int>(backend->cgroups_.size() - 1));
  }
  backend->counters_ =
      PMUKIT_TRY(CgroupCounters::open(kernel, resolved, target.cpus, CgroupGlobs::of_paths(mount, paths),
                                      {paths.size(), kSpareSlotsOfATarget}, options));
  backend->sources_ = backend->counters_->lay_out(target, backend->layout_);
  backend->carried_.resize(backend->sources_.size());
  backend->follow();
  backend->gaps_.clear();
  for (const Cgroup& cgroup : backend->cgroups_) {
    if (is_named(cgroup.name) && cgroup.slot == bpf::Slot::none)
      return fail(ErrorKind::limit, format("the cgroup '{}' has gone, or lies too deep", cgroup.name));
  }
  return backend;
}

void BpfBackend::take_change(const CgroupChange& change, int index) {
  Cgroup& cgroup = cgroups_[static_cast<std::size_t>(index)];
  if (change.kind == CgroupChange::Kind::made) {
    const Result<bpf::Slot> slot = counters_->claim(change.id);
    cgroup.exists = true;
    cgroup.slot = slot.value_or(bpf::Slot::none);
    if (!slot || !change.counted_since) gaps_.emplace(index, CgroupWatch::remade(cgroup.name));
    return;
  }
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    if (sources_[i].cgroup == index)
      carried_[i] = advanced(carried_[i], {}, counters_->reading(sources_[i], cgroup.slot), false);
  }
  cgroup = {.name = std::move(cgroup.name), .ever_removed = true};
}

void BpfBackend::follow() {
  const std::vector<CgroupChange> changes = counters_->take_changes();
  if (!changes.empty()) counters_->refresh();
  for (const CgroupChange& change : changes) {
    const auto [first, last] = by_path_.equal_range(change.path);
    for (auto named = first; named != last; ++named) take_change(change, named->second);
    if (change.kind == CgroupChange::Kind::removed) counters_->release(change.id);
  }
  if (std::exchange(lost_notices_, counters_->lost_notices()) == counters_->lost_notices()) return;
  for (const Cgroup& cgroup : cgroups_) {
    if (!cgroup.ever_removed) continue;
    gaps_.emplace(
        static_cast<int>(&cgroup - cgroups_.data()),
        Error{ErrorKind::limit,
              format("cgroups were made too fast to follow, and '{}' may be one of them", cgroup.name),
              "count its parent"});
  }
}

void BpfBackend::read(std::span<Reading> totals) {
  follow();
  counters_->refresh();
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    const int cgroup = sources_[i].cgroup;
    const Cgroup* own = cgroup < 0 ? nullptr : &cgroups_[static_cast<std::size_t>(cgroup)];
    const bpf::Slot slot = own != nullptr ? own->slot : bpf::Slot::none;
    totals[i] = advanced(carried_[i], {}, counters_->reading(sources_[i], slot), false);
    if (own != nullptr && own->exists && slot == bpf::Slot::none) totals[i].lost = true;
  }
}

std::vector<std::pair<int, Error>> BpfBackend::take_cgroup_gaps() {
  counters_->retry();
  follow();
  const std::map<int, Error> gaps = std::exchange(gaps_, {});
  return {gaps.begin(), gaps.end()};
}

void BpfSlotBackend::read(std::span<Reading> totals) {
  for (std::size_t i = 0; i < sources_.size(); ++i) totals[i] = counters_.reading(sources_[i], slot_);
}

Error without_bpf(const Error& why) {
  return {why.kind, "cgroups can't be counted with BPF: " + why.cause, why.remedy, why.place};
}

Result<std::unique_ptr<Backend>> open_backend(kernel::Kernel& kernel, const Resolved& resolved,
                                              const Target& target, const OpenOptions& options) {
  const bool required = resolved.bpf_counters == BpfCounters::always;
  std::optional<Error> refusal;
  if (resolved.bpf_counters != BpfCounters::never && std::ranges::any_of(target.cgroups, is_named) &&
      !target.follows_tasks() && (required || is_bpf_better(resolved, target, options))) {
    Result<std::unique_ptr<BpfBackend>> backend = BpfBackend::open(kernel, resolved, target, options);
    if (backend) return std::move(*backend);
    if (backend.error().kind == ErrorKind::bad_input || backend.error().kind == ErrorKind::usage)
      return fail(backend.error());
    refusal = without_bpf(backend.error());
    if (required) return fail(*refusal);
  }
  Result<std::unique_ptr<PerfBackend>> backend = PerfBackend::open(kernel, resolved, target, options);
  if (backend) return std::move(*backend);
  if (refusal && backend.error().kind == ErrorKind::limit)
    backend.error().remedy += ". Also, " + refusal->message();
  return fail(backend.error());
}

}  // namespace pmukit::count
