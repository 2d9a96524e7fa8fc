// `perf test -w`. perf's own test scripts sample these two, and look for their functions by name, so the
// program exports those.
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/compat/counting/tools.hpp"

namespace {

bool workload_is_done = false;

}  // namespace

// Each reads the flag by a builtin, which is never a call, so that every sample is its own.
extern "C" [[gnu::noinline, gnu::visibility("default")]] void noploop() {
  while (!__atomic_load_n(&workload_is_done, __ATOMIC_RELAXED)) asm volatile("nop");
}

extern "C" [[gnu::noinline, gnu::visibility("default")]] void test_loop() {
  while (!__atomic_load_n(&workload_is_done, __ATOMIC_RELAXED)) asm volatile("nop; nop");
}

namespace pmukit::commands {

Result<int> run_perf_workload(CommandLine& line) {
  const std::string name = line.value("--workload").value_or("");
  if (name != "noploop" && name != "thloop")
    return fail(ErrorKind::usage, format("there is no workload '{}'", name), "use noploop or thloop");
  PMUKIT_TRY(limit_operands(line, 1));
  const std::uint64_t seconds = line.operands.empty() ? 1 : parse_unsigned(line.operands[0], 10).value_or(0);
  if (seconds == 0 || seconds > UINT32_MAX)
    return fail(ErrorKind::usage, format("'{}' is not a duration", line.operands[0]), "give whole seconds");
  for (const int signal : {SIGALRM, SIGINT})
    static_cast<void>(
        std::signal(signal, [](int) { __atomic_store_n(&workload_is_done, true, __ATOMIC_RELAXED); }));
  alarm(static_cast<unsigned>(seconds));
  if (name == "noploop") {
    noploop();
    return 0;
  }
  std::thread second(test_loop);
  test_loop();
  second.join();
  return 0;
}

}  // namespace pmukit::commands
