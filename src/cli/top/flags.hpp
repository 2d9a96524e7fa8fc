// The command line of `top`.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "cli/shared/command.hpp"
#include "pmukit/query.hpp"

namespace pmukit::commands {

inline constexpr std::string_view kTopSummary = "Watch CPUs, processes, cgroups or functions live";

/// What the lines of a view are.
enum class By : std::uint8_t { cpu, process, cgroup, function };

struct TopJob {
  cli::CommonFlags common;
  Query query;           // It has a target.
  std::optional<By> by;  // None if no flag chooses one.
  std::chrono::nanoseconds interval{};
  std::optional<std::uint64_t> frames;
  std::string sort;
  bool plain = false;
  bool quiet = false;

  // For the view of functions, as they were typed.
  std::optional<std::string> frequency, call_graph, pages;
  std::optional<std::int64_t> period;
  bool whole_stacks = false;
};

/// None if the user asked for the help.
Result<std::optional<TopJob>> parse_top_flags(cli::Arguments arguments);

/// Whether the user left the choice of events to the view.
[[nodiscard]] inline bool names_nothing(const Query& query) {
  return query.events.empty() && query.metrics.empty() && query.topdown_level == 0;
}

}  // namespace pmukit::commands
