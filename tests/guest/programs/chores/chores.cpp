// Work whose counts are known. It runs on the host as well as in guests.
//
//   chores faults N       touches N fresh pages
//   chores stores N       stores N times to the address 0x20000000
//   chores threads T N    starts T threads, prints a line and waits for one; then each of them, and one more
//   that
//                         starts only now, stores N times; then it prints another line
//   chores phases SEED N  runs about N million instructions, in spells of user mode and of kernel mode
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <latch>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

#include "../spin.hpp"

namespace {

constexpr std::uintptr_t kWatched = 0x20000000;

void fault(std::uint64_t pages) {
  const auto size = static_cast<std::size_t>(getpagesize());
  void* memory = mmap(nullptr, pages * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, pages * size, MADV_NOHUGEPAGE);
  for (std::size_t page = 0; page < pages; ++page) static_cast<volatile char*>(memory)[page * size] = 1;
}

void store(std::uint64_t times) {
  for (std::uint64_t i = 0; i < times; ++i) *reinterpret_cast<volatile int*>(kWatched) = 1;
}

bool store_in_threads(std::uint64_t count, std::uint64_t times) {
  std::latch go(1);
  std::vector<std::jthread> threads;
  const auto work = [&] {
    go.wait();
    store(times);
  };
  while (threads.size() < count) threads.emplace_back(work);
  char line = '\n';
  const bool told = write(STDOUT_FILENO, &line, 1) == 1 && read(STDIN_FILENO, &line, 1) == 1;
  go.count_down();
  threads.emplace_back(work);
  threads.clear();
  return told && write(STDOUT_FILENO, &line, 1) == 1;
}

/// Each spell is 1 to 30 million instructions: from a quarter of a scheduler tick to several.
bool alternate(std::uint64_t seed, std::uint64_t millions) {
  constexpr std::uint64_t kCallsPerMillion = 10;  // Of getrandom, which computes in the kernel.
  std::mt19937_64 random(seed);
  std::array<char, 4096> bytes{};
  bool in_kernel = false;
  for (std::uint64_t done = 0; done < millions; in_kernel = !in_kernel) {
    const std::uint64_t spell = 1 + random() % 30;
    done += spell;
    if (!in_kernel) pmukit::guest::spin(spell * 500'000);
    for (std::uint64_t call = 0; in_kernel && call < spell * kCallsPerMillion; ++call) {
      if (getrandom(bytes.data(), bytes.size(), GRND_INSECURE) < 0) return false;
    }
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const std::string_view job = argv[1];
  const std::uint64_t first = std::strtoull(argv[2], nullptr, 10);
  const std::uint64_t last = std::strtoull(argv[argc - 1], nullptr, 10);
  if (mmap(reinterpret_cast<void*>(kWatched), sizeof(int), PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1, 0) == MAP_FAILED) {
    return 1;
  }
  if (job == "faults") fault(first);
  if (job == "stores") store(first);
  if (job == "threads") return store_in_threads(first, last) ? 0 : 1;
  if (job == "phases") return alternate(first, last) ? 0 : 1;
  return 0;
}
