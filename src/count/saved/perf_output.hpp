// Reads what `perf stat -x` and `perf stat -j` print.
#pragma once

#include "count/saved/counts.hpp"

namespace pmukit::saved {

/// Lines that aren't counts, such as the command's own messages, are passed over with a note. Each run that
/// was appended to the file is a run.
Result<std::unique_ptr<Source>> parse_perf_output(std::string name, std::string_view text);

}  // namespace pmukit::saved
