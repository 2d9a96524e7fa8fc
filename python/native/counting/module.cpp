#include "counting.hpp"

namespace pmukit::python {

Options platform_options(const Arguments& arguments) {
  Options options;
  options.cpu = arguments.text("cpu");
  options.sysroot = arguments.text("sysroot");
  options.catalogs = arguments.texts("catalogs");
  options.dialect = arguments.text("dialect");
  return options;
}

Object spread_object(const std::optional<Spread>& spread) {
  if (!spread) return Object::none();
  return Fields()
      .set("min", spread->min)
      .set("mean", spread->mean)
      .set("max", spread->max)
      .set("imbalance", spread->imbalance())
      .make(class_named("Spread"));
}

namespace {

Object make_module(PyObject* /*none*/, PyObject* /*none*/) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "pmukit._lib.counting", nullptr, -1};
  Object module(PyModule_Create(&definition));
  check(PyModule_AddStringConstant(module.get(), "version", PMUKIT_VERSION));
  add_counters(module);
  add_cpu(module);
  add_run(module);
  return module;
}

}  // namespace
}  // namespace pmukit::python

extern "C" PMUKIT_EXPORT PyObject* PyInit_counting() {
  return pmukit::python::guarded<pmukit::python::make_module>(nullptr, nullptr);
}
