// Reads the input as a user's TOML, compiles it, and checks the result.
#include "events/catalog/writer.hpp"
#include "tools/import/corrections.hpp"
#include "tools/import/toml.hpp"
#include "tools/lint/lint.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pmukit;
  catalog::Draft draft;
  if (!catalog::parse_toml(draft, {reinterpret_cast<const char*>(data), size}, "fuzz.toml")) return 0;
  if (!import::finish_toml(draft) || !import::apply_corrections(draft, draft.documents)) return 0;
  const auto file = catalog::Catalog::from_bytes(catalog::write(draft).value(), "fuzz").value();
  static_cast<void>(
      lint::check({.subject = file, .installed = file, .against = size % 2 == 0 ? file : nullptr}));
  return 0;
}
