#include "cli/shared/command.hpp"

namespace pmukit::commands {

extern const cli::Command report_command;
const cli::Command report_command = {
    "report", "Show where a recording's samples fell",
    [](cli::Arguments arguments) { return cli::exec_helper("report", arguments); }};

}  // namespace pmukit::commands
