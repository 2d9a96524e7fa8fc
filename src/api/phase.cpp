#include "os/launch/phase.hpp"

#include "pmukit/pmukit.h"
#include "pmukit/regions.hpp"

namespace pmukit {

void phase_begin() noexcept { launch::send_mark(launch::Mark::begin); }
void phase_end() noexcept { launch::send_mark(launch::Mark::end); }

}  // namespace pmukit

void pmukit_phase_begin() { pmukit::phase_begin(); }
void pmukit_phase_end() { pmukit::phase_end(); }
