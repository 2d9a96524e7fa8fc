#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pmukit {

/// Whose events are counted. Uncore events are the whole machine's in every case.
enum class Scope : std::uint8_t {
  thread,   // The thread that opens the counters.
  process,  // Every thread of this process: those that it has, and those that it starts later.
  system,   // Every task on every online CPU.
};

/// The first four are the command's flags of the same names.
struct Options {
  std::string cpu;                    // A model, an alias or a CPU id. Empty: this machine's.
  std::string sysroot;                // A folder that holds sys and proc. Empty: this machine.
  std::vector<std::string> catalogs;  // Searched before the installed catalog.
  std::string dialect = "auto";
  /// As the command's `-M`: metrics, groups of them, `name=formula` or `FILE.toml`.
  std::vector<std::string> metrics;
  Scope scope = Scope::thread;
  bool user_reads = true;  // Reads without a system call, where the kernel allows.
};

}  // namespace pmukit
