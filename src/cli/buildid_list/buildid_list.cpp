#include "cli/shared/command.hpp"

namespace pmukit::commands {

extern const cli::Command buildid_list_command;
const cli::Command buildid_list_command = {
    "buildid-list", "List the build ids of a recording's binaries",
    [](cli::Arguments arguments) { return cli::exec_helper("buildid-list", arguments); }};

}  // namespace pmukit::commands
