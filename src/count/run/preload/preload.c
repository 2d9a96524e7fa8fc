/* Loaded into each process that Cachegrind simulates, so that a tree of processes can be added up.
 *
 * Cachegrind tells its counts only at an exit. A forked child starts with its parent's, and an exec drops
 * them. So at each of those moments this forks a twin, which says what it stands for and exits at once: its
 * counts are the process's own at that moment. ../cachegrind_log.hpp has the arithmetic.
 *
 * Valgrind puts these wrappers around the C library's functions, even for calls from within that library.
 * Outside Valgrind, nothing calls them. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/valgrind.h>

/* In Valgrind's spelling, "libc.*". */
#define IN_LIBC(function) I_WRAP_SONAME_FNNAME_ZU(libcZdZa, function)
#define EXPORTED __attribute__((visibility("default")))

static const char kPreload[] = "LD_PRELOAD=";
static const char kOwnName[] = "/simulate-preload.so";
enum { kLongestOwnPath = 512 };

static char own_path[kLongestOwnPath];
static long known_pid; /* In a new child, it is still the parent's. */

__attribute__((constructor)) static void start(void) {
  known_pid = getpid();
  for (char** variable = environ; *variable != NULL; ++variable) {
    if (strncmp(*variable, kPreload, sizeof kPreload - 1) != 0) continue;
    const char* const name = strstr(*variable, kOwnName);
    if (name == NULL) continue;
    const char* path = name;
    while (path > *variable + sizeof kPreload - 1 && path[-1] != ':' && path[-1] != ' ') --path;
    const size_t size = (size_t)(name - path) + sizeof kOwnName - 1;
    if (size < kLongestOwnPath) memcpy(own_path, path, size);
  }
}

/* The twin has no exit signal, and takes no signal, so the program never learns of it. */
static void take_snapshot(const char* moment, long parent) {
  const int saved_errno = errno;
  const uint64_t all = UINT64_MAX;
  uint64_t blocked = 0;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &blocked, sizeof all);
  const long twin = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
  if (twin == 0) {
    VALGRIND_PRINTF("pmukit: %s %ld %ld\n", moment, known_pid, parent);
    syscall(SYS_exit_group, 0L);
  }
  if (twin > 0) syscall(SYS_wait4, twin, 0L, (long)__WALL, 0L);
  if (twin < 0) VALGRIND_PRINTF("pmukit: failed %ld 0\n", known_pid);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, 0L, sizeof blocked);
  errno = saved_errno;
}

/* It may be called twice for one fork, since one wrapped function calls another. */
static int after_fork(int pid) {
  if (pid > 0) VALGRIND_PRINTF("pmukit: forked %d 0\n", pid);
  if (pid == 0 && known_pid != getpid()) {
    const long parent = known_pid;
    known_pid = getpid();
    take_snapshot("birth", parent);
  }
  return pid;
}

/* Cachegrind aborts if two functions share a wrapper. The assembler comment keeps these from being merged. */
#define WRAP_FORK(function)                  \
  EXPORTED int IN_LIBC(function)(void) {     \
    OrigFn original;                         \
    VALGRIND_GET_ORIG_FN(original);          \
    __asm__ volatile("/* " #function " */"); \
    int pid = 0;                             \
    CALL_FN_W_v(pid, original);              \
    return after_fork(pid);                  \
  }

WRAP_FORK(fork)
WRAP_FORK(_Fork)
WRAP_FORK(vfork) /* Valgrind gives the child a copy of the memory, so this frame is safe. */

struct Start {
  int (*function)(void*);
  void* argument;
};

static int start_child(void* pointer) {
  const struct Start* start = pointer;
  after_fork(0);
  return start->function(start->argument);
}

/* posix_spawn, system and popen come through here, and so do threads. */
EXPORTED int IN_LIBC(clone)(int (*function)(void*), void* stack, int flags, void* argument, void* parent_tid,
                            void* tls, void* child_tid) {
  OrigFn original;
  VALGRIND_GET_ORIG_FN(original);
  const int is_thread = (flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM;
  struct Start start = {function, argument};
  int pid = 0;
  CALL_FN_W_7W(pid, original, is_thread ? function : start_child, stack, flags, is_thread ? argument : &start,
               parent_tid, tls, child_tid);
  return is_thread ? pid : after_fork(pid);
}

/* A program may choose the whole of its child's environment, so this file is put back in. `arguments` are
 * those of the system call, and the one at `environment_at` is the environment. */
static int exec_simulated(long number, long arguments[5], int environment_at, char* const* environment) {
  size_t size = 0;
  const char* preloads = "";
  for (; environment != NULL && environment[size] != NULL; ++size) {
    if (strncmp(environment[size], kPreload, sizeof kPreload - 1) == 0)
      preloads = environment[size] + sizeof kPreload - 1;
  }
  char own_variable[sizeof kPreload + strlen(preloads) + 1 + kLongestOwnPath];
  char* end = stpcpy(stpcpy(own_variable, kPreload), preloads);
  if (strstr(preloads, own_path) == NULL) stpcpy(stpcpy(end, *preloads != '\0' ? ":" : ""), own_path);

  char* variables[size + 2];
  size_t kept = 0;
  for (size_t i = 0; i < size; ++i) {
    if (strncmp(environment[i], kPreload, sizeof kPreload - 1) != 0) variables[kept++] = environment[i];
  }
  variables[kept++] = own_variable;
  variables[kept] = NULL;
  arguments[environment_at] = (long)variables;

  take_snapshot("exec", 0);
  return (int)syscall(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]);
}

EXPORTED int IN_LIBC(execve)(const char* path, char* const* words, char* const* environment) {
  /* A search of PATH tries many files that aren't there, and a snapshot is slow. */
  if (access(path, F_OK) != 0 && errno == ENOENT) return -1;
  return exec_simulated(SYS_execve, (long[5]){(long)path, (long)words}, 2, environment);
}

EXPORTED int IN_LIBC(execveat)(int folder, const char* path, char* const* words, char* const* environment,
                               int flags) {
  return exec_simulated(SYS_execveat, (long[5]){folder, (long)path, (long)words, 0, flags}, 3, environment);
}

EXPORTED int IN_LIBC(fexecve)(int file, char* const* words, char* const* environment) {
  return exec_simulated(SYS_execveat, (long[5]){file, (long)"", (long)words, 0, AT_EMPTY_PATH}, 3,
                        environment);
}

/* The library's phase marks call this, by a weak reference. */
EXPORTED void pmukit_simulated_mark(int begins) { take_snapshot(begins ? "begin" : "end", 0); }
