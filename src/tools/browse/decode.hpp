// What a raw code means.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/encode/event.hpp"
#include "events/platform/platform.hpp"

namespace pmukit::browse {

struct DecodedName {
  std::string name;
  std::string terms;  // What the code sets beside the name: "cmask=2,inv".
  std::string spec;   // A spec that gives the code again.
  std::string description;
};

struct Decoded {
  Event event;                          // The code on one kind of PMU.
  std::vector<DecodedName> names;       // The best first. Empty if no table has its code and unit mask.
  std::vector<std::string_view> parts;  // If there is no name: those whose unit masks add up to it.
  std::string_view family;              // If there is no name: the event that has its code.
};

/// `code` is hexadecimal, with or without `0x` or `r`, or any spec. `pmu` says whose a bare code is; by
/// default each core type's. An x86 register value may have its enable, interrupt, user and kernel bits set.
Result<std::vector<Decoded>> decode(const Platform& platform, std::string_view code, std::string_view pmu,
                                    std::string_view config1);

}  // namespace pmukit::browse
