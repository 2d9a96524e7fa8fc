#include "tools/monitor/meter.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace pmukit::collect {
namespace {

/// The kernel rotates groups every few milliseconds, so a counter that waited this long is being kept out.
constexpr double kLongestWaitForATurn = 1;

count::Per aggregation_of(Per per, const Machine& machine) {
  // Without a topology, as in a sparse sysroot, a series has no socket label and covers every socket.
  if (!machine.topology() && per == Per::socket) return count::Per::all;
  if (!machine.topology() && per == Per::box) return count::Per::cpu;
  switch (per) {
    case Per::machine:
      return count::Per::all;
    case Per::node:
      return count::Per::node;
    case Per::core:
      return count::Per::core;
    case Per::cpu:
      return count::Per::cpu;
    case Per::socket:
    case Per::box:
      break;
  }
  return count::Per::socket;
}

Result<count::Scope> scope_of(const Machine& machine, const Sheet& sheet, const std::string& cgroup) {
  count::Scope scope{.cpus = sheet.cpus};
  if (!cgroup.empty()) scope.cgroups = {cgroup};
  const CpuList online = PMUKIT_TRY(Result<CpuList>(machine.online()));
  std::erase_if(scope.cpus, [&](int cpu) { return !has_cpu(online, cpu); });
  if (sheet.cpus.empty() || !scope.cpus.empty()) return scope;
  return fail(ErrorKind::unsupported, format("none of the CPUs {} is online", format_cpu_list(sheet.cpus)));
}

}  // namespace

Result<Meter> Meter::open(kernel::Kernel& kernel, const Platform& platform, const Sheet& sheet,
                          const std::string& cgroup, const Admit& admit) {
  const count::Scope scope = PMUKIT_TRY(scope_of(platform.machine(), sheet, cgroup));
  Meter meter(sheet, cgroup,
              PMUKIT_TRY(count::CounterSet::open(kernel, platform, sheet.plan, scope,
                                                 {.raise_descriptor_limit = true})));
  meter.earlier_ = meter.later_ = meter.change_ = meter.set_.snapshot();
  for (const Subject& subject : sheet.subjects)
    PMUKIT_TRY(meter.add_series(platform.machine(), subject, admit));
  meter.set_.start();
  return meter;
}

std::vector<std::pair<const Pmu*, std::vector<Subject::Input>>> Meter::boxes_of(
    const Subject& subject) const {
  std::vector<std::pair<const Pmu*, std::vector<Subject::Input>>> boxes;
  const auto pmu_at = [&](plan::Place place) { return sheet_->plan.groups[place.group].pmu; };
  if (subject.per == Per::box) {
    for (const plan::Place first : subject.inputs[0].places) {
      std::vector<Subject::Input> inputs = subject.inputs;
      for (Subject::Input& input : inputs)
        std::erase_if(input.places, [&](plan::Place place) { return pmu_at(place) != pmu_at(first); });
      if (std::ranges::none_of(inputs, [](const auto& input) { return input.places.empty(); })) {
        boxes.emplace_back(pmu_at(first), std::move(inputs));
      }
    }
  }
  if (boxes.empty()) boxes.emplace_back();
  return boxes;
}

Result<void> Meter::add_series(const Machine& machine, const Subject& subject, const Admit& admit) {
  const count::Per per = aggregation_of(subject.per, machine);
  if (!tallies_.contains(per)) {
    count::Tally made = PMUKIT_TRY(count::Tally::make(machine, sheet_->plan, set_, per));
    made.update(set_, change_);
    tallies_.emplace(per, std::move(made));
  }
  const count::Tally& tally = tallies_.at(per);

  std::optional<Error> failure;
  for (const Subject::Input& input : subject.inputs) {
    for (const plan::Place place : input.places) {
      if (!failure) failure = set_.outcome(place).failure;
    }
  }
  const std::size_t first = series_.size();
  for (const auto& [box, own_inputs] : boxes_of(subject)) {
    for (std::size_t bucket = 0; bucket < tally.buckets().size(); ++bucket) {
      // A sum that lacks a box or a CPU would look like a lower rate.
      const auto is_whole = [&](const Subject::Input& input) {
        const count::Sum sum = tally.sum(bucket, input.places);
        return !sum.empty() && sum.unsupported() == 0;
      };
      if (!std::ranges::all_of(box != nullptr ? own_inputs : subject.inputs, is_whole)) continue;
      Series& series = series_.emplace_back(Series{&subject, tally.buckets()[bucket], box});
      series.known = subject.total;
      const CpuPlace* place = machine.topology() ? machine.topology()->place(series.where.cpu) : nullptr;
      if (place != nullptr) series.where.socket = place->package;
      feeds_.push_back({&tally, bucket, own_inputs});
    }
  }
  if (!failure && series_.size() == first)
    failure = Error{ErrorKind::unsupported, "none of the chosen CPUs can count it"};
  if (failure) problems_.push_back(Problem::of(subject, *failure));
  if (!admit(subject, series_.size() - first)) {
    series_.resize(first);
    feeds_.resize(first);
  }
  return {};
}

bool Meter::read(double seconds, bool last) {
  set_.read_on_each_cpu(later_);
  set_.difference(earlier_, later_, change_);
  bool waiting = false;
  lost_ = false;
  for (const count::OpenGroup& group : set_.groups()) {
    const count::Reading& reading = change_[group.first];
    lost_ = lost_ || reading.lost;
    waiting = waiting || (reading.running == 0 && reading.enabled != 0);
  }
  if (waiting && !last && seconds < kLongestWaitForATurn) return false;
  earlier_ = later_;
  for (auto& [per, tally] : tallies_) tally.update(set_, change_);
  for (std::size_t i = 0; i < series_.size(); ++i) update(series_[i], feeds_[i], seconds);
  return true;
}

void Meter::update(Series& series, const Feed& feed, double seconds) const {
  const Subject& subject = *series.subject;
  const std::vector<Subject::Input>& inputs = series.box != nullptr ? feed.own_inputs : subject.inputs;
  if (subject.kind == Kind::event) {
    const count::Count count = feed.tally->sum(feed.bucket, inputs[0].places).count();
    series.count = (subject.total ? series.count : 0) + count.value.value_or(0);
    series.known = count.value.has_value();
    series.duty_cycle = count.coverage;
    return;
  }
  const auto read_item = [&](std::size_t, std::uint32_t item) {
    const auto input = std::ranges::find(inputs, item, &Subject::Input::item);
    if (input == inputs.end()) return metrics::Input();  // Only a threshold reads it.
    const count::Count count = feed.tally->sum(feed.bucket, input->places).count();
    return metrics::Input{static_cast<double>(count.value.value_or(0)), count.status, count.coverage,
                          static_cast<std::uint32_t>(input->places.size())};
  };
  const metrics::Value value = sheet_->metric_sets[subject.set].evaluate(subject.metric, read_item, seconds);
  if (value.value) series.value = subject.total ? series.value + std::max(0.0, *value.value) : *value.value;
  series.known = value.value.has_value();
  series.duty_cycle = value.coverage;
}

}  // namespace pmukit::collect
