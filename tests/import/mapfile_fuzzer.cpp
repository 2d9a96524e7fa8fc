#include <cstddef>
#include <cstdint>

#include "tools/import/mapfile.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static_cast<void>(
      pmukit::import::parse_mapfile({reinterpret_cast<const char*>(data), size}, "mapfile.csv"));
  return 0;
}
