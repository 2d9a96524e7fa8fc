/* Counts a stretch of code, and encodes an event of another CPU.
 *   cc from_c.c $(pkg-config --cflags --libs pmukit-c) */
#include <inttypes.h>
#include <pmukit/pmukit.h>
#include <stdio.h>
#include <stdlib.h>

static pmukit_error* error;
static volatile char memory[1 << 24];

static void* checked(void* handle) {
  if (handle != NULL) return handle;
  fprintf(stderr, "%s\n", pmukit_error_message(error));
  exit(1);
}

static void count(void) {
  pmukit_counters* counters = checked(pmukit_counters_open("page-faults,cycles", NULL, &error));
  pmukit_counters_start(counters);
  for (size_t i = 0; i < sizeof memory; i += 4096) memory[i] = 1;
  pmukit_counters_stop(counters);

  pmukit_report* report = checked(pmukit_counters_report(counters, &error));
  fputs(pmukit_report_text(report), stdout);
  uint64_t faults = 0;
  if (pmukit_report_count(report, 0, &faults) == 0) printf("page-faults = %" PRIu64 "\n", faults);
  pmukit_report_free(report);
  pmukit_counters_close(counters);
}

static void encode(void) {
  pmukit_options* options = pmukit_options_new();
  pmukit_options_set(options, "cpu", "haswell", NULL);
  pmukit_cpu* cpu = checked(pmukit_cpu_open(options, &error));
  pmukit_events* events = checked(pmukit_cpu_encode(cpu, "L2_RQSTS.MISS", &error));
  printf("%s is %#" PRIx64 "\n", pmukit_events_name(events, 0), pmukit_events_config(events, 0, 0));
  pmukit_events_free(events);
  pmukit_cpu_close(cpu);
  pmukit_options_free(options);
}

int main(void) {
  count();
  encode();
  return 0;
}
