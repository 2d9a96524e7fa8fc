#include "cli/shared/command.hpp"

namespace pmukit::commands {

extern const cli::Command record_command = {
    "record", "Sample events into a perf.data file",
    [](cli::Arguments arguments) { return cli::exec_helper("record", arguments); }, cli::kExitOwnFailure};

}  // namespace pmukit::commands
