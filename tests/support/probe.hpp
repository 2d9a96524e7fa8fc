// What the running kernel lets a test do. Each answer comes from the system call itself and never from
// pmukit, so a fault in pmukit fails a test instead of skipping it.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>

namespace pmukit::test {

enum class Need : std::uint8_t {
  counting,               // Software events on our own processes, at user level.
  unprivileged_counting,  // The same as the user `nobody`, or as ourselves if we aren't root.
  kernel_level,           // The same, at kernel level too.
  breakpoints,
  tracepoints,
  system_wide,
  two_cpus,      // System-wide, on CPUs 0 and 1.
  cgroups,       // Counting the root of /sys/fs/cgroup.
  lost_samples,  // PERF_FORMAT_LOST, from Linux 6.0.
  hardware,      // A core PMU.
};

/// Why the need isn't met here; empty if it is.
[[nodiscard]] std::string obstacle(Need need);

}  // namespace pmukit::test

/// Skips the enclosing test, or the tests of the enclosing SetUp, visibly: PMUKIT_NEEDS(breakpoints).
#define PMUKIT_NEEDS(need)                                                          \
  do {                                                                              \
    const std::string unmet = ::pmukit::test::obstacle(::pmukit::test::Need::need); \
    if (!unmet.empty()) GTEST_SKIP() << unmet;                                      \
  } while (false)
