// What every command shares: its entry point, exit statuses, messages and common flags.
#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "cli/shared/options.hpp"
#include "cli/shared/output.hpp"
#include "events/platform/platform.hpp"
#include "events/spec/dialect.hpp"

namespace pmukit::cli {

inline constexpr int kExitFindings = 1;      // Findings, or a spec that failed.
inline constexpr int kExitUsage = 2;         // Bad usage or unreadable input.
inline constexpr int kExitOwnFailure = 125;  // The failure of a command that returns its child's status.

struct Command {
  std::string_view name;
  std::string_view summary;
  /// Returns the exit status. An error is printed, and gives `failure_status`.
  Result<int> (*run)(Arguments);
  int failure_status = kExitUsage;
};

/// Runs a command to its exit status.
int run(const Command& command, Arguments arguments);
/// All of a program's main().
int run_main(const Command& command, int argc, char** argv);

/// Replaces this process with libexec/pmukit/pmukit-NAME, which holds a command's heavy libraries.
Result<int> exec_helper(std::string_view name, Arguments arguments);

/// Prints "pmukit: TEXT" on standard error.
void say(std::string_view text);

/// --cpu, --sysroot, --catalog, --dialect and --format. A command adds those that apply to it.
class CommonFlags {
 public:
  void add_platform(Options& options);
  void add_dialect(Options& options);
  void add_format(Options& options);

  [[nodiscard]] const PlatformOptions& platform_options() const { return platform_; }
  Result<Platform> platform() const { return Platform::open(platform_); }
  /// For commands that open counters: see PlatformOptions::counting.
  Result<Platform> counting_platform() const;
  Result<Dialect> dialect() const { return parse_dialect(dialect_); }
  Result<Format> format() const { return parse_format(format_); }

 private:
  PlatformOptions platform_;
  std::string dialect_ = "auto";
  std::string format_ = "table";
};

}  // namespace pmukit::cli
