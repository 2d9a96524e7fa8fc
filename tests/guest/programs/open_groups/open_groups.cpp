// `open_groups [--run]` asks the driver about each line of standard input, and uses none of pmukit to do so.
//
// A line has groups, each ended by ';', of events written "TYPE CONFIG CONFIG1 PRECISE" in hexadecimal. The
// answer is "refused" and the errno, or "ok". With --run, the line's groups are also started together, and
// the answer is "starved" unless all of them count all the time.
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

struct Descriptors {
  std::array<int, 256> all{};
  std::size_t count = 0;

  void add(int fd) { all[count++] = fd; }
  void close_all() {
    while (count > 0) close(all[--count]);
  }
};

int open_next(char*& text, int leader) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = static_cast<std::uint32_t>(std::strtoull(text, &text, 16));
  attr.config = std::strtoull(text, &text, 16);
  attr.config1 = std::strtoull(text, &text, 16);
  attr.precise_ip = std::strtoull(text, &text, 16) & 3;
  attr.sample_period = attr.precise_ip > 0 ? 1'000'003 : 0;
  attr.sample_type = PERF_SAMPLE_DATA_SRC;
  attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  // Drivers leave disabled events out of their check, unless those are to start at an exec.
  attr.disabled = attr.enable_on_exec = leader < 0;
  return static_cast<int>(syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0));
}

/// 0, or the errno of the first refusal.
int open_line(char* text, Descriptors& events, Descriptors& leaders) {
  for (int leader = -1; *text != '\n' && events.count < events.all.size();) {
    const int fd = open_next(text, leader);
    if (fd < 0) return errno;
    events.add(fd);
    if (leader < 0) leaders.add(leader = fd);
    if (*text != ';') continue;
    ++text;
    leader = -1;
  }
  return 0;
}

bool all_run(const Descriptors& leaders) {
  for (std::size_t i = 0; i < leaders.count; ++i) ioctl(leaders.all[i], PERF_EVENT_IOC_ENABLE, 0);
  usleep(1);  // A driver may schedule a group once, and fail the second time.
  for (std::size_t i = 0; i < leaders.count; ++i) {
    struct {
      std::uint64_t value, enabled, running;
    } reading{};
    if (read(leaders.all[i], &reading, sizeof reading) < 0 || reading.running == 0) return false;
    if (reading.running != reading.enabled) return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** /*argv*/) {
  // While this one is open, the kernel doesn't patch its own code for every group.
  perf_event_attr keeper{.type = PERF_TYPE_SOFTWARE, .size = sizeof keeper, .config = PERF_COUNT_SW_DUMMY};
  syscall(SYS_perf_event_open, &keeper, 0, -1, -1, 0);

  std::array<char, 16384> line{};
  while (std::fgets(line.data(), line.size(), stdin) != nullptr) {
    Descriptors events, leaders;
    if (const int code = open_line(line.data(), events, leaders)) {
      std::printf("refused %d\n", code);
    } else {
      std::puts(argc > 1 && !all_run(leaders) ? "starved" : "ok");
    }
    events.close_all();
  }
}
