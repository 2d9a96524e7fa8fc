/* Starts the library and encodes one name, for this CPU or for the one named. */
#include <pmukit/pmukit.h>

int main(int argc, char** argv) {
  pmukit_options* options = pmukit_options_new();
  if (argc > 2) pmukit_options_set(options, "cpu", argv[2], NULL);
  return pmukit_events_size(pmukit_cpu_encode(pmukit_cpu_open(options, NULL), argv[1], NULL)) == 0;
}
