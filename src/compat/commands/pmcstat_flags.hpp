// The flags of FreeBSD's pmcstat.
#pragma once

#include "compat/commands/flag_table.hpp"

namespace pmukit::compat {

extern const FlagTable kPmcstat;

}  // namespace pmukit::compat
