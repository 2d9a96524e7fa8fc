#include "count/run/task_ends.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "events/machine/tasks.hpp"

namespace pmukit::count {

TaskEnds::TaskEnds(const Target& target) : threads_(target.threads) {
  constexpr std::size_t kMostDescriptors = 2;  // Within what a counter set leaves free.
  for (const int process : target.processes) {
    Fd ending(owned_.size() < kMostDescriptors ? static_cast<int>(syscall(SYS_pidfd_open, process, 0)) : -1);
    if (!ending) {
      processes_.push_back(process);
      continue;
    }
    watched_.push_back({.fd = ending.get(), .events = POLLIN});
    owned_.push_back(std::move(ending));
  }
}

bool TaskEnds::ended() {
  std::erase_if(watched_, [](const pollfd& process) { return process.revents != 0; });
  // One that lives is enough, so the others needn't be looked at yet.
  while (!threads_.empty() && tasks::has_exited(threads_.back())) threads_.pop_back();
  while (!processes_.empty() &&
         std::ranges::all_of(tasks::threads_of(processes_.back()).value_or(std::vector<int>()),
                             tasks::has_exited)) {
    processes_.pop_back();
  }
  return watched_.empty() && !needs_polling();
}

}  // namespace pmukit::count
