// `pmukit catalog update`.
#pragma once

#include "cli/shared/command.hpp"

namespace pmukit::commands {

Result<int> run_catalog_update(cli::Arguments arguments);

}  // namespace pmukit::commands
