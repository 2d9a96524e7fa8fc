// A configuration worked out for one platform. Pure: nothing is opened.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "count/resolved.hpp"
#include "tools/monitor/config.hpp"

namespace pmukit::monitor {

using Kind = Subject::Kind;

/// An event or a metric that is exported.
struct Export {
  Kind kind = Kind::event;
  std::string name;
  std::string place;
  bool optional = false;
  Per per = Per::socket;
  std::string unit;
  double scale = 1;   // From an event's count to its unit.
  bool total = true;  // It adds up over time. Otherwise it is a level, or a ratio over the last interval.
  std::vector<count::OutputIndex> outputs;  // One; or for Per::box, one for each box.
};

/// A choice that isn't counted, in whole or in part.
struct Problem {
  Kind kind = Kind::event;
  std::string name;
  bool optional = false;
  Error error;

  static Problem of(const Export& exported, const Error& error);
};

/// Everything that is counted on the same CPUs and cgroups, planned as one.
struct Collection {
  CpuList cpus;
  std::vector<std::string> cgroups;
  std::shared_ptr<const count::Resolved> resolved;
  std::vector<Export> exports;
};

struct Collections {
  std::vector<Collection> all;
  std::vector<Problem> problems;
};

/// An event or metric that this platform can't give is a Problem. An error means that the configuration would
/// be wrong on any platform.
Result<Collections> resolve_config(const Platform& platform, const Config& config);

}  // namespace pmukit::monitor
