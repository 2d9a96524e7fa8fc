// `steps STEP...` takes these steps in order, in one thread:
//
//   spin N               executes 2N instructions in `inner`, which `outer` calls
//   cpu N                moves to a CPU
//   name TEXT            renames the thread; one that begins with "second" is in a model's second phase
//   wrmsr ADDRESS VALUE  writes a register of the current CPU
//   rdmsr ADDRESS        prints one, in decimal
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "../spin.hpp"

extern "C" [[gnu::noinline]] void inner(std::uint64_t turns) {
  // Even a leaf must have a frame, so that its caller can be found.
  asm volatile("" : : "r"(__builtin_frame_address(0)));
  pmukit::guest::spin_in_runs(turns);
}

extern "C" [[gnu::noinline]] void outer(std::uint64_t turns) {
  inner(turns);
  asm volatile("");  // No tail call.
}

namespace {

bool move_to(std::uint64_t cpu) {
  cpu_set_t only{};
  CPU_SET(cpu, &only);
  return sched_setaffinity(0, sizeof only, &only) == 0;
}

bool access_msr(std::uint64_t address, std::uint64_t& value, bool write) {
  std::array<char, 32> path{};
  std::snprintf(path.data(), path.size(), "/dev/cpu/%d/msr", sched_getcpu());
  const int fd = open(path.data(), O_RDWR | O_CLOEXEC);
  const auto offset = static_cast<off_t>(address);
  const ssize_t size =
      write ? pwrite(fd, &value, sizeof value, offset) : pread(fd, &value, sizeof value, offset);
  return close(fd) == 0 && size == sizeof value;
}

/// Takes the step at `word`, and moves past it.
bool take(char**& word) {
  const std::string_view step = *word++;
  const auto number = [&] { return std::strtoull(*word++, nullptr, 0); };
  if (step == "name") return prctl(PR_SET_NAME, *word++) == 0;
  const std::uint64_t first = number();
  if (step == "cpu") return move_to(first);
  if (step == "spin") {
    outer(first);
    return true;
  }
  std::uint64_t value = step == "wrmsr" ? number() : 0;
  if (step == "wrmsr") return access_msr(first, value, true);
  return step == "rdmsr" && access_msr(first, value, false) && std::printf("%" PRIu64 "\n", value) > 0;
}

}  // namespace

int main(int argc, char** argv) {
  for (char** word = argv + 1; word < argv + argc;) {
    const char* const step = *word;
    if (take(word)) continue;
    std::perror(step);
    return 1;
  }
}
