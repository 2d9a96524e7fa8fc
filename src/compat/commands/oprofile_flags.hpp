// The flags of OProfile 1.4's tools.
#pragma once

#include "compat/commands/flag_table.hpp"

namespace pmukit::compat {

extern const FlagTable kOcount, kOperf, kOphelp, kOpreport, kOpannotate;

/// Where operf keeps recordings, and where opreport looks: SESSION_DIR/samples.
[[nodiscard]] std::string samples_folder(const CommandLine& line);

}  // namespace pmukit::compat
