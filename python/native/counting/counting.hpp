// The parts of the module pmukit._lib.counting.
#pragma once

#include "../support.hpp"
#include "pmukit/pmukit.hpp"

namespace pmukit::python {

/// The machine's part: cpu, sysroot, catalogs and dialect.
Options platform_options(const Arguments& arguments);
/// Of a Spread, or None.
Object spread_object(const std::optional<Spread>& spread);

void add_counters(const Object& module);
void add_cpu(const Object& module);
void add_run(const Object& module);

}  // namespace pmukit::python
