// What a command says beside its results: what it can't count here, and what it did instead.
#pragma once

#include "base/error.hpp"

namespace pmukit::cli {

inline constexpr std::string_view kQuietHelp = "Don't say that this machine lacks a PMU or a permission";

/// With `quiet`, leaves out what is the same on every run. A note on this run's numbers is always printed.
void say_note(const Error& note, bool quiet);

}  // namespace pmukit::cli
