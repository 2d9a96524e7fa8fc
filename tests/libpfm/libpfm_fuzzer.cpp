// Any text is encoded or refused with a reason, and what is encoded can be spelt again with the same bits.
#include <cstdint>
#include <cstdlib>

#include "events/encode/libpfm.hpp"
#include "support/result.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pmukit;  // NOLINT(google-build-using-namespace)
  static const Platform platform = test::must(Platform::open({.cpu = "broadwellx"}));
  // Chance alone would seldom find an event, so the first byte chooses how the spec starts.
  constexpr std::array kStarts = {"",
                                  "hsw::",
                                  "L2_RQSTS:",
                                  "OFFCORE_RESPONSE_0:",
                                  "skl::FRONTEND_RETIRED:",
                                  "bdx_unc_cbo1::UNC_C_TOR_INSERTS:",
                                  "amdzen5::ls_dispatch.",
                                  "perf::PERF_COUNT_HW_CACHE_L1D:",
                                  "MEM_TRANS_RETIRED:LOAD_LATENCY:",
                                  "r1a8:"};
  if (size == 0) return 0;
  const std::string spec =
      kStarts.at(data[0] % kStarts.size()) + std::string(reinterpret_cast<const char*>(data) + 1, size - 1);
  Events events;
  const Result<void> encoded = encode_libpfm(events, platform, spec);
  if (encoded.has_value() == events.empty()) std::abort();
  if (!encoded) return 0;
  events.front().label = spec;
  if (const Result<std::string> again = respell_libpfm(platform, events)) {
    Events same;
    if (!encode_libpfm(same, platform, *again) || same.front().config != events.front().config) std::abort();
  }
  return 0;
}
