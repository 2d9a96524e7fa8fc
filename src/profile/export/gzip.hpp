#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"

namespace pmukit::profile {

Result<std::string> gzip(std::string_view plain);

}  // namespace pmukit::profile
