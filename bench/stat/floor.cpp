// Only the kernel calls that `stat` can't do without.
//
//   stat_floor COMMAND [EVENTS]            counts task-clock and page faults, or EVENTS counters, over a
//   command stat_floor -p PID                      counts those two on each thread of a process, over `true`
//   stat_floor INTERVALS EVENTS GROUP      reads EVENTS counters on each CPU, in groups of GROUP, every 10 ms
#include <dirent.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

namespace {

constexpr int kMostGroups = 1 << 16;
std::array<std::uint64_t, 1024> words;
std::array<int, kMostGroups> leaders;

int open_counter(std::uint64_t config, int task, int cpu, int leader) {
  perf_event_attr attr{.type = PERF_TYPE_SOFTWARE, .size = sizeof attr, .config = config};
  attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attr.inherit = attr.exclude_kernel = task >= 0;
  attr.disabled = attr.enable_on_exec = task == 0 && leader < 0;
  const auto fd = static_cast<int>(syscall(SYS_perf_event_open, &attr, task, cpu, leader, 0));
  if (fd < 0) _exit(1);
  return fd;
}

int run_and_read(const char* command, std::size_t groups) {
  if (vfork() == 0) _exit(execlp(command, command, nullptr));  // NOLINT(clang-analyzer-*fork)
  wait(nullptr);
  for (std::size_t i = 0; i < groups; ++i) {
    if (read(leaders[i], words.data(), sizeof words) <= 0) return 1;
  }
  return 0;
}

int count_command(const char* command, int events) {
  constexpr int kGroup = 32;  // Adding to a group takes time in proportion to its size.
  std::size_t groups = 0;
  for (int event = 0; event < events; ++event) {
    const bool leads = event % kGroup == 0;
    const int fd = open_counter(event == 0 ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_PAGE_FAULTS, 0, -1,
                                leads ? -1 : leaders[groups - 1]);
    if (leads) leaders[groups++] = fd;
  }
  return run_and_read(command, groups);
}

int count_threads(const char* process) {
  std::array<char, 64> path{};
  std::snprintf(path.data(), path.size(), "/proc/%s/task", process);
  DIR* folder = opendir(path.data());
  if (folder == nullptr) return 1;
  std::size_t groups = 0;
  while (const dirent* entry = readdir(folder)) {
    const int thread = std::atoi(entry->d_name);
    if (thread == 0) continue;
    leaders[groups] = open_counter(PERF_COUNT_SW_TASK_CLOCK, thread, -1, -1);
    open_counter(PERF_COUNT_SW_PAGE_FAULTS, thread, -1, leaders[groups++]);
  }
  closedir(folder);
  return run_and_read("true", groups);
}

int poll_cpus(int intervals, int events, int group) {
  const auto cpus = static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN));
  std::size_t groups = 0;
  for (std::size_t cpu = 0; cpu < cpus; ++cpu) {
    for (int event = 0; event < events; ++event) {
      const bool leads = event % group == 0;
      const int fd = open_counter(PERF_COUNT_SW_PAGE_FAULTS, -1, static_cast<int>(cpu),
                                  leads ? -1 : leaders[groups - 1]);
      if (leads && groups == kMostGroups) return 1;
      if (leads) leaders[groups++] = fd;
    }
  }
  for (int interval = 0; interval < intervals; ++interval) {
    const timespec pause{.tv_nsec = 10'000'000};
    nanosleep(&pause, nullptr);
    const auto here = static_cast<std::size_t>(sched_getcpu());
    for (std::size_t step = 0; step < cpus; ++step) {
      const std::size_t cpu = (here + step) % cpus;
      cpu_set_t there{};
      CPU_SET(cpu, &there);
      if (step != 0 && groups > cpus) sched_setaffinity(0, sizeof there, &there);
      for (std::size_t i = cpu * groups / cpus; i < (cpu + 1) * groups / cpus; ++i) {
        if (read(leaders[i], words.data(), sizeof words) <= 0) return 1;
      }
    }
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 3 && std::strcmp(argv[1], "-p") == 0) return count_threads(argv[2]);
  if (argc == 2 || argc == 3) return count_command(argv[1], argc == 3 ? std::atoi(argv[2]) : 2);
  return argc == 4 ? poll_cpus(std::atoi(argv[1]), std::atoi(argv[2]), std::atoi(argv[3])) : 2;
}
