// The checks. One that returns an error has found its subject unavailable, for that cause.
#pragma once

#include <string_view>

#include "tools/doctor/doctor.hpp"

namespace pmukit::doctor {

struct Examination {
  kernel::Kernel& kernel;
  const Platform& platform;
  const diagnose::Privileges& privileges;

  /// The first event that a spec of perf's names.
  Result<Event> event(std::string_view spec) const;
  /// Opens `attr`, or explains the refusal in the light of `privileges`.
  Result<kernel::Opened> open(const Event& event, kernel::Attr attr, const kernel::Target& target = {}) const;
  /// Whether the event opens for counting.
  Result<kernel::Opened> probe(std::string_view spec, const kernel::Target& target = {}) const;
};

Result<Finding> check_hardware_events(const Examination& here);
Result<Finding> check_counters(const Examination& here);
Result<Finding> check_watchdog(const Examination& here);
Result<Finding> check_user_reads(const Examination& here);
Result<Finding> check_uncore(const Examination& here);

}  // namespace pmukit::doctor
