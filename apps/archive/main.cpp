#include "cli/shared/command.hpp"

namespace pmukit::commands {
extern const cli::Command archive_helper;
}  // namespace pmukit::commands

int main(int argc, char** argv) {
  return pmukit::cli::run_main(pmukit::commands::archive_helper, argc, argv);
}
