#include "events/spec/dialect.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit {
namespace {

constexpr std::array<std::string_view, 6> kDialectNames = {"auto",    "perf",   "libpfm",
                                                           "pmcstat", "ocount", "operf"};

}  // namespace

Result<Dialect> parse_dialect(std::string_view name) {
  for (std::size_t i = 0; i < kDialectNames.size(); ++i) {
    if (same_name(name, kDialectNames[i])) return static_cast<Dialect>(i);
  }
  return fail(ErrorKind::usage, format("unknown dialect '{}'", name),
              "use one of " + join(kDialectNames, ", "));
}

std::string_view to_string(Dialect dialect) { return kDialectNames.at(static_cast<std::size_t>(dialect)); }

}  // namespace pmukit
