#include "events/metrics/metrics.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/metrics/advice.hpp"
#include "events/metrics/binder.hpp"
#include "events/metrics/select.hpp"

namespace pmukit::metrics {
namespace {

/// Gives sources their items, adding only events that the request doesn't count already.
class ItemPool {
 public:
  ItemPool(const Platform& platform, const Events& events) : platform_(platform) {
    std::map<std::uint32_t, Events> by_item;
    for (const Event& event : events) by_item[event.item].push_back(event);
    for (const auto& [item, instances] : by_item) {
      // Braces would tie the metric's other events to the user's group, or split the metric.
      if (!instances.front().group) items_.emplace(sharing_key(platform_, instances), item);
      next_item_ = item + 1;
    }
  }

  std::uint32_t item_of(Source& source, std::size_t reader) {
    if (source.item) return *source.item;
    const auto [entry, is_new] = items_.try_emplace(sharing_key(platform_, source.events), next_item_);
    if (is_new) {
      for (const Event& event : source.events) added_.emplace_back(event).item = next_item_;
      ++next_item_;
    }
    source.first_reader = reader;
    return source.item.emplace(entry->second);
  }

  void append_to(Events& events) && {
    events.insert(events.end(), std::make_move_iterator(added_.begin()),
                  std::make_move_iterator(added_.end()));
  }

 private:
  const Platform& platform_;
  std::unordered_map<std::string, std::uint32_t> items_;
  std::uint32_t next_item_ = 0;
  Events added_;
};

/// Some other percentages, such as prefetches per instruction, may rightly pass 100.
bool is_share(const Definition& definition) {
  const std::string_view unit = definition.unit;
  if (definition.author == Author::user || (!unit.starts_with('%') && !unit.starts_with("percent")))
    return false;
  return definition.author == Author::portable || definition.level() > 0 || unit.find(" of ") != unit.npos ||
         definition.name.starts_with("tma_") || definition.name.ends_with("_Residency");
}

class Compiler {
 public:
  Compiler(Program& program, const MetricRegistry& registry, const Request& request, ItemPool& pool)
      : program_(program),
        request_(request),
        pool_(pool),
        binder_(program.platform, registry, request, program.graph) {}

  Result<void> add(const Selected& selected) {
    const Definition& definition = *selected.definition;
    Metric metric{.name = std::string(definition.name),
                  .pmu = std::string(definition.pmu),
                  .label = definition.label(),
                  .description = std::string(definition.description),
                  .unit = std::string(definition.unit),
                  .threshold = std::string(definition.threshold),
                  .total = definition.total,
                  .constraint = std::string(definition.constraint),
                  .level = selected.level,
                  .parent = selected.parent,
                  .meaning = meaning_of(definition),
                  .sample_events = sample_events_of(program_.platform, definition),
                  .method = std::string(definition.method)};
    if (metric.sample_events.empty() && definition.level() > 0)
      metric.sample_events = {metric.pmu.empty() ? "cycles" : format("{}/cycles/", metric.pmu)};
    Compiled compiled{.scale = definition.scale,
                      .useful_work = definition.name.ends_with("retiring"),
                      .is_share = is_share(definition)};
    if (Result<void> bound = bind(definition, metric, compiled); !bound) {
      // A fault in the catalog spoils one metric; a user's own mistake stops the request.
      if (definition.author == Author::user) return bound;
      metric.missing = std::move(bound.error());
    }
    program_.metrics.push_back(std::move(metric));
    program_.compiled.push_back(std::move(compiled));
    return {};
  }

 private:
  Result<void> bind(const Definition& definition, Metric& metric, Compiled& compiled) {
    const Binder::Bound bound = PMUKIT_TRY(binder_.value(definition));
    metric.formula = bound.formula;
    compiled.value = binder_.schedule(bound.node);
    if (const Error* error = binder_.missing(compiled.value)) {
      metric.missing = Error{error->kind, error->cause, error->remedy};
      return {};
    }
    if (!definition.threshold.empty()) {
      const Result<NodeId> threshold = binder_.formula(definition.threshold, definition);
      if (threshold) compiled.threshold = binder_.schedule(*threshold);
      if (!threshold && definition.author == Author::user) return fail(threshold.error());
    }
    metric.whole_machine = std::any_of(compiled.value.begin(), compiled.value.end(),
                                       [&](NodeId id) { return program_.graph.nodes[id].machine_size; });
    count(compiled.value, metric.items);
    if (request_.count_thresholds) count(compiled.threshold, metric.items);
    std::sort(metric.items.begin(), metric.items.end());
    metric.items.erase(std::unique(metric.items.begin(), metric.items.end()), metric.items.end());
    return {};
  }

  void count(const Schedule& schedule, std::vector<std::uint32_t>& items) {
    for (const NodeId id : schedule) {
      const Node& node = program_.graph.nodes[id];
      const auto add_source = [&](std::uint32_t source) {
        items.push_back(pool_.item_of(program_.graph.sources[source], program_.metrics.size()));
      };
      if (node.kind == Node::Kind::count || node.kind == Node::Kind::boxes ||
          node.kind == Node::Kind::latency)
        add_source(node.index);
      if (node.kind == Node::Kind::latency) add_source(node.sum);
    }
  }

  Program& program_;
  const Request& request_;
  ItemPool& pool_;
  Binder binder_;
};

}  // namespace

Result<MetricSet> MetricSet::resolve(Events& events, const Platform& platform, const Request& request) {
  if (request.selections.empty() && request.topdown_level == 0) return MetricSet();
  MetricRegistry registry = PMUKIT_TRY(MetricRegistry::open(platform));
  const std::vector<Selected> chosen = PMUKIT_TRY(select(registry, platform, request));
  auto program = std::make_shared<Program>(Program{.platform = platform});
  ItemPool pool(platform, events);
  Compiler compiler(*program, registry, request, pool);
  for (const Selected& selected : chosen) PMUKIT_TRY(compiler.add(selected));
  std::move(pool).append_to(events);
  return MetricSet(std::move(program));
}

std::span<const Metric> MetricSet::metrics() const {
  return program_ ? std::span<const Metric>(program_->metrics) : std::span<const Metric>();
}

std::vector<plan::Bundle> MetricSet::bundles() const {
  std::vector<plan::Bundle> bundles;
  bundles.reserve(metrics().size());
  for (const Metric& metric : metrics()) bundles.push_back({metric.label, metric.items, metric.constraint});
  return bundles;
}

Result<std::vector<Listing>> list(const Platform& platform) {
  MetricRegistry registry = PMUKIT_TRY(MetricRegistry::open(platform));
  const Request request;
  Graph graph;
  Binder binder(platform, registry, request, graph);
  std::vector<Listing> listings;
  for (const Definition& definition : registry.all()) {
    if (definition.hidden || definition.formulas.empty()) continue;
    // A formula with a '?' stands for one on each chip or core, and is bound only as those.
    const Definitions instances = registry.instances(definition);
    const Result<Binder::Bound> bound = binder.value(instances.empty() ? definition : *instances.front());
    const Error* lack = bound ? binder.missing(binder.schedule(bound->node)) : &bound.error();
    const bool is_portable = definition.author == Author::portable;
    if (is_portable && lack != nullptr) continue;
    const std::string_view formula = is_portable ? bound->formula : definition.formulas.front();
    listings.push_back({std::string(definition.name), std::string(definition.pmu),
                        std::string(definition.groups), std::string(definition.description),
                        std::string(definition.unit), std::string(formula), std::string(definition.threshold),
                        is_portable, lack != nullptr ? lack->cause : ""});
  }
  return listings;
}

}  // namespace pmukit::metrics
