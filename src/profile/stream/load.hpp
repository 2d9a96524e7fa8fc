// Reads a recording into a profile, in two passes: one for its mappings and threads, and one for its samples.
// No sample is kept, so memory follows mappings, symbols and distinct stacks.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/cpu_list.hpp"
#include "base/error.hpp"
#include "profile/aggregate/profile.hpp"
#include "profile/aggregate/select.hpp"
#include "profile/perfdata/reader.hpp"
#include "profile/stream/resolver.hpp"
#include "profile/symbols/address_space.hpp"

namespace pmukit::profile {

/// What tells two samples apart, besides their event and function.
struct Detail {
  bool stacks = false;
  bool comm = false;  // Without it, `pid` and `tid` come with the task's last name.
  bool pid = false;
  bool tid = false;
  bool cpu = false;
};

/// An empty list lets every sample through.
struct SampleFilter {
  Patterns comms;
  std::vector<int> pids;
  std::vector<int> tids;
  CpuList cpus;
  Interval time;  // In nanoseconds.
};

struct LoadOptions {
  Detail detail;
  Naming naming;
  SampleFilter filter;
  SymbolSources sources;
};

Result<Profile> load(perfdata::Reader recording, const LoadOptions& options);

}  // namespace pmukit::profile
