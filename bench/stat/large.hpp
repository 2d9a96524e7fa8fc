#pragma once

namespace pmukit::bench {

void time_many_events();
void time_many_threads();
/// Needs permission to count system-wide.
void time_large_machine();

}  // namespace pmukit::bench
