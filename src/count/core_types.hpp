// On a hybrid CPU, a task's event is enabled wherever the task runs, but runs only on its own core type. The
// time spent on other types is not multiplexing, and scaling by it would count the same work twice.
#pragma once

#include <span>

#include "count/backend.hpp"

namespace pmukit::count {

/// Cuts the enabled time of each task's core events down to the time that the task spent on their core type.
/// The counts of the types can then simply be added.
void divide_time_among_core_types(const Layout& layout, std::size_t core_types, std::span<Reading> change);

}  // namespace pmukit::count
