// The formats of `report` that hold whole stacks.
#pragma once

#include <span>
#include <string>

#include "cli/report/helper/request.hpp"

namespace pmukit::commands {

/// Whether the format has each sample and its time. pmukit-viewer writes those.
constexpr bool keeps_samples(Export format) { return format == Export::html || format == Export::firefox; }

/// For a format that holds one event: the first that has samples. A note says so if there are others.
profile::EventId choose_one_event(const ReportRequest& request, const profile::Profile& profile,
                                  std::span<const profile::EventId> events);

/// Folded stacks, or pprof's format.
Result<std::string> export_stacks(const ReportRequest& request, const profile::Profile& profile,
                                  std::span<const profile::EventId> events);

}  // namespace pmukit::commands
