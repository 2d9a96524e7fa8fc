#include "cli/shared/command.hpp"

namespace pmukit::commands {

extern const cli::Command diff_command;
const cli::Command diff_command = {"diff", "Compare two recordings", [](cli::Arguments arguments) {
                                     return cli::exec_helper("diff", arguments);
                                   }};

}  // namespace pmukit::commands
