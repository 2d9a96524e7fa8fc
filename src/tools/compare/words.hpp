#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace pmukit::compare {

/// Splits a command as a shell would, with its quotes and backslashes. What only a shell could do, such as a
/// pipe, a variable or a glob, is an error.
Result<std::vector<std::string>> split_words(std::string_view command);

}  // namespace pmukit::compare
