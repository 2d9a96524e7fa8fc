#include "profile/record/memory_events.hpp"

#include "base/format.hpp"

namespace pmukit::record {

Result<std::vector<std::string>> memory_events(const Platform& platform, const MemoryAccesses& accesses) {
  std::vector<std::string> specs;
  for (const Pmu* pmu : platform.core_pmus()) {
    // POWER marks instructions instead, and has neither a threshold nor levels of precision.
    const bool is_pebs = pmu->field("ldlat") != nullptr;
    const std::string_view precision = is_pebs ? "P" : "";
    if (accesses.loads && pmu->alias("mem-loads") != nullptr) {
      const std::string threshold = is_pebs ? format(",ldlat={}", accesses.least_latency) : "";
      specs.push_back(format("{}/mem-loads{}/{}", pmu->name, threshold, precision));
    }
    if (accesses.stores && pmu->alias("mem-stores") != nullptr)
      specs.push_back(format("{}/mem-stores/{}", pmu->name, precision));
  }
  if (!specs.empty()) return specs;
  if (platform.machine().pmu("ibs_op") == nullptr) {
    return fail(ErrorKind::no_pmu,
                "this machine has no event that samples loads and stores, such as PEBS or IBS",
                "`pmukit record -d -e page-faults` gives the address of each page's first use");
  }
  if (accesses.loads != accesses.stores)
    return fail(ErrorKind::unsupported, "AMD's IBS samples loads and stores together", "drop --type");
  return std::vector<std::string>{"ibs_op//"};
}

}  // namespace pmukit::record
