#include "cli/shared/command.hpp"

namespace pmukit::commands {

extern const cli::Command archive_command = {
    "archive", "Pack a recording with its binaries, for another machine",
    [](cli::Arguments arguments) { return cli::exec_helper("archive", arguments); }};

}  // namespace pmukit::commands
