#include "cli/compat/counting/tools.hpp"

int main(int argc, char** argv) {
  using namespace pmukit;
  return cli::run({.run = commands::run_as_named, .failure_status = 1},
                  {argv, static_cast<std::size_t>(argc)});
}
