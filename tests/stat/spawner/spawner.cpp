// Starts a thread each millisecond, beside 300 idle ones. It prints a line when it has begun, and stops at a
// line of input. Each thread then stores ten times to the address 0x20000000, and it prints how many stores
// that made.
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <latch>
#include <thread>
#include <vector>

int main() {
  constexpr std::size_t kIdle = 300, kMost = 3000, kStores = 10;
  void* page = mmap(reinterpret_cast<void*>(0x20000000), sizeof(int), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1, 0);
  if (page == MAP_FAILED) return 1;
  std::latch go(1);
  std::vector<std::jthread> threads;
  const auto work = [&] {
    go.wait();
    for (std::size_t i = 0; i < kStores; ++i) *static_cast<volatile int*>(page) = 1;
  };
  while (threads.size() < kIdle) threads.emplace_back(work);
  std::puts("");
  std::fflush(stdout);
  for (pollfd input{.fd = STDIN_FILENO, .events = POLLIN}; poll(&input, 1, 1) == 0;) {
    if (threads.size() < kMost) threads.emplace_back(work);
  }
  const std::size_t stores = threads.size() * kStores;
  go.count_down();
  threads.clear();
  std::printf("%zu\n", stores);
}
