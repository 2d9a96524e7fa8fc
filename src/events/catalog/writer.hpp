#pragma once

#include <string>

#include "base/error.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::catalog {

/// The bytes of a catalog file. Equal drafts give equal bytes.
Result<std::string> write(const Draft& draft);

}  // namespace pmukit::catalog
