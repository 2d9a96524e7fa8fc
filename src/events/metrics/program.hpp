// Metrics compiled for one platform: a graph of operations, with constants folded and dead branches cut.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "events/metrics/formula.hpp"
#include "events/metrics/metrics.hpp"

namespace pmukit::metrics {

using NodeId = std::uint32_t;

struct Node {
  enum class Kind : std::uint8_t {
    constant,   // `number`.
    operation,  // `op` on `operands`, which are earlier nodes.
    count,      // `number` times the count of the source `index`.
    boxes,      // source_count() of the source `index`.
    latency,    // A retirement latency: the source `sum` over the source `index`, or else `number`.
    assumed,    // `number`, in place of a retirement latency that can't be sampled.
    seconds,    // duration_time.
    unknown,    // A fact that the machine doesn't tell: the events can be planned, but there is no value.
    missing,    // No such event. For this and `unknown`, `index` is into Graph::faults.
  };
  Kind kind = Kind::constant;
  Op op = Op::number;
  bool machine_size = false;  // A constant made from a literal such as #num_packages.
  Operands operands{};
  std::uint32_t index = 0;
  double number = 0;
  std::uint32_t sum = 0;  // Of a `latency`: the source that adds up the latencies of the source `index`.
};

/// An event that formulas name, with one instance per box or core type.
struct Source {
  Events events;
  std::optional<std::uint32_t> item;  // Set once it is to be counted.
  std::size_t first_reader = 0;       // The first metric that has it among its items.
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<Source> sources;
  std::vector<Error> faults;
};

/// The nodes that a value depends on, ascending: an order to compute them in, with the value last.
using Schedule = std::vector<NodeId>;

struct Compiled {
  Schedule value;
  Schedule threshold;  // Empty if it has none.
  double scale = 1;
  bool useful_work = false;  // Top-down's "retiring", which is a bottleneck only above its threshold.
  bool is_share = false;     // A percentage of a whole.
};

struct Program {
  Platform platform;  // Owns the PMUs and catalog rows that events point to.
  Graph graph;
  std::vector<Metric> metrics;
  std::vector<Compiled> compiled;  // One per metric.
};

}  // namespace pmukit::metrics
