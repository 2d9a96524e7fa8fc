#include "cli/compat/reports/readers.hpp"

int main(int argc, char** argv) {
  return pmukit::cli::run_main({.run = pmukit::commands::run_reader}, argc, argv);
}
