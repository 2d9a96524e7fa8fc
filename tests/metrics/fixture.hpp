#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "events/encode/encode.hpp"
#include "events/metrics/metrics.hpp"
#include "support/result.hpp"

namespace pmukit::metrics {

using test::must;
using testing::HasSubstr;

inline Input exactly(double count) { return {count, Status::exact, 1}; }

/// Metrics on a described CPU, with the counts that a test gives.
class Worked {
 public:
  explicit Worked(const std::string& cpu = "skylake") : platform(must(Platform::open({.cpu = cpu}))) {}
  explicit Worked(MachineFacts facts)
      : platform(must(Platform::make(Machine(std::move(facts)), {must(catalog::Catalog::installed())}))) {}

  void give(const std::string& spec, const Input& input) {
    must(encode_into(events, platform, spec, Dialect::perf));
    inputs.resize(events.back().item + 1);
    inputs.back() = input;
  }

  std::vector<Value> evaluate(const Request& request, double seconds = 1) {
    set = must(MetricSet::resolve(events, platform, request));
    return set.evaluate(inputs, seconds);
  }
  Value value(const std::string& selection, double seconds = 1) {
    return evaluate({{selection}}, seconds).at(0);
  }
  Error refusal(const std::string& selection) {
    return test::refusal(MetricSet::resolve(events, platform, {{selection}}));
  }

  Platform platform;
  Events events;
  std::vector<Input> inputs;
  MetricSet set;
};

}  // namespace pmukit::metrics
