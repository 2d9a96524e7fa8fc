// Known calls and stores, in a position-independent program with threads and a forked child.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

volatile long counter;
volatile int table[16];

namespace shapes {
[[gnu::noinline]] void area(int side, int other) { counter = side * other; }
[[gnu::noinline]] void area(double radius) { table[2] = static_cast<int>(radius); }
}  // namespace shapes

extern "C" [[gnu::noinline]] void plain() { table[0] = 1; }

/// Each call stores to `counter` 100 times.
static void work() {
  for (int i = 0; i < 100; ++i) shapes::area(i, i);
  for (int i = 0; i < 10; ++i) shapes::area(i * 0.5);
  plain();
}

/// 40 calls of `plain`, by threads that take turns and end.
static void take_turns() {
  for (int i = 0; i < 20; ++i) {
    std::thread other([i] {
      for (int turn = 0; turn < i; ++turn) std::this_thread::yield();
      plain();
    });
    std::this_thread::yield();
    other.join();
    plain();
  }
}

int main(int count, char** /*words*/) {
  if (count > 1) return take_turns(), 0;
  work();
  std::thread(work).join();
  const pid_t child = fork();
  if (child < 0) return 1;
  if (child == 0) work();
  if (child > 0) waitpid(child, nullptr, 0);
}
