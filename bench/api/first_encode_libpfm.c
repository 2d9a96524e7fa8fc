/* Starts libpfm4 and encodes one name, with an optional NAME=VALUE in its environment. */
#define _GNU_SOURCE
#include <perfmon/pfmlib_perf_event.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  if (argc > 2) putenv(argv[2]);
  struct perf_event_attr attr = {.size = sizeof attr};
  pfm_perf_encode_arg_t request = {.attr = &attr, .size = sizeof request};
  return pfm_initialize() != PFM_SUCCESS ||
         pfm_get_os_event_encoding(argv[1], PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) != PFM_SUCCESS;
}
