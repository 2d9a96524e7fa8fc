#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/shared/command.hpp"
#include "tools/monitor/config.hpp"

namespace pmukit::serve {

inline constexpr const char* kDefaultLock = "/run/pmukit/lock";

struct Flags {
  cli::CommonFlags common;
  std::string listen;
  std::optional<std::string> config;
  std::vector<std::string> events;
  std::vector<std::string> metrics;
  std::vector<std::string> cgroups;
  std::string per;
  std::string cpus;
  bool no_defaults = false;
  std::string lock;
  bool release = false;
  std::vector<std::string> command;

  /// False if the help was asked for.
  Result<bool> parse(cli::Arguments arguments);
  /// The configuration file as it is now, with what the flags and the defaults add.
  [[nodiscard]] Result<collect::Settings> load() const;
};

}  // namespace pmukit::serve
