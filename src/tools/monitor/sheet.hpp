// A configuration worked out for one platform. Pure: nothing is opened.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "events/metrics/metrics.hpp"
#include "events/plan/plan.hpp"
#include "tools/monitor/config.hpp"

namespace pmukit::collect {

enum class Kind : std::uint8_t { event, metric };

/// An event or a metric that is exported.
struct Subject {
  Kind kind = Kind::event;
  std::string name;
  std::string place;
  bool optional = false;
  Per per = Per::socket;
  std::string unit;
  double scale = 1;   // From an event's count to its unit.
  bool total = true;  // It adds up over time. Otherwise it is a level, or a ratio over the last interval.

  /// An index into Sheet::metric_sets, and one into that set's metrics.
  std::size_t set = 0;
  std::size_t metric = 0;
  /// For each item that it reads, where the instances of that item are counted.
  struct Input {
    std::uint32_t item = 0;
    std::vector<plan::Place> places;
  };
  std::vector<Input> inputs;
};

/// A choice that isn't counted, in whole or in part.
struct Problem {
  Kind kind = Kind::event;
  std::string name;
  bool optional = false;
  Error error;

  static Problem of(const Subject& subject, const Error& error);
  /// The cause and the remedy, without the place.
  [[nodiscard]] std::string reason() const;
};

/// Everything that is counted on the same CPUs and cgroups, planned as one.
struct Sheet {
  CpuList cpus;
  std::vector<std::string> cgroups;
  plan::Plan plan;
  std::vector<metrics::MetricSet> metric_sets;
  std::vector<Subject> subjects;
};

struct Layout {
  std::vector<Sheet> sheets;
  std::vector<Problem> problems;
  std::vector<Error> notes;  // Doubts about events that are counted.
};

/// An event or metric that this platform can't give is a Problem. An error means that the configuration would
/// be wrong on any platform.
Result<Layout> lay_out(const Platform& platform, const Config& config);

}  // namespace pmukit::collect
