// The least that recording and reporting could cost.
// `record FILE COMMAND`: opens and maps one event on each CPU, runs the command, and writes the rings out.
// `report FILE`: visits each record of a perf.data file, and names nothing.
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstring>

namespace {

int record(const char* path, char** command) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.sample_period = 250'000;
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN;
  attr.disabled = attr.inherit = attr.enable_on_exec = attr.exclude_kernel = attr.exclude_callchain_kernel =
      1;
  attr.mmap = attr.comm = 1;
  const auto page = static_cast<std::size_t>(getpagesize());
  std::array<perf_event_mmap_page*, 1024> rings{};
  std::size_t count = 0;
  for (const long cpus = sysconf(_SC_NPROCESSORS_ONLN);
       count < rings.size() && static_cast<long>(count) < cpus; ++count) {
    const auto fd = static_cast<int>(syscall(SYS_perf_event_open, &attr, 0, count, -1, PERF_FLAG_FD_CLOEXEC));
    void* ring = mmap(nullptr, page + (512 << 10), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED) return 1;
    rings[count] = static_cast<perf_event_mmap_page*>(ring);
  }
  if (fork() == 0) _exit(execvp(command[0], command));
  wait(nullptr);
  unlink(path);
  const int out = open(path, O_WRONLY | O_CREAT, 0600);
  for (std::size_t i = 0; i < count; ++i) {
    if (write(out, reinterpret_cast<char*>(rings[i]) + page, rings[i]->data_head) < 0) return 1;
  }
  return 0;
}

int report(const char* path) {
  const int fd = open(path, O_RDONLY);
  const void* file =
      mmap(nullptr, static_cast<std::size_t>(lseek(fd, 0, SEEK_END)), PROT_READ, MAP_PRIVATE, fd, 0);
  if (file == MAP_FAILED) return 1;
  const auto* words =
      static_cast<const std::uint64_t*>(file);  // The header's sixth and seventh place the data.
  std::uint64_t sum = 0;
  for (std::uint64_t at = words[5] / 8, end = at + words[6] / 8; at < end;) {
    const std::uint64_t next = at + (words[at] >> 48) / 8;
    while (at < next) sum += words[at++];
  }
  return sum == 0 ? 1 : 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 3 && std::strcmp(argv[1], "record") == 0) return record(argv[2], argv + 3);
  return argc == 3 ? report(argv[2]) : 2;
}
