// Reads the input as OProfile's `events`, and what follows a form feed as its `unit_masks`.
#include "base/text.hpp"
#include "tools/import/oprofile.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pmukit;
  const auto files = cut({reinterpret_cast<const char*>(data), size}, '\f');
  const auto read = [&](const std::string& path) -> Result<std::string> {
    return std::string(path.ends_with("events") ? files.first : files.second);
  };
  catalog::Draft draft;
  static_cast<void>(import::read_oprofile(draft, "i386/fuzz", size % 2 == 0 ? "fuzz" : "power8", read));
  return 0;
}
