/* `family HOW N` does N turns of a loop with two instructions and one branch, makes a relative that does N
 * more, and then does N more itself. With `alone` there is no relative, and after `exec` no third part. */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static unsigned long turns;

static void* spin(void* unused) {
  unsigned long left = turns;
#if defined(__aarch64__)
  __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(left) : : "cc");
#elif defined(__powerpc64__)
  __asm__ volatile("1: addic. %0, %0, -1; bne 1b" : "+r"(left) : : "cr0", "xer");
#else
  __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
#endif
  return unused;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const char* const how = argv[1];
  turns = strtoul(argv[2], NULL, 10);
  spin(NULL);
  if (strcmp(how, "alone") == 0) return 0;

  char* const words[] = {argv[0], "alone", argv[2], NULL};
  char* const no_variables[] = {NULL};
  pthread_t thread;
  if (strcmp(how, "exec") == 0) return execve(argv[0], words, no_variables);
  if (strcmp(how, "spawn") == 0) posix_spawn(NULL, argv[0], NULL, NULL, words, no_variables);
  if (strcmp(how, "thread") == 0 && pthread_create(&thread, NULL, spin, NULL) == 0)
    pthread_join(thread, NULL);
  if (strcmp(how, "fork") == 0 && fork() == 0) {
    spin(NULL);
    _exit(0);
  }
  if (strcmp(how, "kill") == 0) {
    const pid_t child = fork();
    if (child == 0) pause();
    if (child > 0) kill(child, SIGKILL);
  }
  wait(NULL);
  spin(NULL);
  return 0;
}
