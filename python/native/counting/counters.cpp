// Counters, regions and marks. The calls around the counted code hold the GIL and allocate nothing.
#include "counting.hpp"

namespace pmukit::python {
namespace {

Options own_options(const Arguments& arguments) {
  Options options = platform_options(arguments);
  options.metrics = arguments.texts("metrics");
  options.scope = arguments.choice<Scope>("scope", {"thread", "process", "system"});
  options.user_reads = arguments.flag("user_reads");
  return options;
}

class ReportMaker {
 public:
  [[nodiscard]] Object make(const Report& report,
                            const std::vector<std::optional<Spread>>& spreads = {}) const {
    const auto convert = [&](const Measurement& each) {
      const auto index = static_cast<std::size_t>(&each - report.measurements.data());
      return Fields()
          .set("name", each.name)
          .set("value", each.value)
          .set("count", each.count)
          .set("unit", each.unit)
          .set("status", to_string(each.status))
          .set("coverage", each.coverage)
          .set("reason", each.reason)
          .set("is_metric", each.is_metric)
          .set("spread", spread_object(index < spreads.size() ? spreads[index] : std::nullopt))
          .make(measurement_);
    };
    return Fields()
        .set("measurements", tuple_of(report.measurements, convert))
        .set("notes", tuple_of(report.notes))
        .set("text", report.text())
        .make(report_);
  }

 private:
  Object measurement_ = class_named("Measurement");
  Object report_ = class_named("Report");
};

struct NestedCounters {
  Counters counters;
  std::size_t depth = 0;  // Of `with` blocks, as in a recursive function. Only the outermost stops them.
};
using CountersHandle = Handle<NestedCounters>;

Object open_counters(PyObject* self, PyObject* given) {
  const Arguments arguments(given);
  return CountersHandle::open(self, {take(Counters::open(arguments.text("names"), own_options(arguments)))});
}

template <void (Counters::*Call)() noexcept>
Object call_counters(PyObject* self, PyObject* /*none*/) {
  (CountersHandle::of(self).counters.*Call)();
  return Object::none();
}

Object enter_counters(PyObject* self, PyObject* /*none*/) {
  NestedCounters& own = CountersHandle::of(self);
  ++own.depth;
  own.counters.start();
  return Object::borrow(self);
}

Object exit_counters(PyObject* self, PyObject* /*exception*/) {
  NestedCounters& own = CountersHandle::of(self);
  if (own.depth == 0 || --own.depth == 0) own.counters.stop();
  return Object::none();
}

Object report_counters(PyObject* self, PyObject* /*none*/) {
  const Report report = CountersHandle::of(self).counters.report();
  return ReportMaker().make(report);
}

using RegionsHandle = Handle<Regions>;

Object open_regions(PyObject* self, PyObject* given) {
  const Arguments arguments(given);
  return RegionsHandle::open(self, take(Regions::open(arguments.text("names"), own_options(arguments))));
}

/// A name that has been encoded already, so that entering a region needn't.
std::string_view encoded_name(PyObject* name) {
  char* start = nullptr;
  Py_ssize_t size = 0;
  check(PyBytes_AsStringAndSize(name, &start, &size));
  return {start, static_cast<std::size_t>(size)};
}

Object enter_region(PyObject* self, PyObject* name) {
  RegionsHandle::of(self).enter(encoded_name(name));
  return Object::none();
}

Object leave_region(PyObject* self, PyObject* name) {
  Regions& regions = RegionsHandle::of(self);
  return to_python(name == Py_None ? regions.leave() : regions.leave(encoded_name(name)));
}

Object report_regions(PyObject* self, PyObject* /*none*/) {
  const RegionsReport report = RegionsHandle::of(self).report();
  const ReportMaker reports;
  const Object thread_type = class_named("ThreadReport");
  const Object region_type = class_named("RegionReport");
  const auto of_thread = [&](const ThreadReport& own) {
    return Fields()
        .set("thread", own.thread)
        .set("comm", own.comm)
        .set("calls", own.calls)
        .set("seconds", own.seconds)
        .set("report", reports.make(own.report))
        .make(thread_type);
  };
  const auto of_region = [&](const RegionReport& region) {
    return Fields()
        .set("name", region.name)
        .set("path", region.path)
        .set("depth", region.depth)
        .set("calls", region.calls)
        .set("threads", region.threads)
        .set("seconds", region.seconds)
        .set("spread_of_seconds", spread_object(region.spread_of_seconds))
        .set("report", reports.make(region.report, region.spreads))
        .set("per_thread", tuple_of(region.per_thread, of_thread))
        .make(region_type);
  };
  return Fields()
      .set("regions", tuple_of(report.regions, of_region))
      .set("notes", tuple_of(report.notes))
      .set("text", report.text())
      .make(class_named("RegionsReport"));
}

Object begin_marked(PyObject* /*module*/, PyObject* name) {
  region_begin(encoded_name(name));
  return Object::none();
}

Object end_marked(PyObject* /*module*/, PyObject* name) {
  name == Py_None ? region_end() : region_end(encoded_name(name));
  return Object::none();
}

template <void (*Mark)() noexcept>
Object mark_phase(PyObject* /*module*/, PyObject* /*none*/) {
  Mark();
  return Object::none();
}

}  // namespace

void add_counters(const Object& module) {
  static PyMethodDef of_counters[] = {
      {"_open", guarded<open_counters>, METH_O},
      {"start", guarded<call_counters<&Counters::start>>, METH_NOARGS, "Starts a span. The spans add up."},
      {"stop", guarded<call_counters<&Counters::stop>>, METH_NOARGS, "Ends the span."},
      {"reset", guarded<call_counters<&Counters::reset>>, METH_NOARGS, "Forgets the spans so far."},
      {"report", guarded<report_counters>, METH_NOARGS, "What the spans add up to so far."},
      {"close", guarded<CountersHandle::close>, METH_NOARGS, "Frees the counters now."},
      {"__enter__", guarded<enter_counters>, METH_NOARGS},
      {"__exit__", guarded<exit_counters>, METH_VARARGS},
      {}};
  CountersHandle::add_type(module, "pmukit._lib.counting.Counters", of_counters);

  static PyMethodDef of_regions[] = {
      {"_open", guarded<open_regions>, METH_O},
      {"_enter", guarded<enter_region>, METH_O},
      {"_leave", guarded<leave_region>, METH_O},
      {"report", guarded<report_regions>, METH_NOARGS, "Every region's finished calls, on all threads."},
      {"close", guarded<RegionsHandle::close>, METH_NOARGS, "Frees every thread's counters now."},
      {}};
  RegionsHandle::add_type(module, "pmukit._lib.counting.Regions", of_regions);

  static PyMethodDef marks[] = {
      {"region_begin", guarded<begin_marked>, METH_O},
      {"region_end", guarded<end_marked>, METH_O},
      {"phase_begin", guarded<mark_phase<phase_begin>>, METH_NOARGS,
       "Starts `pmukit stat -D -1` or `record -D -1`."},
      {"phase_end", guarded<mark_phase<phase_end>>, METH_NOARGS, "Stops it again. Phases may nest."},
      {}};
  check(PyModule_AddFunctions(module.get(), marks));
}

}  // namespace pmukit::python
