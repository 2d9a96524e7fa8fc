/* Marks regions, and leaves the events to the command line.
 *   cc -fopenmp marked.c $(pkg-config --cflags --libs pmukit-c) -o marked
 *   pmukit stat -e task-clock,page-faults ./marked */
#include <pmukit/pmukit.h>
#include <stdio.h>

enum { kPage = 4096, kPages = 1100 };
static volatile char memory[kPages * kPage];

int main(void) {
  /* One thread gets ten times as much as the other. */
  const int ends[] = {0, 100, kPages};
  pmukit_region_begin("solve");
#pragma omp parallel for num_threads(2)
  for (int part = 0; part < 2; ++part) {
    pmukit_region_begin("fill");
    for (int page = ends[part]; page < ends[part + 1]; ++page) memory[page * kPage] = 1;
    pmukit_region_end("fill");
  }
  pmukit_region_end("solve");
  printf("filled %d pages\n", kPages);
  return 0;
}
