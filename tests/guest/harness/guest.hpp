// Runs commands on a real Linux PMU driver, under QEMU, and brings back what they printed.
//
//   const auto run = PMUKIT_BOOT({.programs = {"pmukit", "loop"}, .commands = {"pmukit stat loop 1000"}});
//   EXPECT_EQ(run.commands[0].status, 0) << run.commands[0].err;
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/process.hpp"

namespace pmukit::guest {

struct Machine {
  std::string debian_arch;     // "arm64"
  std::string triplet;         // Its compilers' prefix: "aarch64-linux-gnu"; or "host".
  std::string kernel_package;  // Debian's meta-package: "linux-image-cloud-arm64".
  /// QEMU, with its machine, CPU and memory options; or a script that starts it.
  std::vector<std::string> qemu;
  std::string kernel_arguments;
};

/// 6 counters and a cycle counter. With one CPU, instructions and cycles are both exact.
Machine arm64(const std::string& cpu = "neoverse-n1");
/// The same on Linux 6.12, where the other has 6.1.
Machine arm64_new_kernel();

struct Topology {
  int sockets = 1;
  int threads = 1;                     // Of a core.
  std::optional<unsigned> small_cpus;  // A mask. By default, a hybrid model's odd CPUs.
};

/// A file of tests/x86/models, beneath Linux 6.12's drivers. It runs the programs of the host's own build.
Machine x86(const std::string& model, const Topology& topology = {},
            const std::string& kernel_arguments = {});

struct Guest {
  Machine machine = arm64();
  int cpus = 1;
  /// What to put in it: folders of tests/guest/programs, "pmukit", or a helper such as "pmukit-record".
  /// The catalog comes along.
  std::vector<std::string> programs;
  std::map<std::string, std::string> sysctls;  // {"kernel.perf_user_access", "1"}
  std::map<std::string, std::string> files;    // Paths under the guest's root, and their contents.
  /// BusyBox shell scripts, run in order, as root, in /tmp. `su nobody -c '...'` drops privilege.
  std::vector<std::string> commands;
  int timeout_seconds = 240;
};

struct Run {
  std::string unavailable;                   // Why this host can't boot the guest; empty if it did.
  std::vector<test::Outcome> commands;       // One for each command.
  std::map<std::string, std::string> files;  // What the commands left in /results/files, by name.
};

/// Throws if the build fails or the guest doesn't finish, and for an unavailable guest if the environment has
/// PMUKIT_REQUIRE_GUESTS.
Run boot(const Guest& guest);

}  // namespace pmukit::guest

/// The Run of a Guest, or a visible skip of the enclosing test.
#define PMUKIT_BOOT(...)                                                 \
  __extension__({                                                        \
    ::pmukit::guest::Run booted = ::pmukit::guest::boot(__VA_ARGS__);    \
    if (!booted.unavailable.empty()) GTEST_SKIP() << booted.unavailable; \
    booted;                                                              \
  })
