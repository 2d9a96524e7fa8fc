#include "fuzzing.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static pmukit::saved::Reevaluation metrics({.metrics = {"ipc", "rate=page-faults/duration_time"},
                                              .topdown_level = 1,
                                              .platform = {.cpu = "skylake"}});
  pmukit::test::load_and_merge({reinterpret_cast<const char*>(data), size}, metrics);
  return 0;
}
