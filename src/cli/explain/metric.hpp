// The part of `explain` for metrics.
#pragma once

#include <string>

#include "cli/shared/output.hpp"
#include "tools/browse/explain_metric.hpp"

namespace pmukit::commands {

[[nodiscard]] std::string metric_text(const browse::MetricExplanation& about);

[[nodiscard]] cli::RowWriter metric_writer(cli::Format style);
void add_metric(cli::RowWriter& rows, const browse::MetricExplanation& about);

}  // namespace pmukit::commands
