#include "count/saved/writer.hpp"

#include <algorithm>
#include <bit>

#include "count/saved/json_io.hpp"
#include "events/machine/features.hpp"

namespace pmukit::saved {
namespace {

/// No other PMU has counts. A family is kept whole, or a metric would take one box for all of them.
SavedMachine machine_of(const count::Resolved& resolved) {
  const Machine& machine = resolved.platform.machine();
  std::set<std::string_view> families;
  for (const Pmu* core : machine.core_pmus()) families.insert(core->family);
  for (const Event& event : resolved.plan.events) families.insert(event.pmu->family);
  return {facts_of(machine, [&](std::string_view name) { return families.contains(pmu_family(name)); }),
          tsc_hertz(machine), has_persistent_memory(machine)};
}

std::vector<SavedCounter> counters_of(const count::Session& session) {
  const count::Resolved& resolved = session.resolved();
  std::vector<SavedCounter> counters;
  for (const count::Member& member : resolved.members) {
    const Event& event = resolved.plan.events[member.event];
    const auto core_type = static_cast<std::size_t>(std::countr_zero(member.core_type));
    counters.push_back({.name = event.name,
                        .pmu = event.pmu->name,
                        .kind = event.kind,
                        .type = event.type,
                        .config = event.config,
                        .breakpoint_type = event.breakpoint_type,
                        .modifiers = modifier_letters(event.modifiers),
                        .options = event.options,
                        .per_package = event.per_package,
                        .snapshot = event.snapshot,
                        .group = member.place.group,
                        .core_type = member.core_type != 0 ? resolved.core_types[core_type]->name : "",
                        .outcome = session.findings().outcomes[resolved.members.index_of(member)]});
  }
  return counters;
}

template <class T>
std::string list_record(std::string_view name, const std::vector<T>& elements) {
  RecordOut out(name);
  out(name, elements);
  return std::move(out).line();
}

}  // namespace

MachineFacts facts_of(const Machine& machine, const std::function<bool(std::string_view)>& wanted) {
  MachineFacts facts{.cpu = machine.cpu(),
                     .topology = machine.topology().value_or(Topology()),
                     .settings = machine.settings()};
  for (const std::string& name : machine.pmu_names()) {
    if (wanted(name)) facts.pmus.push_back(*machine.pmu(name));
  }
  return facts;
}

void Writer::begin(const count::Resolved& resolved) {
  RecordOut header(kHeaderRecord);
  header("version", kVersion);
  fields(header, header_);
  RecordOut machine("machine");
  SavedMachine saved = machine_of(resolved);
  fields(machine, saved);
  pending_.insert(0, std::move(header).line() + std::move(machine).line());
}

void Writer::add_note(const Error& note) {
  RecordOut out("note");
  fields(out, const_cast<Error&>(note));
  pending_ += std::move(out).line();
  if (has_counts_) flush();
}

void Writer::add_if_changed(std::string line, std::string& last) {
  if (line != last) pending_ += last = std::move(line);
}

void Writer::describe(const Results& results) {
  add_if_changed(list_record("subjects", results.subjects), subjects_);
  add_if_changed(list_record("aggregates", results.aggregates), aggregates_);
}

void Writer::add_counts(const count::Session& session, count::ViewIndex view, const Results& results) {
  describe(results);
  add_if_changed(list_record("counters", counters_of(session)), counters_);
  std::vector<SavedSums> sums;
  for (const count::Aggregator::Row* row : session.rows(view)) {
    const count::Totals& totals = row->totals;
    sums.push_back({totals.sums, totals.task_time, totals.cpus, totals.cgroup, totals.one_cpu});
  }
  RecordOut out(results.time ? "interval" : "run");
  value_fields(out, const_cast<Results&>(results));
  out("sums", sums);
  fields(out, const_cast<count::Findings&>(session.findings()));
  const std::string line = std::move(out).line();
  if (!failure_) failure_ = line_excess(line);
  pending_ += line;
  has_counts_ = true;
  flush();
}

void Writer::add_report(const Results& results) {
  if (results.time) return;
  const bool of_regions = std::exchange(has_totals_, true);
  RecordOut out(of_regions ? "regions" : "totals");
  if (of_regions) {
    describe(results);
    value_fields(out, const_cast<Results&>(results));
  } else {
    totals_fields(out, const_cast<Results&>(results));
  }
  pending_ += std::move(out).line();
  flush();
}

void Writer::end(int status) {
  if (!has_counts_) return;
  RecordOut out("end");
  out("status", status, -1);
  pending_ += std::move(out).line();
  flush();
}

void Writer::flush() {
  if (const Result<void> written = failure_ ? Result<void>() : file_.commit(pending_); !written)
    failure_ = written.error();
  pending_.clear();
}

}  // namespace pmukit::saved
