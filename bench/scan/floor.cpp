// The kernel calls of a sweep of software/config=0..255/ over `true`, all in one run, and nothing else.
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdint>

int main() {
  std::array<long, 256> counters{};
  perf_event_attr attr{.type = PERF_TYPE_SOFTWARE, .size = sizeof attr};
  attr.disabled = attr.inherit = attr.enable_on_exec = attr.exclude_kernel = 1;
  for (long& counter : counters) {
    counter = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    ++attr.config;
  }
  if (fork() == 0) _exit(execlp("true", "true", nullptr));
  wait(nullptr);
  for (const long counter : counters) {
    std::uint64_t value = 0;
    if (counter >= 0 && read(static_cast<int>(counter), &value, sizeof value) < 0) return 1;
  }
}
