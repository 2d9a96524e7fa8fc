// On which CPUs a planned group must be opened.
#pragma once

#include <optional>

#include "base/cpu_list.hpp"
#include "count/resolved.hpp"
#include "pmukit/target.hpp"

namespace pmukit::count {

/// Where tasks are counted, these are the CPUs on which the group can count them. An uncore is read on its
/// own CPUs, so choosing a CPU chooses the boxes that serve it.
Result<CpuList> cpus_of(const Resolved& resolved, const plan::Group& group, const Target& target);

/// Whether the group has a `cpu=` term.
[[nodiscard]] bool names_cpus(const Resolved& resolved, const plan::Group& group);

}  // namespace pmukit::count
