#include <cstdint>
#include <cstdlib>

#include "tools/compare/words.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto words = pmukit::compare::split_words({reinterpret_cast<const char*>(data), size});
  if (words && (words->empty() || words->size() > size)) std::abort();
  return 0;
}
