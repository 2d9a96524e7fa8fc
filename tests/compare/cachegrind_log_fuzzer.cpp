#include <cstdint>
#include <cstdlib>

#include "count/run/cachegrind_log.hpp"

/// The totals don't depend on where the reads end.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::size_t kLongestWholeLine = 4096;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for (const bool phased : {false, true}) {
    pmukit::count::CachegrindLog whole(phased), halves(phased);
    whole.add(text);
    halves.add(text.substr(0, size / 2));
    halves.add(text.substr(size / 2));
    const bool agree = whole.totals().instructions == halves.totals().instructions &&
                       whole.unfinished() == halves.unfinished();
    if (!agree && size <= kLongestWholeLine) std::abort();
  }
  return 0;
}
