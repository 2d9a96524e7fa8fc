#include "cli/shared/command.hpp"

namespace pmukit::commands {

extern const cli::Command catalog_command;
const cli::Command catalog_command = {
    .name = "catalog",
    .summary = "Compile Linux's, Intel's, OProfile's or your own tables",
    .run = [](cli::Arguments arguments) { return cli::exec_helper("catalog", arguments); },
};

}  // namespace pmukit::commands
