#pragma once

#include <span>
#include <string_view>

#include "cli/shared/command.hpp"

namespace pmukit::cli {

using Commands = std::span<const Command* const>;

/// Runs the command that the first word names, or prints the help or the version.
Result<int> dispatch(Commands commands, std::string_view version, Arguments arguments);

}  // namespace pmukit::cli
