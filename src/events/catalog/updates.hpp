// Where `catalog update` keeps the catalogs that it makes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "events/catalog/catalog.hpp"

namespace pmukit::catalog {

enum class UpdateScope : std::uint8_t {
  user,    // In $XDG_DATA_HOME/pmukit. It is preferred.
  system,  // Beside the shipped catalog.
};

/// An update holds a copy of the shipped descriptors, so its name has the shipped catalog's fingerprint, and
/// another build of pmukit ignores it. None for a user without a home.
[[nodiscard]] std::optional<std::string> update_path(const Catalog& shipped, UpdateScope scope);

}  // namespace pmukit::catalog
