// Does what its arguments say, in turn. Each touch_ function takes a known number of page faults.
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "touch.hpp"

namespace shapes {
template <class T>
[[gnu::noinline]] void touch_many() {
  PMUKIT_TOUCH(300);
}
}  // namespace shapes

extern "C" {

[[gnu::noinline]] void touch_few() { PMUKIT_TOUCH(100); }
[[gnu::noinline]] void touch_in_child() { PMUKIT_TOUCH(50); }
[[gnu::noinline]] void touch_in_handler(int) { PMUKIT_TOUCH(10); }

[[gnu::noinline]] void* touch_in_thread(void*) {
  PMUKIT_TOUCH(70);
  return nullptr;
}

[[gnu::noinline]] void middle() { shapes::touch_many<int>(); }

[[gnu::noinline]] void outer() {
  middle();
  touch_few();
}

/// Spends a tenth of a second of CPU time, much of it in the vDSO.
[[gnu::noinline]] void* spin(void*) {
  for (timespec used{}, now{}; used.tv_sec == 0 && used.tv_nsec < 100'000'000;) {
    for (int i = 0; i < 1000; ++i) clock_gettime(CLOCK_MONOTONIC, &now);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  }
  return nullptr;
}

[[gnu::noinline]] void in_threads(void* (*work)(void*)) {
  pthread_t threads[2];
  for (pthread_t& thread : threads) pthread_create(&thread, nullptr, work, nullptr);
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
}

[[gnu::noinline]] void in_child() {
  if (fork() == 0) {
    touch_in_child();
    _exit(0);
  }
  wait(nullptr);
}

[[gnu::noinline]] void in_handler() {
  signal(SIGUSR1, touch_in_handler);
  raise(SIGUSR1);
}

/// The next library is then loaded at the same address.
[[gnu::noinline]] void in_library(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  if (library == nullptr) std::exit(3);
  reinterpret_cast<void (*)()>(dlsym(library, "run"))();
  dlclose(library);
}

[[gnu::noinline]] void touch_as_daemon() { PMUKIT_TOUCH(200); }

/// The child goes on after its parent has ended, once it reads a line.
[[gnu::noinline]] void as_daemon() {
  const int parent = getpid();
  if (fork() != 0) return;
  while (getppid() == parent) usleep(1000);
  std::getchar();
  touch_as_daemon();
  _exit(0);
}

pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

[[gnu::noinline]] void touch_after_gate() { PMUKIT_TOUCH(10); }

/// Starts a thread every half millisecond until it reads a line. Then each takes its faults.
[[gnu::noinline]] void spawn_until_told() {
  constexpr int kMost = 300;
  pthread_t threads[kMost];
  int count = 0;
  pthread_rwlock_wrlock(&gate);
  for (pollfd input{STDIN_FILENO, POLLIN, 0}; poll(&input, 1, 0) == 0; usleep(500)) {
    const auto work = [](void*) -> void* {
      pthread_rwlock_rdlock(&gate);
      touch_after_gate();
      return nullptr;
    };
    if (count < kMost && pthread_create(&threads[count], nullptr, work, nullptr) == 0) ++count;
  }
  pthread_rwlock_unlock(&gate);
  for (int i = 0; i < count; ++i) pthread_join(threads[i], nullptr);
  dprintf(STDOUT_FILENO, "%d\n", count);
}

}  // extern "C"

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const auto is = [&](const char* word) { return std::strcmp(argv[i], word) == 0; };
    if (is("faults")) outer();
    if (is("threads")) in_threads(touch_in_thread);
    if (is("spin")) in_threads(spin);
    if (is("fork")) in_child();
    if (is("daemon")) as_daemon();
    if (is("spawn")) spawn_until_told();
    if (is("signal")) in_handler();
    if (is("say") && write(STDOUT_FILENO, "\n", 1) != 1) return 3;
    if (is("wait")) std::getchar();
    if (is("stop-parent")) kill(getppid(), SIGSTOP);
    if (is("wake-parent")) kill(getppid(), SIGCONT);
    if (is("load")) in_library(argv[++i]);
    if (is("exec")) execv(argv[i + 1], argv + i + 1);
  }
}
