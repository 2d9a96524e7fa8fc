// Turns definitions into graph nodes, by finding what each name means on one platform.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "events/metrics/program.hpp"
#include "events/metrics/registry.hpp"

namespace pmukit::metrics {

/// The value of "#smt_on" and its kin. ErrorKind::unsupported if the machine doesn't tell.
Result<double> literal_value(const Platform& platform, const Pmu& core, std::string_view literal,
                             bool core_wide);

class Binder {
 public:
  Binder(const Platform& platform, const MetricRegistry& registry, const Request& request, Graph& graph)
      : platform_(platform), registry_(registry), request_(request), graph_(graph) {}

  struct Bound {
    NodeId node = 0;
    std::string_view formula;  // The alternative that was chosen.
  };

  /// Fails for bad syntax, a cycle, or a name in a user's formula that no CPU has. Any other event that is
  /// absent becomes a `missing` node, which matters only if its branch is live.
  Result<Bound> value(const Definition& definition);
  Result<NodeId> formula(std::string_view text, const Definition& owner);

  [[nodiscard]] Schedule schedule(NodeId root);
  /// The first missing event in a schedule; null if there is none.
  [[nodiscard]] const Error* missing(const Schedule& schedule) const;

 private:
  Result<Bound> choose(const Definition& definition);
  [[nodiscard]] bool is_present(const Schedule& schedule) const;
  Result<NodeId> step(const Step& step, std::span<const NodeId> earlier, const Definition& owner);
  Result<NodeId> name(const std::string& text, const Definition& owner);
  Result<const Definition*> metric_named(std::string_view text, const Definition& owner) const;
  NodeId event(Op op, const std::string& text, const Definition& owner);
  NodeId retire_latency(Event event);
  void settle_latencies(Op op, Operands& operands);
  std::uint32_t source_of(const Events& events);
  /// What a name encodes to. It has a source only once a formula uses it: a prefix that was merely tried,
  /// such as L1-dcache, must not give its label to the whole name's event.
  struct Named {
    Result<Events> events;
    std::optional<std::uint32_t> source;
  };
  Named& named(std::string_view text, const Definition& owner);
  Result<std::uint32_t> source(std::string_view text, const Definition& owner);
  Result<Events> encode_name(std::string_view text, const Definition& owner) const;
  Result<NodeId> literal(const std::string& text, const Definition& owner);
  NodeId cpu_is(const std::string& pattern, const Definition& owner);
  NodeId operation(Op op, Operands operands);
  NodeId fault(Node::Kind kind, Error error);
  NodeId constant(double number) { return add({.number = number}); }
  NodeId add(const Node& node);

  const Platform& platform_;
  const MetricRegistry& registry_;
  const Request& request_;
  Graph& graph_;
  std::unordered_map<const Definition*, Bound> bound_;
  Definitions underway_;  // The chain of references being followed.
  std::unordered_map<std::string, Named> names_;
  std::unordered_map<std::string, std::uint32_t> source_by_key_;
  std::unordered_set<NodeId> unknown_latencies_;
  std::vector<std::uint32_t> visited_;  // For each node, the last `walk_` that reached it.
  std::uint32_t walk_ = 0;
};

}  // namespace pmukit::metrics
