// `spin MILLISECONDS`: two threads each spend that much CPU time in 256 different stacks.
// `fault N`: takes N page faults.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <string_view>
#include <thread>

namespace {

template <int Depth, int Side>
[[gnu::noinline]] std::uint64_t descend(std::uint64_t path) {
  if constexpr (Depth == 0) {
    for (int i = 0; i < 300; ++i) path = (path ^ path >> 7) * 31 + Side;
    return path;
  } else {
    return Side + ((path >> Depth & 1) != 0 ? descend<Depth - 1, 1>(path) : descend<Depth - 1, 2>(path));
  }
}

void spin(long milliseconds) {
  volatile std::uint64_t sink = 0;
  for (timespec used{}; used.tv_sec * 1000 + used.tv_nsec / 1'000'000 < milliseconds;) {
    for (std::uint64_t path = 0; path < 512; ++path) sink = sink + descend<8, 0>(path);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  }
}

void fault(long count) {
  constexpr std::size_t kPages = 100;
  const auto page = static_cast<std::size_t>(getpagesize());
  void* start = mmap(nullptr, kPages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (; count > 0; count -= long{kPages}) {
    for (std::size_t i = 0; i < kPages; ++i) static_cast<volatile char*>(start)[i * page] = 1;
    madvise(start, kPages * page, MADV_DONTNEED);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const long amount = std::strtol(argv[2], nullptr, 10);
  if (std::string_view(argv[1]) == "fault") {
    fault(amount);
  } else {
    const std::jthread other(spin, amount);
    spin(amount);
  }
}
