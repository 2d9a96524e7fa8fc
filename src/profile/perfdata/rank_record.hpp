// A recording's place in a parallel job. It is an event update of a kind that perf skips, and comes before
// the kernel's records, so a file that was cut short has it too.
#pragma once

#include "base/rank.hpp"
#include "profile/perfdata/stream.hpp"

namespace pmukit::perfdata {

/// perf needs an update to name some event of the recording.
[[nodiscard]] std::string rank_record(const Rank& rank, const EventType& event);

/// `records` is at the start of a recording. None if it was made outside a job, or by perf.
[[nodiscard]] std::optional<Rank> recorded_rank(RecordStream records);

}  // namespace pmukit::perfdata
