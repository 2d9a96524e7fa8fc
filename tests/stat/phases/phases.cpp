// Stores 1, 2, 4 and so on to 64 times to the address 0x20000000, in and out of phases.
#include <sys/mman.h>

#include "pmukit/pmukit.h"

int main() {
  void* const watched = mmap(reinterpret_cast<void*>(0x20000000), sizeof(int), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  if (watched == MAP_FAILED) return 1;
  const auto store = [&](int times) {
    while (times-- > 0) *static_cast<volatile int*>(watched) = 1;
  };
  store(1);
  pmukit_phase_begin();
  store(2);
  pmukit_phase_begin();
  store(4);
  pmukit_phase_end();
  store(8);
  pmukit_phase_end();
  store(16);
  pmukit_phase_end();  // One too many.
  pmukit_phase_begin();
  store(32);
  pmukit_phase_end();
  store(64);
}
