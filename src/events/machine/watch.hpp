// What changes under a program that counts for months: CPUs and cgroups come and go.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "events/machine/machine.hpp"

namespace pmukit {

/// Text that changes whenever a CPU goes offline or comes online, even if it has done both since the last
/// call.
[[nodiscard]] std::string hotplug_stamp(const Machine& machine);

/// The cgroups under `mount` that match any of `globs`, as "/a/b", each with a number that a later cgroup of
/// the same name won't have.
[[nodiscard]] std::map<std::string, std::uint64_t> find_cgroups(const std::string& mount,
                                                                std::span<const std::string> globs);

}  // namespace pmukit
