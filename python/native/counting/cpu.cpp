// The catalog, the encoder and the planner.
#include "counting.hpp"

namespace pmukit::python {
namespace {

using CpuHandle = Handle<Cpu>;

Object open_cpu(PyObject* self, PyObject* arguments) {
  return CpuHandle::open(self, take(Cpu::open(platform_options(Arguments(arguments)))));
}

Object model_of_cpu(PyObject* self, PyObject* /*none*/) {
  return to_python(take(CpuHandle::of(self).model()));
}

Object models_of_cpu(PyObject* self, PyObject* /*none*/) {
  return tuple_of(take(CpuHandle::of(self).models()));
}

template <Result<std::vector<CatalogEntry>> (Cpu::*List)(std::string_view) const>
Object search_cpu(PyObject* self, PyObject* given) {
  const std::string pattern = text_of(given);
  const std::vector<CatalogEntry> entries = take((CpuHandle::of(self).*List)(pattern));
  const Object type = class_named("CatalogEntry");
  return tuple_of(entries, [&](const CatalogEntry& entry) {
    return Fields()
        .set("name", entry.name)
        .set("pmu", entry.pmu)
        .set("description", entry.description)
        .make(type);
  });
}

Object encoded_object(const EncodedEvent& event) {
  return Fields()
      .set("name", event.name)
      .set("pmu", event.pmu)
      .set("type", event.type)
      .set("config", event.config[0])
      .set("config1", event.config[1])
      .set("config2", event.config[2])
      .set("config3", event.config[3])
      .set("bp_type", event.bp_type)
      .set("precise_ip", event.precise_ip)
      .set("exclude_user", event.exclude_user)
      .set("exclude_kernel", event.exclude_kernel)
      .set("exclude_hv", event.exclude_hv)
      .set("exclude_idle", event.exclude_idle)
      .set("exclude_host", event.exclude_host)
      .set("exclude_guest", event.exclude_guest)
      .set("pinned", event.pinned)
      .set("exclusive", event.exclusive)
      .set("cpus", tuple_of(event.cpus))
      .set("scale", event.scale)
      .set("unit", event.unit)
      .make(class_named("EncodedEvent"));
}

Object encode_on_cpu(PyObject* self, PyObject* given) {
  const std::string specs = text_of(given);
  return tuple_of(take(CpuHandle::of(self).encode(specs)), encoded_object);
}

Object plan_on_cpu(PyObject* self, PyObject* given) {
  const auto of_event = [](const PlannedEvent& event) {
    return Fields()
        .set("spec", event.spec)
        .set("counter", event.counter)
        .set("encoded", encoded_object(event.encoded))
        .make(class_named("PlannedEvent"));
  };
  const std::string names = text_of(given);
  return tuple_of(take(CpuHandle::of(self).plan(names)), [&](const PlannedGroup& group) {
    return Fields()
        .set("pmu", group.pmu)
        .set("events", tuple_of(group.events, of_event))
        .set("reason", group.reason)
        .make(class_named("PlannedGroup"));
  });
}

}  // namespace

void add_cpu(const Object& module) {
  static PyMethodDef methods[] = {{"_open", guarded<open_cpu>, METH_O},
                                  {"model", guarded<model_of_cpu>, METH_NOARGS},
                                  {"models", guarded<models_of_cpu>, METH_NOARGS},
                                  {"events", guarded<search_cpu<&Cpu::events>>, METH_O},
                                  {"metrics", guarded<search_cpu<&Cpu::metrics>>, METH_O},
                                  {"encode", guarded<encode_on_cpu>, METH_O},
                                  {"plan", guarded<plan_on_cpu>, METH_O},
                                  {}};
  CpuHandle::add_type(module, "pmukit._lib.counting.Cpu", methods);
}

}  // namespace pmukit::python
