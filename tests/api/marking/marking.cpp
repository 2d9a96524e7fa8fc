// Marks regions around known work: writes to one word at a fixed address, which a breakpoint counts.
//   marking STEP...
// +NAME and -NAME begin and end a region, and a number writes so many times. `thread` and `fork` do the steps
// up to the next `end` in another thread or process, and wait for it. `kill` is SIGKILL.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "pmukit/regions.hpp"

namespace {

void follow(std::span<const std::string> steps, volatile std::uint64_t* word) {
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    if (step->starts_with('+')) {
      pmukit::region_begin(step->substr(1));
    } else if (step->starts_with('-')) {
      pmukit::region_end(step->substr(1));
    } else if (*step == "kill") {
      kill(getpid(), SIGKILL);
    } else if (*step == "thread" || *step == "fork") {
      const std::span<const std::string> inner(step + 1, std::find(step, steps.end(), "end"));
      if (*step == "thread") {
        std::thread(follow, inner, word).join();
      } else if (fork() == 0) {
        follow(inner, word);
        _exit(0);
      } else {
        wait(nullptr);
      }
      step += std::ssize(inner) + 1;
    } else {
      for (int left = std::stoi(*step); left > 0; --left) *word = 1;
    }
  }
}

}  // namespace

int main(int count, char** words) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the test names this address.
  void* page = mmap(reinterpret_cast<void*>(0x10000000), 4096, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  if (page == MAP_FAILED) return 1;
  follow(std::vector<std::string>(words + 1, words + count), static_cast<std::uint64_t*>(page));
}
