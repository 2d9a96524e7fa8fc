#include "tools/monitor/meter.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace pmukit::monitor {
namespace {

Aggregation aggregation_of(Per per, const Machine& machine) {
  // Without a topology, as in a sparse sysroot, a series has no socket label and covers every socket.
  if (!machine.topology() && per == Per::socket) return Aggregation::all;
  if (!machine.topology() && per == Per::box) return Aggregation::cpu;
  switch (per) {
    case Per::machine:
      return Aggregation::all;
    case Per::node:
      return Aggregation::node;
    case Per::core:
      return Aggregation::core;
    case Per::cpu:
      return Aggregation::cpu;
    case Per::socket:
    case Per::box:
      break;
  }
  return Aggregation::socket;
}

}  // namespace

Result<CpuList> online_cpus(const Collection& collection) {
  const CpuList online = PMUKIT_TRY(Result<CpuList>(collection.resolved->platform.machine().online()));
  CpuList cpus = collection.cpus;
  std::erase_if(cpus, [&](int cpu) { return !has_cpu(online, cpu); });
  if (collection.cpus.empty() || !cpus.empty()) return cpus;
  return fail(ErrorKind::unsupported,
              format("none of the CPUs {} is online", format_cpu_list(collection.cpus)));
}

Result<std::shared_ptr<Meter>> Meter::open(kernel::Kernel& kernel,
                                           std::shared_ptr<const Collection> collection,
                                           const std::string& cgroup) {
  Target target{.cpus = PMUKIT_TRY(online_cpus(*collection))};
  if (!cgroup.empty()) target.cgroups = {cgroup};
  auto meter = std::make_shared<Meter>(kernel, std::move(collection));
  PMUKIT_TRY(meter->session_.open(target));
  PMUKIT_TRY(meter->add_feeds());
  return meter;
}

Result<std::shared_ptr<Meter>> Meter::of_slots(kernel::Kernel& kernel,
                                               std::shared_ptr<const Collection> collection,
                                               const count::CgroupCounters& counters) {
  auto meter = std::make_shared<Meter>(kernel, std::move(collection));
  auto backend = std::make_unique<count::BpfSlotBackend>(counters);
  meter->slots_ = backend.get();
  meter->session_.use(std::move(backend), {.cgroups = {"/"}});
  PMUKIT_TRY(meter->add_feeds());
  return meter;
}

Result<void> Meter::add_feeds() {
  const Machine& machine = session_.resolved().platform.machine();
  std::map<Aggregation, View> views;
  for (const Export& exported : collection_->exports) {
    std::vector<count::OutputIndex>& outputs = views[aggregation_of(exported.per, machine)].outputs;
    outputs.insert(outputs.end(), exported.outputs.begin(), exported.outputs.end());
  }
  for (auto& [aggregation, view] : views)
    view.index = PMUKIT_TRY(session_.add_view(aggregation, view.outputs));
  results_.resize(views.size());
  change_.resize(session_.snapshot_size());

  const std::vector<count::Counter>& counters = session_.layout().counters;
  ReadingsOfMembers readings(session_.resolved().members.size());
  for (std::uint32_t i = 0; i < counters.size(); ++i) readings[counters[i].member].push_back(i);
  for (const Export& exported : collection_->exports)
    add_feeds(exported, views[aggregation_of(exported.per, machine)], readings);
  return {};
}

void Meter::add_feeds(const Export& exported, View& view, const ReadingsOfMembers& readings) {
  const count::Resolved& resolved = session_.resolved();
  const Result<Topology>& topology = resolved.platform.machine().topology();
  const std::span<const count::Aggregator::Row* const> rows = session_.rows(view.index);
  // On a hybrid CPU, a count also depends on which types of core had the time.
  const bool is_sum = exported.kind == Kind::event && exported.total && resolved.core_types.empty();
  const std::size_t first = feeds_.size();
  std::optional<Error> failure;
  for (const count::OutputIndex index : exported.outputs) {
    const count::Output& output = resolved.outputs[index];
    if (!failure) failure = session_.findings().failure_of(output);
    const std::size_t column = view.next_column++;
    for (std::size_t row = 0; row < rows.size() && !output.failure; ++row) {
      // A sum that lacks a box or a CPU would look like a lower rate.
      const auto is_whole = [&](const count::Input& input) {
        count::Sum sum;
        for (const count::MemberIndex member : input.members) sum += rows[row]->totals.sums[member];
        return !sum.empty() && sum.unsupported() == 0;
      };
      if (!std::ranges::all_of(output.inputs, is_whole)) continue;
      Feed& feed = feeds_.emplace_back(Feed{&exported, rows[row]->aggregate,
                                            output.inputs.empty() ? nullptr : output.inputs[0].box,
                                            view.index, row * view.outputs.size() + column});
      if (const CpuPlace* place = topology ? topology->place(feed.where.cpu) : nullptr)
        feed.where.socket = place->package;
      if (is_sum) feed.readings = addends(output.inputs[0], view.index, rows[row]->totals, readings);
    }
  }
  if (!failure && feeds_.size() == first)
    failure = Error{ErrorKind::unsupported, "none of the chosen CPUs can count it"};
  if (failure) problems_.push_back(Problem::of(exported, *failure));
}

std::vector<std::uint32_t> Meter::addends(const count::Input& input, count::ViewIndex view,
                                          const count::Totals& aggregate,
                                          const ReadingsOfMembers& readings) const {
  const auto is_here = [&](std::uint32_t reading) {
    return &session_.totals(view, session_.layout().counters[reading].target) == &aggregate;
  };
  std::vector<std::uint32_t> found;
  for (const count::MemberIndex member : input.members)
    std::ranges::copy_if(readings[member], std::back_inserter(found), is_here);
  return found;
}

Meter::Interval Meter::measure(const count::Snapshot& earlier, bpf::Slot slot) {
  if (slots_ != nullptr) slots_->select(slot);
  latest_ = earlier;
  session_.poll(latest_);
  session_.subtract(earlier, latest_, change_);
  is_loaded_ = false;

  const std::span<const count::Reading> change = session_.adjusted(change_);
  Interval interval;
  std::optional<count::TargetIndex> target;
  for (const count::CounterGroup& group : session_.layout().groups) {
    const count::Reading& leader = change[group.first];
    interval.lost = interval.lost || leader.lost;
    interval.waiting = interval.waiting || (leader.running == 0 && leader.enabled != 0);
    if (std::exchange(target, group.target) != group.target)
      interval.cpu_time += std::chrono::nanoseconds(leader.enabled);
  }
  is_exact_ = std::ranges::all_of(change.first(session_.layout().counters.size()), [](const auto& reading) {
    return reading.running == reading.enabled && !reading.lost;
  });
  return interval;
}

Meter::Part Meter::part_of(const Feed& feed) {
  if (is_exact_ && !feed.readings.empty()) {
    std::uint64_t sum = 0;
    for (const std::uint32_t reading : feed.readings) sum += change_[reading].value;
    return {static_cast<double>(sum) * feed.exported->scale, sum};
  }
  if (!std::exchange(is_loaded_, true)) {
    session_.load(change_);
    std::ranges::fill(results_, nullptr);
  }
  const Results*& results = results_[feed.view];
  if (results == nullptr) results = &session_.results(feed.view);
  const Value& value = results->values[feed.value];
  return {value.value, value.count.value_or(0), value.coverage};
}

}  // namespace pmukit::monitor
