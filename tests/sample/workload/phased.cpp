// Marks two phases, and works both inside and outside them.
#include <cstdio>
#include <ctime>

#include "os/launch/phase.hpp"
#include "touch.hpp"

/// A sanitizer's own page faults would be counted.
#define PMUKIT_UNCHECKED __attribute__((noinline, no_sanitize("address", "undefined")))

extern "C" {

PMUKIT_UNCHECKED void touch_inside() { PMUKIT_TOUCH(100); }
PMUKIT_UNCHECKED void touch_outside() { PMUKIT_TOUCH(30); }

}  // extern "C"

namespace {

long nanoseconds() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

/// Prints the nanoseconds that the phases took, without and with their marks.
int main() {
  using pmukit::launch::Mark;
  constexpr unsigned kSleep = 50'000;
  long inner = 0;
  long outer = 0;
  for (int phase = 0; phase < 2; ++phase) {
    touch_outside();
    usleep(kSleep);
    outer -= nanoseconds();
    send_mark(Mark::begin);
    inner -= nanoseconds();
    touch_inside();
    usleep(kSleep);
    inner += nanoseconds();
    send_mark(Mark::end);
    outer += nanoseconds();
  }
  touch_outside();
  std::printf("inner %ld\nouter %ld\n", inner, outer);
}
