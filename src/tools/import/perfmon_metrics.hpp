// The metric and retirement latency files of Intel's perfmon tree.
#pragma once

#include "tools/import/json_rows.hpp"

namespace pmukit::import {

/// Gives the table's events their default latencies.
void add_retire_latencies(const RowContext& context, const catalog::DraftNode& file);

/// Adds the metrics in Linux's language and under Linux's names, so that they can stand in for Linux's. One
/// that the language can't express is left out with a note.
void add_perfmon_metrics(const RowContext& context, const catalog::DraftNode& file);

}  // namespace pmukit::import
