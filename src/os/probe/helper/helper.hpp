#pragma once

#include <span>

namespace pmukit::probe {

/// The program pmukit-probe, which os/probe/answer.hpp describes. `words` are its arguments.
int run_helper(std::span<char* const> words);

}  // namespace pmukit::probe
