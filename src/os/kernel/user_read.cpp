#include "os/kernel/user_read.hpp"

namespace pmukit::kernel {
namespace {

/// Intel's slots and top-down events (event 0, unit mask 4 and up) are shares of one register that the kernel
/// resets as it pleases.
bool is_topdown_share(const Event& event) {
  const Field* unit_mask = event.pmu->field("umask");
  return event.kind == EventKind::native && unit_mask != nullptr && (event.config[0] & 0xff) == 0 &&
         unit_mask->get(event.config) >= 4;
}

/// Arm makes a long counter of two chained ones, and refuses to show those.
bool may_be_chained(const Event& event) {
  const Field* wide = event.pmu->field("long");
  return wide != nullptr && wide->get(event.config) != 0;
}

}  // namespace

bool suits_user_reads(const Machine& machine, const Event& event) {
  // Moved to another core type in mid-read, a thread would fault on a register that isn't there.
  return ThisCpu::kRegisters != 0 && event.pmu->kind == PmuKind::core && machine.core_pmus().size() == 1 &&
         !is_topdown_share(event) && !may_be_chained(event);
}

void ask_for_user_reads(const Event& event, Attr& attr) {
  const Field* request = event.pmu->field("rdpmc");
  if (request != nullptr && request->word == 1) attr.config1 |= request->mask;
}

}  // namespace pmukit::kernel
