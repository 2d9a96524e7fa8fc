#include "cli/shared/command.hpp"

namespace pmukit::commands {
extern const cli::Command buildid_list_helper;
}  // namespace pmukit::commands

int main(int argc, char** argv) {
  return pmukit::cli::run_main(pmukit::commands::buildid_list_helper, argc, argv);
}
