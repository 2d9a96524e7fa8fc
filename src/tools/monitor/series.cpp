#include "tools/monitor/series.hpp"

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

Result<Target> target_of(const Machine& machine, const Collection& collection, const std::string& cgroup) {
  Target target{.cpus = collection.cpus};
  if (!cgroup.empty()) target.cgroups = {cgroup};
  const CpuList online = PMUKIT_TRY(Result<CpuList>(machine.online()));
  std::erase_if(target.cpus, [&](int cpu) { return !has_cpu(online, cpu); });
  if (collection.cpus.empty() || !target.cpus.empty()) return target;
  return fail(ErrorKind::unsupported,
              format("none of the CPUs {} is online", format_cpu_list(collection.cpus)));
}

void advance(Series& series, const Value& value) {
  const bool total = series.exported->total;
  series.known = value.value.has_value();
  if (series.exported->kind == Kind::event) {
    series.count = (total ? series.count : 0) + value.count.value_or(0);
  } else if (value.value) {
    series.value = total ? series.value + std::max(0.0, *value.value) : *value.value;
  }
}

}  // namespace

Result<SeriesSet> SeriesSet::open(kernel::Kernel& kernel, const Collection& collection,
                                  const std::string& cgroup, const Admit& admit) {
  const Machine& machine = collection.resolved->platform.machine();
  SeriesSet set({kernel, collection.resolved}, cgroup);
  PMUKIT_TRY(set.session_.open(PMUKIT_TRY(target_of(machine, collection, cgroup))));
  for (const Export& exported : collection.exports) {
    std::vector<count::OutputIndex>& outputs = set.views_[aggregation_of(exported.per, machine)].outputs;
    outputs.insert(outputs.end(), exported.outputs.begin(), exported.outputs.end());
  }
  for (auto& [aggregation, view] : set.views_)
    view.index = PMUKIT_TRY(set.session_.add_view(aggregation, view.outputs));
  for (const Export& exported : collection.exports)
    set.add_series(exported, set.views_[aggregation_of(exported.per, machine)], admit);
  set.session_.start();
  return set;
}

void SeriesSet::add_series(const Export& exported, View& view, const Admit& admit) {
  const count::Resolved& resolved = session_.resolved();
  const Result<Topology>& topology = resolved.platform.machine().topology();
  const std::span<const count::Aggregator::Row* const> rows = session_.rows(view.index);
  const std::size_t first = series_.size();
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
      Series& series = series_.emplace_back(
          Series{&exported, rows[row]->aggregate, output.inputs.empty() ? nullptr : output.inputs[0].box});
      series.known = exported.total;
      if (const CpuPlace* place = topology ? topology->place(series.where.cpu) : nullptr)
        series.where.socket = place->package;
      feeds_.push_back({&view, row * view.outputs.size() + column});
    }
  }
  if (!failure && series_.size() == first)
    failure = Error{ErrorKind::unsupported, "none of the chosen CPUs can count it"};
  if (failure) problems_.push_back(Problem::of(exported, *failure));
  if (admit(exported, series_.size() - first)) return;
  series_.resize(first);
  feeds_.resize(first);
}

bool SeriesSet::read(double share, bool may_wait) {
  session_.poll();
  const std::span<const count::Reading> change = session_.peek_interval();
  bool waiting = false;
  lost_ = false;
  for (const count::CounterGroup& group : session_.layout().groups) {
    const count::Reading& reading = change[group.first];
    lost_ = lost_ || reading.lost;
    waiting = waiting || (reading.running == 0 && reading.enabled != 0);
  }
  if (waiting && may_wait) return false;

  session_.load_interval();
  for (auto& [aggregation, view] : views_) view.results = &session_.results(view.index);
  for (std::size_t i = 0; i < series_.size(); ++i) {
    const Value& value = feeds_[i].view->results->values[feeds_[i].value];
    advance(series_[i], value);
    series_[i].duty_cycle = value.coverage * share;
  }
  return true;
}

}  // namespace pmukit::monitor
