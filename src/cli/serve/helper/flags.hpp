#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/shared/counting/query_flags.hpp"
#include "tools/monitor/config.hpp"

namespace pmukit::serve {

inline constexpr const char* kDefaultLock = "/run/pmukit/lock";

struct Flags {
  cli::CommonFlags common;
  std::string listen;
  std::optional<std::string> config;
  Query query;  // Its events, metrics and CPUs.
  std::vector<std::string> cgroups;
  std::string per;
  bool no_defaults = false;
  std::string lock;
  std::string lock_group;
  bool release = false;
  std::vector<std::string> command;

  /// False if the help was asked for.
  Result<bool> parse(cli::Arguments arguments);
  /// The configuration file as it is now, with what the flags and the defaults add.
  [[nodiscard]] Result<monitor::Settings> load() const;
};

}  // namespace pmukit::serve
