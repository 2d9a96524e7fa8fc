#include "cli/shared/command.hpp"

namespace pmukit::commands {

extern const cli::Command annotate_command;
const cli::Command annotate_command = {
    "annotate", "Show a function's source and instructions, with their samples",
    [](cli::Arguments arguments) { return cli::exec_helper("annotate", arguments); }};

}  // namespace pmukit::commands
