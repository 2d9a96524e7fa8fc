// Reads the input as a formula, and as a file of metrics.
#include "events/metrics/metrics.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pmukit;
  static const Platform hybrid = Platform::open({.cpu = "alderlake"}).value();
  static const Platform small = Platform::open({.cpu = "knc"}).value();
  const std::string text(reinterpret_cast<const char*>(data), size);
  // Suggesting names from a large table is slow.
  const Platform& platform = size % 32 == 0 ? hybrid : small;
  // Any other selection could name a file to read.
  for (const metrics::Request& request :
       {metrics::Request{.selections = {"m.toml"}, .files = {{"m.toml", text}}},
        metrics::Request{.selections = {"x"}, .definitions = {"x=" + text + " "}}}) {
    Events events;
    if (const auto set = metrics::MetricSet::resolve(events, platform, request)) {
      static_cast<void>(set->evaluate(
          [](std::size_t, std::uint32_t item) {
            return metrics::Input{1.0 * item, Status::exact, 1};
          },
          1));
    }
  }
  return 0;
}
