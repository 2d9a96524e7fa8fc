#include "cli/shared/command.hpp"

namespace pmukit::commands {
extern const cli::Command top_helper;
}  // namespace pmukit::commands

int main(int argc, char** argv) { return pmukit::cli::run_main(pmukit::commands::top_helper, argc, argv); }
