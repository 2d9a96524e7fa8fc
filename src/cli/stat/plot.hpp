#pragma once

#include "layout.hpp"

namespace pmukit::commands {

/// One HTML page that plots each event and metric over time. Each interval is added to its end, so it can be
/// read while the counting goes on, and after that has been killed.
std::unique_ptr<StatLayout> make_stat_plot(const StatLayout::Context& context);

}  // namespace pmukit::commands
