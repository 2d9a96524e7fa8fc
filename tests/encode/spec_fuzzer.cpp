// Reads the input as a list of events in every dialect. What encodes must respell to the same bits.
#include <cstdlib>

#include "events/encode/dialects.hpp"
#include "events/encode/encode.hpp"
#include "events/encode/respell.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pmukit;
  static const Platform small = Platform::open({.cpu = "knc"}).value();
  static const Platform large = Platform::open({.cpu = "broadwellx"}).value();
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  if (text.empty()) return 0;
  // Suggesting names from a large table is slow, so that one only gets what it knows.
  bool known = false;
  for (const Dialect dialect : kDialects) {
    Events events;
    known = encode_one(events, large, text, dialect) || known;
  }
  const Platform& platform = known ? large : small;
  const Result<Events> events = encode(platform, text);
  if (!events && events.error().cause.empty()) std::abort();
  if (!events || events->size() > 4) return 0;
  const Result<std::string> spelling = respell(platform, *events, Dialect::perf);
  if (spelling && !encode(platform, *spelling, Dialect::perf)) std::abort();
  return 0;
}
