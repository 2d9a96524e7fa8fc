#include "events/catalog/updates.hpp"

#include <cstdlib>

#include "base/format.hpp"

namespace pmukit::catalog {
namespace {

std::optional<std::string> user_folder() {
  if (const char* data = secure_getenv("XDG_DATA_HOME"); data != nullptr && *data == '/')
    return format("{}/pmukit", data);
  if (const char* home = secure_getenv("HOME"); home != nullptr && *home == '/')
    return format("{}/.local/share/pmukit", home);
  return std::nullopt;
}

}  // namespace

std::optional<std::string> update_path(const Catalog& shipped, UpdateScope scope) {
  const std::optional<std::string> folder =
      scope == UpdateScope::user ? user_folder() : shipped.name().substr(0, shipped.name().rfind('/'));
  if (!folder) return std::nullopt;
  return format("{}/updated-{:016x}.catalog", *folder, shipped.fingerprint());
}

}  // namespace pmukit::catalog
