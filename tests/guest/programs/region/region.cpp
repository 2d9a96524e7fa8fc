// `region NAMES N` counts a loop of 2N instructions with the library, and prints records like `stat`'s JSON.
// The event "user_reads" is 1 if the counters were read without a system call.
#include <cstdio>
#include <cstdlib>

#include "../spin.hpp"
#include "pmukit/pmukit.hpp"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  pmukit::Counters counters = pmukit::Counters::open(argv[1]).value();
  counters.start();
  pmukit::guest::spin_in_runs(std::strtoull(argv[2], nullptr, 10));
  counters.stop();
  std::printf("{\"event\":\"user_reads\",\"value\":%d}\n", counters.reads_in_user_space() ? 1 : 0);
  for (const pmukit::Measurement& each : counters.report().measurements) {
    std::printf("{\"event\":\"%s\",\"value\":%s,\"status\":\"%s\"}\n", each.name.c_str(),
                each.value ? std::to_string(*each.value).c_str() : "null",
                each.status == pmukit::Status::exact ? "exact" : "inexact");
  }
}
