#pragma once

#include <string>

#include "base/error.hpp"
#include "events/machine/machine.hpp"

namespace pmukit {

/// Saves what `Machine` reads into a new folder, for `Machine::from_sysroot`. Only named files are copied, so
/// no host name, serial number, process or probe is. The folder appears whole or not at all.
Result<void> save_snapshot(const Machine& machine, const std::string& folder);

}  // namespace pmukit
