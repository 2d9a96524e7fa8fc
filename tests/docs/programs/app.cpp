// Nearly all of its time is on the line that is marked.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

std::uint64_t digest(std::uint64_t rounds) {
  std::uint64_t sum = 0;
  for (std::uint64_t i = 1; i < rounds; ++i) {
    sum = (sum + 0x123456789abcdef) % (i | 1) % (sum | 3) % (i | 5) + i;  // slow
  }
  return sum;
}

}  // namespace

int main(int argc, char** argv) {
  const std::uint64_t rounds = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 10'000'000;
  std::printf("%llu\n", static_cast<unsigned long long>(digest(rounds)));
}
