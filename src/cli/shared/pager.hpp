#pragma once

#include <string_view>

#include "base/error.hpp"

namespace pmukit::cli {

/// Writes to standard output. On a terminal, text of more than a screen goes through $PAGER, or less.
Result<void> print_paged(std::string_view text);

}  // namespace pmukit::cli
