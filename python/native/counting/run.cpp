// Counting a command, other processes, cgroups or CPUs.
#include <pthread.h>

#include <algorithm>
#include <csignal>

#include "counting.hpp"

namespace pmukit::python {
namespace {

/// Python ignores two signals, which a command must not inherit: `yes | head` relies on SIGPIPE.
class DefaultSignalsInChildren {
 public:
  DefaultSignalsInChildren() : outer_(std::exchange(wanted_, true)) {}
  DefaultSignalsInChildren(const DefaultSignalsInChildren&) = delete;
  DefaultSignalsInChildren& operator=(const DefaultSignalsInChildren&) = delete;
  ~DefaultSignalsInChildren() { wanted_ = outer_; }

  static void after_fork() {
    if (!wanted_) return;
    for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_DFL);
  }

 private:
  static inline thread_local bool wanted_ = false;
  bool outer_;
};

class WithGil {
 public:
  WithGil() : state_(PyGILState_Ensure()) {}
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

std::optional<std::chrono::nanoseconds> duration_of(const Arguments& arguments, const char* key) {
  if (!arguments.has(key)) return std::nullopt;
  const double seconds = arguments.number(key);
  if (!(seconds >= 0 && seconds < 1e9))
    raise(PyExc_ValueError, (std::string(key) + " must be a number of seconds, from 0").c_str());
  return std::chrono::duration_cast<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds));
}

int whole_number_of(const Arguments& arguments, const char* key, int least) {
  const int number = arguments.integer(key);
  if (number >= least) return number;
  raise(PyExc_ValueError, (std::string(key) + " must be at least " + std::to_string(least)).c_str());
}

std::optional<Target> target_of(const Arguments& arguments, Inherit inherit) {
  Target target;
  target.processes = arguments.integers("pids");
  target.threads = arguments.integers("tids");
  target.cpus = arguments.integers("cpus");
  target.cgroups = arguments.texts("cgroups");
  target.inherit = inherit;
  std::sort(target.cpus.begin(), target.cpus.end());
  target.cpus.erase(std::unique(target.cpus.begin(), target.cpus.end()), target.cpus.end());
  const bool on_cpus = arguments.flag("all_cpus") || !target.cpus.empty() || !target.cgroups.empty();
  if (on_cpus && target.follows_tasks())
    raise(PyExc_ValueError, "pids and tids can't go with all_cpus, cpus or cgroups");
  return on_cpus || target.follows_tasks() ? std::optional(std::move(target)) : std::nullopt;
}

Query query_of(const Arguments& arguments) {
  Query query;
  query.command = arguments.texts("command");
  query.events = arguments.texts("events");
  query.metrics = arguments.texts("metrics");
  query.topdown_level = whole_number_of(arguments, "topdown", 0);
  query.detail = whole_number_of(arguments, "detail", 0);
  query.dialect = arguments.text("dialect");
  query.levels = arguments.choice<Levels>("levels", {"as_written", "user", "kernel"});
  query.inherit = arguments.flag("inherit") ? Inherit::everything : Inherit::nothing;
  query.target = target_of(arguments, query.inherit);
  query.aggregation = arguments.choice<Aggregation>(
      "per", {"all", "cpu", "core", "cluster", "cache", "die", "socket", "node", "thread"});
  const bool per_thread = query.aggregation == Aggregation::thread;
  if (query.aggregation != Aggregation::all && (!query.target || query.counts_cpus() == per_thread))
    raise(PyExc_ValueError,
          per_thread ? "per='thread' needs pids or tids" : "per needs all_cpus, cpus or cgroups");
  query.strict = arguments.flag("strict");
  query.simulate = arguments.flag("simulate");
  return query;
}

Schedule schedule_of(const Arguments& arguments) {
  Schedule schedule;
  schedule.interval = duration_of(arguments, "interval");
  schedule.timeout = duration_of(arguments, "timeout");
  schedule.delay = duration_of(arguments, "delay").value_or(std::chrono::nanoseconds());
  schedule.start_disabled = arguments.flag("phases");
  schedule.repeats = static_cast<std::uint64_t>(whole_number_of(arguments, "repeats", 1));
  schedule.exact = arguments.flag("exact");
  schedule.ignore_failure = arguments.flag("ignore_failure");
  schedule.wait_all = arguments.flag("wait_all");
  return schedule;
}

