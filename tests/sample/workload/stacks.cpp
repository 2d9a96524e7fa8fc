// Does what its arguments say, in turn: it spins under stacks that are hard to unwind, or waits. After each
// word it prints the word and the nanoseconds that it took.
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string_view>

/// Also keeps the compiler from merging functions that are alike.
#define PMUKIT_OWN_FRAME [[gnu::noinline, gnu::used]]

extern "C" {

volatile long sink = 0;

static long nanoseconds(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

/// Spends a fifth of a second of CPU time.
PMUKIT_OWN_FRAME void spin() {
  for (const long end = nanoseconds(CLOCK_THREAD_CPUTIME_ID) + 200'000'000;
       nanoseconds(CLOCK_THREAD_CPUTIME_ID) < end;) {
    for (int i = 0; i < 100'000; ++i) sink = sink + 1;
  }
}

PMUKIT_OWN_FRAME void with_buffer() {
  volatile unsigned char buffer[16 << 10];
  buffer[0] = 1;
  spin();
  sink = buffer[0];
}

PMUKIT_OWN_FRAME void with_huge_buffer() {
  volatile unsigned char buffer[200 << 10];
  buffer[0] = 1;
  spin();
  sink = buffer[0];
}

PMUKIT_OWN_FRAME void descend(int depth) {
  volatile unsigned char locals[300];
  locals[0] = 1;
  depth == 0 ? spin() : descend(depth - 1);
  sink = locals[0];
}

// Their frames are of one size, so the stacks under them are the same to the byte.
PMUKIT_OWN_FRAME void left() {
  descend(static_cast<int>(sink & 0) + 400);
  sink = 1;
}
PMUKIT_OWN_FRAME void right() {
  descend(static_cast<int>(sink & 0) + 400);
  sink = 2;
}

/// Calls `spin` through generated code, which has no call-frame information.
PMUKIT_OWN_FRAME void through(std::string_view code) {
  void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(page, code.data(), code.size());
  mprotect(page, 4096, PROT_READ | PROT_EXEC);
  reinterpret_cast<void (*)(void (*)())>(page)(spin);
  sink = 3;
}

/// Ends the program if the sleep is interrupted.
PMUKIT_OWN_FRAME void pause_for(long microseconds) {
  const timespec length{0, microseconds * 1000};
  if (nanosleep(&length, nullptr) != 0) std::exit(errno);
}

PMUKIT_OWN_FRAME void long_sleep() {
  pause_for(400'000);
  sink = 4;
}

PMUKIT_OWN_FRAME void short_sleeps() {
  for (int i = 0; i < 1000; ++i) pause_for(200);
}

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
int ends[2];
int replies[2];

static void pass(int to, int from) {
  char byte = 0;
  if ((to >= 0 && write(to, &byte, 1) != 1) || (from >= 0 && read(from, &byte, 1) != 1)) std::exit(3);
}

PMUKIT_OWN_FRAME void* hold_lock(void*) {
  pthread_mutex_lock(&mutex);
  pass(ends[1], -1);
  pause_for(300'000);
  pthread_mutex_unlock(&mutex);
  return nullptr;
}

PMUKIT_OWN_FRAME void* write_late(void*) {
  pause_for(300'000);
  pass(ends[1], -1);
  return nullptr;
}

constexpr int kExchanges = 20'000;

PMUKIT_OWN_FRAME void* reply(void*) {
  for (int i = 0; i < kExchanges; ++i) pass(i == 0 ? -1 : replies[1], ends[0]);
  pass(replies[1], -1);
  return nullptr;
}

PMUKIT_OWN_FRAME void take_lock() {
  pass(-1, ends[0]);
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
}

PMUKIT_OWN_FRAME void read_pipe() {
  pass(-1, ends[0]);
  sink = 5;
}

PMUKIT_OWN_FRAME void exchange() {
  for (int i = 0; i < kExchanges; ++i) pass(ends[1], replies[0]);
}

PMUKIT_OWN_FRAME void beside(void* (*other)(void*), void (*own)()) {
  pthread_t thread;
  pthread_create(&thread, nullptr, other, nullptr);
  own();
  pthread_join(thread, nullptr);
}

}  // extern "C"

int main(int argc, char** argv) {
  if (pipe(ends) != 0 || pipe(replies) != 0) return 3;
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    const long start = nanoseconds(CLOCK_MONOTONIC);
    if (word == "spin") spin();
    if (word == "buffer") with_buffer();
    if (word == "huge") with_huge_buffer();
    if (word == "left") left();
    if (word == "right") right();
    // push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret
    if (word == "jit") through("\x55\x48\x89\xe5\xff\xd7\x5d\xc3");
    // sub $8,%rsp; call *%rdi; add $8,%rsp; ret
    if (word == "trampoline") through("\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3");
    // push %rbp; mov $1,%bpl; call *%rdi; pop %rbp; ret
    if (word == "frameless") through("\x55\x40\xb5\x01\xff\xd7\x5d\xc3");
    if (word == "sleep") long_sleep();
    if (word == "naps") short_sleeps();
    if (word == "lock") beside(hold_lock, take_lock);
    if (word == "pipe") beside(write_late, read_pipe);
    if (word == "exchange") beside(reply, exchange);
    if (word == "wait") std::getchar();
    dprintf(STDOUT_FILENO, "%s %ld\n", argv[i], nanoseconds(CLOCK_MONOTONIC) - start);
  }
}
