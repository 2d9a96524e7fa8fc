#include "count/aggregator.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "events/machine/tasks.hpp"

namespace pmukit::count {

Totals& Totals::operator+=(const Totals& other) {
  std::ranges::transform(sums, other.sums, sums.begin(),
                         [](Sum sum, const Sum& more) { return sum += more; });
  std::ranges::transform(task_time, other.task_time, task_time.begin(), std::plus());
  cpus = std::max(cpus, other.cpus);
  return *this;
}

Result<Aggregator> Aggregator::make(const Resolved& resolved, Aggregation aggregation) {
  Aggregator aggregator(resolved, aggregation);
  if (aggregation == Aggregation::all || aggregation == Aggregation::cpu ||
      aggregation == Aggregation::thread)
    return aggregator;
  const Result<Topology>& topology = resolved.platform.machine().topology();
  if (!topology) return fail(topology.error());
  aggregator.topology_ = &*topology;
  return aggregator;
}

Aggregate Aggregator::aggregate_of(const CounterTarget& target) const {
  const CpuPlace* found = topology_ != nullptr ? topology_->place(target.cpu) : nullptr;
  const CpuPlace place = found != nullptr ? *found : CpuPlace{};
  switch (aggregation_) {
    case Aggregation::cpu:
      return {.cpu = target.cpu};
    case Aggregation::core:
      return {.socket = place.package, .die = place.die, .core = place.core};
    case Aggregation::cluster:
      return {.socket = place.package, .die = place.die, .cluster = place.cluster};
    case Aggregation::cache:
      return {.socket = place.package, .die = place.die, .cache = place.cache};
    case Aggregation::die:
      return {.socket = place.package, .die = place.die};
    case Aggregation::socket:
      return {.socket = place.package};
    case Aggregation::node:
      return {.node = place.node};
    case Aggregation::thread:
      return {.thread = target.thread};
    case Aggregation::all:
      break;
  }
  return {};
}

Aggregator::Row& Aggregator::row_of(const CounterTarget& at, const Target& target) {
  Aggregate where = aggregate_of(at);
  const Key key = {at.cgroup,     where.node, where.socket, where.die,   where.cache,
                   where.cluster, where.core, where.cpu,    where.thread};
  if (const auto known = rows_.find(key); known != rows_.end()) return known->second;
  if (where.thread >= 0) where.comm = tasks::name_of(where.thread);
  if (at.cgroup >= 0) where.cgroup = target.cgroups[static_cast<std::size_t>(at.cgroup)];
  Row& row = rows_.emplace(key, Row{std::move(where), Totals(*resolved_)}).first->second;
  row.totals.cgroup = at.cgroup;
  row.totals.one_cpu = aggregation_ == Aggregation::cpu;
  return row;
}

void Aggregator::follow(const Layout& layout, const Target& target) {
  of_target_.clear();
  std::map<Row*, std::set<int>> cpus;
  for (const CounterTarget& at : layout.targets) {
    Row& row = row_of(at, target);
    of_target_.push_back(&row.totals);
    if (at.cpu >= 0) cpus[&row].insert(at.cpu);
  }
  for (const auto& [row, own] : cpus)
    row->aggregate.cpus = row->totals.cpus =
        std::max(row->totals.cpus, static_cast<std::uint32_t>(own.size()));
  if (rows_.empty()) rows_.emplace(Key{}, Row{{}, Totals(*resolved_)});

  ordered_.clear();
  for (const auto& [key, row] : rows_) ordered_.push_back(&row);
  tried_.clear();
  for (const Outcome& outcome : layout.outcomes) {
    if (outcome.tried) tried_.push_back(layout.outcomes.index_of(outcome));
  }
}

void Aggregator::clear() {
  rows_.clear();
  ordered_.clear();
}

void Aggregator::rename_thread(int thread, const std::string& name) {
  for (auto& [key, row] : rows_) {
    if (row.aggregate.thread == thread) row.aggregate.comm = name;
  }
}

void Aggregator::update(const Layout& layout, std::span<const Reading> change, std::span<const Reading> raw,
                        const NoiseMeter* noise) {
  const bool hybrid = !resolved_->core_types.empty();
  for (auto& [key, row] : rows_) {
    for (const MemberIndex member : tried_) {
      row.totals.sums[member] = {};
      if (hybrid) row.totals.task_time[member] = 0;
    }
  }
  for (std::size_t i = 0; i < layout.counters.size(); ++i) {
    const Counter& counter = layout.counters[i];
    Totals& totals = *of_target_[counter.target];
    totals.sums[counter.member].add(change[i], noise != nullptr ? noise->of(i) : std::nullopt);
    if (hybrid && layout.targets[counter.target].cpu < 0) totals.task_time[counter.member] += raw[i].enabled;
  }
  for (const Counter& counter : layout.refused)
    of_target_[counter.target]->sums[counter.member].add_unsupported();
}

}  // namespace pmukit::count
