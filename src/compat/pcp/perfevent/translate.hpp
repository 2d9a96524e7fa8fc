// What a perfevent.conf means on one platform: a collector's configuration, and PCP's name for each series.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/pcp/perfevent/conf.hpp"
#include "events/machine/power_limits.hpp"
#include "tools/monitor/collection.hpp"

namespace pmukit::perfevent {

/// A metric under perfevent.hwcounters, or a portable total under perfevent.derived.
struct Counter {
  std::string name;   // As written: "bdx_unc_imc0::UNC_M_CAS_COUNT:RD", "uncore_imc_0.cas_count_read".
  std::string place;  // Empty unless the file names it.
  monitor::Kind kind = monitor::Kind::event;
  std::string subject;  // The collector's name for it; empty if it isn't counted.
  std::string box;      // The PMU whose series to take, if the subject has one for each box.
  CpuList cpus;         // Where the file puts it. Empty: wherever its PMU counts.
  std::optional<Event> event;
  bool in_millijoules = false;
  bool of_cgroups = false;                      // Its instances are cgroups, not CPUs.
  std::uint64_t PowerLimits::*limit = nullptr;  // Set if it is a constant, and no event.
  std::optional<Error> fault;
};

struct Translation {
  Platform platform;  // Owns what the events point to.
  Topology topology;  // One package and node, if the machine doesn't say.
  monitor::Config config;
  /// In pmdaperfevent's order, which decides the PMIDs.
  std::vector<Counter> counters;
  std::vector<Counter> portable;
  std::vector<DerivedSection> derived;
  std::vector<Error> notes;
};

/// With `defaults`, the most useful discovered events and the portable totals are counted too, where they
/// fit.
Result<Translation> translate(const Conf& conf, const Platform& platform, bool defaults);

/// The scale that sysfs gives for the event, under whatever name; none if it gives none.
[[nodiscard]] std::optional<double> sysfs_scale(const Platform& platform, const Event& event);

}  // namespace pmukit::perfevent
