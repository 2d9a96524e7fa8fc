// The loop of `top`: intervals, keys, and changes of view.
#pragma once

#include "source.hpp"

namespace pmukit::commands {

/// Whether the job takes the screen and the keyboard, and so may come to any view.
[[nodiscard]] bool is_interactive(const TopJob& job);

/// Returns the exit status. `open_functions` may be null if the job can't come to that view.
Result<int> watch(const TopJob& job, OpenSource open_functions);

}  // namespace pmukit::commands
