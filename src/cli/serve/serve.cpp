#include "cli/shared/command.hpp"

namespace pmukit::commands {

extern const cli::Command serve_command;
const cli::Command serve_command = {
    .name = "serve",
    .summary = "Export counters to Prometheus",
    .run = [](cli::Arguments arguments) { return cli::exec_helper("serve", arguments); },
};

}  // namespace pmukit::commands
