#include "cli/shared/command.hpp"

namespace pmukit::commands {

extern const cli::Command script_command;
const cli::Command script_command = {
    "script", "Print a recording's samples one by one",
    [](cli::Arguments arguments) { return cli::exec_helper("script", arguments); }};

}  // namespace pmukit::commands
