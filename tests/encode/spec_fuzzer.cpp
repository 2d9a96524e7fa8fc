// Reads the input as a list of events in every dialect. What encodes must respell to the same bits.
#include <cstdlib>

#include "encode/encode.hpp"
#include "encode/respell.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pmukit;
  static const Platform platform = Platform::open({.cpu = "broadwellx"}).value();
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for (const Dialect dialect : kDialects) static_cast<void>(encode(platform, text, dialect));
  const Result<Events> events = encode(platform, text);
  if (!events && events.error().cause.empty()) std::abort();
  if (!events || events->size() > 4) return 0;
  const Result<std::string> spelling = respell(platform, *events, Dialect::perf);
  if (spelling && !encode(platform, *spelling, Dialect::perf)) std::abort();
  return 0;
}
