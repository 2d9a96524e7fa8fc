// Formats that hold whole stacks. Each takes stacks of one event, from a profile that has threads' names.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/error.hpp"
#include "profile/aggregate/profile.hpp"
#include "profile/export/labels.hpp"

namespace pmukit::profile {

/// Sorted lines of "comm;outermost;...;innermost WEIGHT", where `weight` chooses samples or period.
[[nodiscard]] std::string to_folded(const Profile& profile, std::span<const StackId> stacks,
                                    std::uint64_t Weight::*weight);

/// pprof's profile.proto, gzipped.
Result<std::string> to_pprof(const Profile& profile, EventId event, std::span<const StackId> stacks);

}  // namespace pmukit::profile
