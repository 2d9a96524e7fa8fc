#include "cli/shared/command.hpp"

namespace pmukit::commands {

extern const cli::Command lint_command;
const cli::Command lint_command = {
    .name = "lint",
    .summary = "Find faults in event tables",
    .run = [](cli::Arguments arguments) { return cli::exec_helper("lint", arguments); },
};

}  // namespace pmukit::commands
