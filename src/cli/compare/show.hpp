#pragma once

#include <span>
#include <string>

#include "cli/shared/output.hpp"
#include "tools/compare/compare.hpp"

namespace pmukit::commands {

/// `commands` are as the user wrote them.
Result<void> show_comparison(const compare::Comparison& comparison, std::span<const std::string> commands,
                             cli::Format format);
/// A table for a pull request.
Result<void> show_comparison_as_markdown(const compare::Comparison& comparison,
                                         std::span<const std::string> commands);

}  // namespace pmukit::commands
