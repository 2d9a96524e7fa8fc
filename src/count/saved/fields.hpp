// The fields of each record of saved counts, for writing and for reading alike. docs/saved.md describes them.
// Names are only ever added. `io(name, field, usual)` leaves out a field that has its usual value.
#pragma once

#include <array>
#include <string_view>

#include "count/saved/counts.hpp"

namespace pmukit::saved {

inline constexpr std::string_view kHeaderRecord = "pmukit-counts";
inline constexpr std::uint32_t kVersion = 1;

// The names of each enumeration's values, in its order.
constexpr auto names_of(Status /*of*/) {
  return std::to_array<std::string_view>({"exact", "estimated", "not_counted", "unsupported", "simulated"});
}
constexpr auto names_of(Subject::Kind /*of*/) {
  return std::to_array<std::string_view>({"event", "input", "metric"});
}
constexpr auto names_of(Aggregation /*of*/) {
  return std::to_array<std::string_view>(
      {"all", "cpu", "core", "cluster", "cache", "die", "socket", "node", "thread"});
}
constexpr auto names_of(Levels /*of*/) {
  return std::to_array<std::string_view>({"as_written", "user", "kernel"});
}
constexpr auto names_of(PmuKind /*of*/) {
  return std::to_array<std::string_view>({"core", "uncore", "software"});
}
constexpr auto names_of(EventKind /*of*/) {
  return std::to_array<std::string_view>(
      {"native", "generic", "software", "tracepoint", "breakpoint", "tool"});
}
constexpr auto names_of(ErrorKind /*of*/) {
  return std::to_array<std::string_view>({"usage", "bad_input", "unknown_event", "other_cpu", "ambiguous",
                                          "no_pmu", "permission", "unsupported", "conflict", "limit",
                                          "system"});
}

void fields(auto& io, std::pair<std::string, std::string>& pair) {
  io("name", pair.first);
  io("value", pair.second);
}

void fields(auto& io, Error& error) {
  io("kind", error.kind);
  io("cause", error.cause);
  io("remedy", error.remedy);
  io("place", error.place);
}

// The header.

void fields(auto& io, Rank& rank) {
  io("number", rank.number, -1);
  io("size", rank.size);
  io("local", rank.local);
  io("job", rank.job);
}

void fields(auto& io, Target& target) {
  io("threads", target.threads);
  io("processes", target.processes);
  io("tree", target.tree);
  io("every_thread", target.every_thread);
  io("cpus", target.cpus);
  io("cgroups", target.cgroups);
}

void fields(auto& io, Header& header) {
  io("host", header.host);
  io("rank", header.rank);
  io("cpu", header.cpu);
  Query& query = header.query;
  io("command", query.command);
  io("target", query.target);
  io("events", query.events);
  io("metrics", query.metrics);
  io("topdown_level", query.topdown_level);
  io("levels", query.levels);
  io("aggregation", query.aggregation);
  io("merge", query.merge, true);
  io("scale", query.scale, true);
  io("simulate", query.simulate);
  io("interval_ns", header.schedule.interval);
  io("repeats", header.schedule.repeats, std::uint64_t{1});
  io("exact", header.schedule.exact);
}

// The machine.

void fields(auto& io, CpuPlace& place) {
  io("cpu", place.cpu);
  io("package", place.package);
  io("die", place.die);
  io("core", place.core);
  io("node", place.node);
  io("cluster", place.cluster);
  io("cache", place.cache);
}

void fields(auto& io, Field& field) {
  io("name", field.name);
  io("word", field.word);
  io("mask", field.mask);
}

void fields(auto& io, Alias& alias) {
  io("name", alias.name);
  io("terms", alias.terms);
  io("scale", alias.scale, 1.0);
  io("unit", alias.unit);
  io("per_package", alias.per_package);
  io("snapshot", alias.snapshot);
}

void fields(auto& io, Pmu& pmu) {
  io("name", pmu.name);
  io("family", pmu.family);
  io("kind", pmu.kind);
  io("type", pmu.type);
  io("cpus", pmu.cpus);
  io("identifier", pmu.identifier);
  io("fields", pmu.fields);
  io("newer_fields", pmu.newer_fields);
  io("aliases", pmu.aliases);
  io("capabilities", pmu.capabilities);
  io("fault", pmu.fault);
}

void fields(auto& io, SavedMachine& machine) {
  MachineFacts& facts = machine.facts;
  io("id", facts.cpu.id);
  io("brand", facts.cpu.brand);
  io("hypervisor", facts.cpu.hypervisor);
  io("paranoid", facts.settings.paranoid);
  io("nmi_watchdog", facts.settings.nmi_watchdog);
  io("smt", facts.settings.smt);
  io("tsc_hertz", machine.tsc_hertz);
  io("has_pmem", machine.has_persistent_memory);
  io("online", facts.topology.places);
  io("offline", facts.topology.offline);
  io("pmus", facts.pmus);
}

// Sums, for new metrics.

void fields(auto& io, SavedCounter& counter) {
  io("name", counter.name);
  io("pmu", counter.pmu);
  io("kind", counter.kind);
  io("type", counter.type);
  io("config", counter.config[0]);
  io("config1", counter.config[1]);
  io("config2", counter.config[2]);
  io("config3", counter.config[3]);
  io("bp_type", counter.breakpoint_type);
  io("modifiers", counter.modifiers);
  io("options", counter.options);
  io("per_package", counter.per_package);
  io("snapshot", counter.snapshot);
  io("group", counter.group);
  io("core_type", counter.core_type);
  io("opened", counter.outcome.opened);
  io("failure", counter.outcome.failure);
  io("user_only", counter.outcome.user_only);
  io("system_wide", counter.outcome.system_wide);
}

void fields(auto& io, count::Sum& sum) { sum.visit_fields(io); }

void fields(auto& io, SavedSums& sums) {
  io("counters", sums.sums);
  io("task_time", sums.task_time);
  io("cpus", sums.cpus);
  io("cgroup", sums.cgroup, -1);
  io("one_cpu", sums.one_cpu);
}

void fields(auto& io, count::Gap& gap) {
  io("why", gap.why);
  io("total", gap.total);
  io("cgroup", gap.cgroup, -1);
  io("between_cpus", gap.between_cpus);
  io("interval", gap.interval);
}

void fields(auto& io, count::Findings& findings) {
  io("gaps", findings.gaps);
  io("why_not_run", findings.why_not_run);
  io("interval", findings.interval);
}

// Results, as they were shown.

void fields(auto& io, Subject& subject) {
  io("kind", subject.kind);
  io("name", subject.name);
  io("unit", subject.unit);
  io("pmu", subject.pmu);
  io("level", subject.level);
  io("adds_up", subject.adds_up, true);
  io("is_clock", subject.is_clock);
  io("user_only", subject.user_only);
  io("system_wide", subject.system_wide);
  io("threshold", subject.threshold);
  io("meaning", subject.meaning);
  io("sample_events", subject.sample_events);
  io("method", subject.method);
}

void fields(auto& io, Aggregate& aggregate) {
  io("node", aggregate.node, -1);
  io("socket", aggregate.socket, -1);
  io("die", aggregate.die, -1);
  io("cache", aggregate.cache, -1);
  io("cluster", aggregate.cluster, -1);
  io("core", aggregate.core, -1);
  io("cpu", aggregate.cpu, -1);
  io("thread", aggregate.thread, -1);
  io("comm", aggregate.comm);
  io("cgroup", aggregate.cgroup);
  io("cpus", aggregate.cpus);
  io("process", aggregate.process, -1);
  io("rank", aggregate.rank, -1);
  io("region", aggregate.region);
  io("calls", aggregate.calls);
  io("threads", aggregate.threads);
  io("seconds", aggregate.seconds);
}

void fields(auto& io, Ratio& ratio) {
  io("value", ratio.value);
  io("unit", ratio.unit);
}

void fields(auto& io, Spread& spread) {
  io("min", spread.min);
  io("mean", spread.mean);
  io("max", spread.max);
  io("size", spread.size);
  io("min_at", spread.min_at, -1);
  io("max_at", spread.max_at, -1);
}

void fields(auto& io, Value& value) {
  io("value", value.value);
  io("count", value.count);
  io("status", value.status);
  io("coverage", value.coverage, 1.0);
  io("reason", value.reason);
  io("applies", value.applies, true);
  io("partial", value.partial);
  io("over_threshold", value.over_threshold);
  io("under_threshold", value.under_threshold);
  io("out_of_range", value.out_of_range);
  io("bottleneck", value.bottleneck);
  io("running", value.running);
  io("error", value.error);
  io("time_share", value.time_share);
  io("ratio", value.ratio);
  io("stddev", value.stddev);
  io("spread", value.spread);
}

void fields(auto& io, RunDifference& difference) {
  io("name", difference.name);
  io("least", difference.least);
  io("most", difference.most);
}

/// Of an interval, a run or the regions. Subjects and aggregates have records of their own.
void value_fields(auto& io, Results& results) {
  io("time", results.time);
  io("elapsed", results.times.elapsed, -1.0);
  io("user", results.times.user);
  io("system", results.times.system);
  io("values", results.values);
}

void totals_fields(auto& io, Results& results) {
  io("turns", results.turns, 1U);
  io("differences", results.differences);
}

}  // namespace pmukit::saved
