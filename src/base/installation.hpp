#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"

namespace pmukit {

/// Finds a file of this installation, such as "share/pmukit/pmukit.catalog", from the place of the program or
/// library that holds this code. An installed tree therefore works wherever it is moved.
Result<std::string> installed_file(std::string_view relative);

}  // namespace pmukit
