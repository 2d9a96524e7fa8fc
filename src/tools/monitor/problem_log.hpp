// The exporter's and the agent's log of what they can't count.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "tools/monitor/collector.hpp"

namespace pmukit::monitor {

/// Says each of a collector's problems when it appears, and not again while it lasts.
class ProblemLog {
 public:
  explicit ProblemLog(std::function<void(std::string_view)> say) : say_(std::move(say)) {}
  /// `others` are problems that the collector doesn't know of.
  void update(const Collector& collector, std::span<const Error> others = {});

 private:
  std::function<void(std::string_view)> say_;
  std::uint64_t generation_ = 0;
  std::set<std::string> said_;
};

}  // namespace pmukit::monitor
