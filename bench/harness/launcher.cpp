// Runs one command and reports its cost. A child's peak memory starts at that of the process that spawned it,
// so commands are started from this tiny program and not from the benchmark.
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ctime>

#include "launch.hpp"

namespace {

double now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

double seconds(timeval time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const int results = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
  const int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(nowhere, STDIN_FILENO);
  dup2(nowhere, STDOUT_FILENO);

  pmukit::bench::Launch launch{};
  rusage usage{};
  pid_t child = 0;
  const double start = now();
  if (posix_spawnp(&child, argv[1], nullptr, nullptr, argv + 1, environ) != 0) return 1;
  wait4(child, &launch.wait_status, 0, &usage);
  launch.wall = now() - start;
  launch.cpu = seconds(usage.ru_utime) + seconds(usage.ru_stime);
  launch.peak_bytes = static_cast<double>(usage.ru_maxrss) * 1024;
  return write(results, &launch, sizeof launch) == sizeof launch ? 0 : 1;
}
