// workload run NAME STEPS: does that much of one of verify's workloads, for another tool to count.
// workload trace NAME STEPS: single-steps it, and prints its instructions and how many left the straight
// line.
#include "workload/workload.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace {

/// Where a stopped task is, on the architectures whose instructions all have four bytes.
std::uint64_t program_counter(int pid) {
  constexpr std::size_t kPlace = 32;  // After arm64's 31 registers and stack pointer, or POWER's 32.
  std::array<std::uint64_t, 64> registers{};
  iovec all{registers.data(), sizeof registers};
  ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &all);
  return registers[kPlace];
}

int trace(const pmukit::workload::Workload& work, std::uint64_t steps) {
  const int pid = fork();
  if (pid == 0) {
    ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
    raise(SIGSTOP);
    work.run(steps);
    _exit(0);
  }
  long instructions = 0;
  long jumps = 0;
  std::uint64_t last = 0;
  for (int status = 0; waitpid(pid, &status, 0) == pid && WIFSTOPPED(status); ++instructions) {
    const std::uint64_t here = program_counter(pid);
    jumps += here != std::exchange(last, here) + 4 ? 1 : 0;
    if (ptrace(PTRACE_SINGLESTEP, pid, nullptr, nullptr) != 0) return 1;
  }
  std::printf("%ld %ld\n", instructions, jumps);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  constexpr std::array<std::size_t, 3> kCaches = {32 << 10, 256 << 10, 8 << 20};
  const std::uint64_t steps = std::strtoull(argv[3], nullptr, 10);
  for (const pmukit::workload::Workload& work : pmukit::workload::make_workloads(kCaches)) {
    if (work.name != argv[2] || !work.prepare()) continue;
    if (std::string_view(argv[1]) == "trace") return trace(work, steps);
    work.run(steps);
    return 0;
  }
  return 2;
}