/// Sets only what tells this aggregate from others.
void add_place(Fields& fields, const Aggregate& at) {
  for (const auto& [name, id] : {std::pair("node", at.node),
                                 {"socket", at.socket},
                                 {"die", at.die},
                                 {"cache", at.cache},
                                 {"cluster", at.cluster},
                                 {"core", at.core},
                                 {"cpu", at.cpu},
                                 {"rank", at.rank},
                                 {"process", at.process},
                                 {"thread", at.thread}}) {
    if (id >= 0) fields.set(name, id);
  }
  if (at.thread >= 0) fields.set("comm", at.comm);
  if (!at.cgroup.empty()) fields.set("cgroup", at.cgroup);
  if (!at.region.empty())
    fields.set("region", at.region)
        .set("calls", at.calls)
        .set("threads", at.threads)
        .set("seconds", at.seconds);
}

Fields fields_of(const Subject& subject, const Value& value) {
  Fields fields;
  fields.set("name", subject.name)
      .set("value", value.value)
      .set("count", value.count)
      .set("unit", subject.unit)
      .set("status", to_string(value.status))
      .set("coverage", value.coverage)
      .set("reason", value.reason)
      .set("is_metric", subject.kind == Subject::Kind::metric)
      .set("spread", spread_object(value.spread))
      .set("partial", value.partial)
      .set("user_only", subject.user_only)
      .set("system_wide", subject.system_wide)
      .set("error", value.error)
      .set("stddev", value.stddev);
  if (value.runs.size() > 1) fields.set("runs", tuple_of(value.runs));
  if (!subject.pmu.empty()) fields.set("pmu", subject.pmu);
  if (subject.level > 0) fields.set("level", subject.level).set("bottleneck", value.bottleneck);
  return fields;
}

Object values_of(const Results& results) {
  const Object type = class_named("Value");
  std::vector<Object> values;
  for (std::size_t aggregate = 0; aggregate < results.aggregates.size(); ++aggregate) {
    for (std::size_t subject = 0; subject < results.subjects.size(); ++subject) {
      const Value& value = results.at(aggregate, subject);
      if (!value.applies) continue;
      Fields fields = fields_of(results.subjects[subject], value);
      add_place(fields, results.aggregates[aggregate]);
      values.push_back(fields.set("time", results.time).make(type));
    }
  }
  return Fields().set("values", tuple_of(values)).make(class_named("Values"));
}

Object run_query(PyObject* /*module*/, PyObject* given) {
  const Arguments arguments(given);
  const Query query = query_of(arguments);
  Schedule schedule = schedule_of(arguments);
  // Ctrl-C ends a command by itself. With none, Python needs turns in which to run its handlers of signals.
  const bool wants_intervals = schedule.interval.has_value();
  if (!wants_intervals && query.command.empty()) schedule.interval = std::chrono::milliseconds(250);
  const Options options = platform_options(arguments);
  const Object callback = arguments.at("on_interval");
  // An exception from the callback ends the count, and the command with it.
  const auto on_interval = [&](const Results& interval) {
    const WithGil held;
    if (!wants_intervals) return check(PyErr_CheckSignals());
    const Object ignored(PyObject_CallFunctionObjArgs(callback.get(), values_of(interval).get(), nullptr));
  };
  Results regions;
  std::function<void(const Results&)> on_regions;
  if (arguments.flag("regions")) on_regions = [&](const Results& counted) { regions = counted; };

  const DefaultSignalsInChildren signals;
  const Results results =
      take(without_gil([&] { return run(query, schedule, options, on_interval, on_regions); }));
  return Fields()
      .set("values", Object(PySequence_Tuple(values_of(results).get())))
      .set("regions", values_of(regions))
      .set("elapsed", results.times.elapsed)
      .set("user", results.times.user)
      .set("system", results.times.system)
      .set("exit_status", results.exit_status)
      .set("notes", tuple_of(results.notes))
      .dictionary();
}

}  // namespace

void add_run(const Object& module) {
  pthread_atfork(nullptr, nullptr, DefaultSignalsInChildren::after_fork);
  static PyMethodDef functions[] = {{"run", guarded<run_query>, METH_O}, {}};
  check(PyModule_AddFunctions(module.get(), functions));
}

}  // namespace pmukit::python
