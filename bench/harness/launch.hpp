#pragma once

namespace pmukit::bench {

/// What the launcher writes to its standard output after one run of a command.
struct Launch {
  int wait_status;
  double wall;
  double cpu;
  double peak_bytes;
};

}  // namespace pmukit::bench
