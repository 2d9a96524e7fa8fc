// The readers of single events. Each appends one Event for every PMU that counts it. They set no group, and a
// label only where the spec gives one; `item` counts from 0, and rises only where a glob matches several.
#pragma once

#include <string_view>

#include "base/error.hpp"
#include "encode/event.hpp"
#include "platform/platform.hpp"
#include "spec/dialect.hpp"

namespace pmukit {

Result<void> encode_perf(Events& out, const Platform& platform, std::string_view spec);

}  // namespace pmukit
