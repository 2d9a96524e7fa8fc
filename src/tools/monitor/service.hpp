// What the exporter and the agent share as long-running programs.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "tools/monitor/collector.hpp"

namespace pmukit::collect {

/// For programs, not libraries: takes over SIGHUP, SIGINT and SIGTERM, and ignores SIGPIPE.
class Signals {
 public:
  Signals();

  struct Wake {
    bool readable = false;
    int signal = 0;
  };
  /// Sleeps until `descriptor` is readable, a signal comes or the time is up.
  [[nodiscard]] Wake wait(int descriptor, std::chrono::milliseconds longest) const;

 private:
  Fd signals_;
};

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

}  // namespace pmukit::collect
