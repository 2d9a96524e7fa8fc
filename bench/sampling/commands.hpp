// What the benchmarks of recording and of reporting share.
#pragma once

#include <unistd.h>

#include "base/format.hpp"
#include "harness/bench.hpp"

namespace pmukit::bench {

inline Command operator+(Command first, const Command& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

/// A file beside the benchmark, which goes with its owner.
struct Recording {
  explicit Recording(std::string_view name) : path(build_path(format("bench/{}.data", name))) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() {
    unlink(path.c_str());
    unlink((path + ".old").c_str());
  }
  std::string path;
};

inline Command ours(const Command& words) { return Command{build_path("bin/pmukit")} + words; }
inline Command workload(const Command& words) {
  return Command{build_path("bench/sampling_workload")} + words;
}
inline Command floor_of(const Command& words) { return Command{build_path("bench/sampling_floor")} + words; }
/// With the flags that make it quickest: no build ids, no cache of binaries, no thread that waits for BPF.
inline Command perf_record(const Command& words) {
  return Command{"perf", "record", "-B", "-N", "--no-bpf-event"} + words;
}

}  // namespace pmukit::bench
