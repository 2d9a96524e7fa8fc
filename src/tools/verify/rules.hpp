// What events should count: the catalogs' `[verify.NAME]` documents. docs/verify.md has the schema.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "events/platform/model.hpp"
#include "tools/workload/quantity.hpp"

namespace pmukit::verify {

struct Expectation {
  /// The event counts the weighted sum of these, which are in ascending order.
  std::vector<std::pair<workload::Quantity, double>> terms;
  workload::Bounds factor{1};  // How many events one unit of that sum may be.
  double tolerance = 0.01;
  std::vector<std::string_view> workloads;  // Where it holds.

  static Expectation of(workload::Quantity quantity);
  /// Events for each step; none if it doesn't hold on that workload, or a term isn't known there.
  [[nodiscard]] std::optional<workload::Bounds> on(std::string_view name, const workload::Facts& facts) const;
};

/// Where a rule was written.
struct Source {
  std::string origin;     // "file:line"
  bool required = false;  // Its suite names this model, so a spec that the model lacks is a mistake.
};

struct Rule : Source {
  std::string_view spec;
  Expectation expectation;
};

struct PairRule : Source {
  std::string_view first, second;
};

/// Views into the catalogs. Of several rules for a spec, only the one that wins is here.
struct Rules {
  std::vector<Rule> events;
  std::vector<PairRule> twins;     // An event on a fixed counter, and the same on a programmable one.
  std::vector<PairRule> distinct;  // Two events that must not count alike.
};

/// The suites that hold for a model: a user's before the installed ones, and the narrower before the wider.
Result<Rules> read_rules(const Model& model);

}  // namespace pmukit::verify
