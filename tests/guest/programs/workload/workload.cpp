// Does each of verify's workloads at two sizes, for other tools to count, and prints a line for each run.
//   workload run     NAME STEPS; each run is one call of `measured`.
//   workload trace   NAME STEPS INSTRUCTIONS JUMPS, by single-stepping those that stay in user mode.
#include "tools/workload/workload.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

using pmukit::workload::Workload;

namespace {

/// Where a stopped task is, on the architectures whose instructions all have four bytes.
std::uint64_t program_counter(int pid) {
  constexpr std::size_t kPlace = 32;  // After arm64's 31 registers and stack pointer, or POWER's 32.
  std::array<std::uint64_t, 64> registers{};
  iovec all{registers.data(), sizeof registers};
  ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &all);
  return registers[kPlace];
}

void trace(const Workload& work, std::uint64_t steps) {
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
    if (ptrace(PTRACE_SINGLESTEP, pid, nullptr, nullptr) != 0) std::abort();
  }
  std::printf(" %ld %ld", instructions, jumps);
}

}  // namespace

extern "C" [[gnu::noinline]] void measured(const Workload& work, std::uint64_t steps) {
  work.run(steps);
  asm volatile("");  // No tail call.
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const bool tracing = std::string_view(argv[1]) == "trace";
  constexpr std::array<std::size_t, 3> kCaches = {32 << 10, 256 << 10, 8 << 20};
  for (const Workload& work : pmukit::workload::make_workloads(kCaches)) {
    if (tracing && !work.in_user_mode) continue;
    const std::uint64_t small = tracing ? 10 : work.steps;
    for (const std::uint64_t steps : {small, small * pmukit::workload::kLargestMultiple}) {
      if (!work.prepare()) return 1;
      std::printf("%s %lu", std::string(work.name).c_str(), steps);
      tracing ? trace(work, steps) : measured(work, steps);
      std::printf("\n");
    }
  }
}
