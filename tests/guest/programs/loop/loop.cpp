// `loop N` executes 2N instructions, plus a few. On Arm and POWER, those depend only on how many digits N
// has.
#include <cstdlib>

#include "../spin.hpp"

int main(int argc, char** argv) {
  const std::uint64_t turns = argc == 2 ? std::strtoull(argv[1], nullptr, 10) : 0;
  if (turns == 0) return 2;
  pmukit::guest::spin_in_runs(turns);
  return 0;
}
