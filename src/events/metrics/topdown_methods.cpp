// Top-down trees for cores whose tables have none, or whose tree needs counters that this machine lacks.
// data/metrics/topdown-methods.toml has the methods.
#include <algorithm>

#include "base/format.hpp"
#include "events/catalog/draft.hpp"
#include "events/encode/resolve.hpp"
#include "events/metrics/binder.hpp"
#include "events/metrics/registry.hpp"

namespace pmukit::metrics {
namespace {

/// Whether the core has each of a list of events, and each of its literals is above 0.
bool has_all(const Platform& platform, const Pmu& core, catalog::Node needs) {
  return std::ranges::all_of(texts_of(needs), [&](std::string_view need) {
    Events events;
    return need.starts_with('#') ? literal_value(platform, core, need, false).value_or(0) != 0
                                 : append_named(events, platform, need, &core).value_or(false);
  });
}

/// The method of the lowest rank that suits the core. Only one that `replaces` suits a core that has a tree.
catalog::Node choose_method(const Platform& platform, const Pmu& core, bool has_tree) {
  const Model& model = platform.model_of(core);
  catalog::Node best;
  for (const auto& file : model.catalogs()) {
    for (const catalog::Node method : file->documents()["topdown_method"].children()) {
      const catalog::Node replaces = method["replaces"];
      const bool is_needless =
          replaces ? core.alias(replaces.text()) != nullptr || core.field(replaces.text()) != nullptr
                   : has_tree;
      if (is_needless) continue;
      if (best && best["rank"].integer() <= method["rank"].integer()) continue;
      if (method["only"] && !names_this_cpu(method["only"], platform, model)) continue;
      if (has_all(platform, core, method["needs"])) best = method;
    }
  }
  return best;
}

}  // namespace

void MetricRegistry::add_topdown_method(const Pmu& core) {
  const bool is_one_of_several = platform_.core_pmus().size() > 1 || core.name == "cpu_core";
  const std::string_view pmu = is_one_of_several ? std::string_view(core.name) : "";
  const bool has_tree = std::ranges::any_of(all_, [&](const Definition& each) {
    return (each.pmu == pmu || each.pmu.empty()) && each.level() == 1;
  });
  const catalog::Node method = choose_method(platform_, core, has_tree);
  const catalog::Node shared =
      find_document(platform_.model()->catalogs(), "topdown_nodes", method["nodes"].text());
  for (const catalog::Node node : method["tree"].children()) {
    if (!has_all(platform_, core, node["needs"])) continue;
    const std::string_view name = node["name"].text();
    const auto part = [&](std::string_view key) { return (node[key] ? node : shared[name])[key].text(); };
    const auto own = std::ranges::find_if(all_, [&](const Definition& each) {
      return each.author == Author::vendor && each.name == name && each.pmu == pmu;
    });
    if (own != all_.end() && has_tree) {
      // The vendor's deeper nodes go on naming this one.
      own->formulas = {node["formula"].text()};
      own->constraint = {};
      own->method = method["description"].text();
      continue;
    }
    const std::string_view parent = part("parent");
    const Definitions above = find(parent, Author::vendor);
    const int level = above.empty() ? 1 : above.back()->level() + 1;
    const bool is_node = !node["hidden"].is_true();
    Definition definition{
        .name = name,
        .pmu = pmu,
        .formulas = {node["formula"].text()},
        .threshold = part("threshold"),
        .groups = is_node
                      ? keep(format("TopdownL{}{}", level, parent.empty() ? "" : format(";{}_group", parent)))
                      : "",
        .description = part("description"),
        .details = part("sample").empty() ? "" : keep(format("Sample with: {}", part("sample"))),
        .method = method["description"].text(),
        .unit = is_node ? method["unit"].text() : "",
        .scale = is_node ? 100.0 : 1.0,
        .hidden = !is_node};
    if (own == all_.end()) {
      add(std::move(definition));
    } else {  // The table has this metric, but outside any tree.
      definition.groups = keep(format("{};{}", own->groups, definition.groups));
      *own = std::move(definition);
    }
  }
}

}  // namespace pmukit::metrics
