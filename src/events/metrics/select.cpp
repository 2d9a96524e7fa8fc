#include "events/metrics/select.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/user_file.hpp"

namespace pmukit::metrics {
namespace {

std::string cpu_name(const Model& model) { return model.name().empty() ? "this CPU" : model.name(); }

Failure no_such_metric(const MetricRegistry& registry, const Model& model, std::string_view name) {
  for (const catalog::Catalog::Pointer& catalog : model.catalogs()) {
    for (const catalog::Table table : catalog->tables()) {
      if (table.model().empty() || !table.find_metric(name)) continue;
      return fail(ErrorKind::other_cpu,
                  format("{} has no metric '{}', though {} has", cpu_name(model), name, table.model()),
                  "`pmukit list --metrics` shows those that it has");
    }
  }
  Suggester suggester(name);
  std::unordered_set<std::string_view> names;
  for (const Definition& definition : registry.all()) {
    if (names.insert(definition.name).second) suggester.consider(definition.name);
    for (const std::string_view group : split(definition.groups, ';')) {
      if (names.insert(group).second) suggester.consider(group);
    }
  }
  return fail(ErrorKind::unknown_event,
              format("{} has no metric or metric group '{}'", cpu_name(model), name),
              suggester.remedy("see `pmukit list --metrics`, or give a formula: -M 'name=a/b'"));
}

/// As in perf, a name selects the metric and the group of that name. "cpu_atom/NAME/" selects one core
/// type's.
Result<Definitions> named(const MetricRegistry& registry, const Model& model, std::string_view text) {
  std::string_view pmu, name = text;
  if (text.ends_with('/')) std::tie(pmu, name) = cut(text.substr(0, text.size() - 1), '/');
  Definitions found = registry.find(name, Author::user);
  // A portable name means the same everywhere, so it doesn't bring in a vendor's group by accident of case.
  const bool is_ours = !found.empty() && found[0]->author != Author::vendor && found[0]->name == name;
  for (const Definition& definition : registry.all()) {
    if (!is_ours && definition.in_group(name)) found.push_back(&definition);
  }
  if (!pmu.empty()) std::erase_if(found, [&](const Definition* each) { return !same_name(each->pmu, pmu); });
  if (found.empty()) return no_such_metric(registry, model, text);
  return found;
}

/// Vendors mark a node's level with a group such as "TopdownL2", and its parent with "PARENT_group".
class TreeBuilder {
 public:
  TreeBuilder(const MetricRegistry& registry, int deepest) {
    for (const Definition& definition : registry.all()) {
      const int level = definition.level();
      if (level != 0 && level <= deepest) unplaced_.push_back({&definition, level});
    }
  }

  std::vector<Selected> build(const Platform& platform) && {
    add_tree({});
    for (const Pmu* pmu : platform.core_pmus()) add_tree(pmu->name);
    return std::move(tree_);
  }

 private:
  /// Level 1 with its descendants, and then any node whose parent the table lacks.
  void add_tree(std::string_view pmu) {
    for (int level = 1; level <= kDeepestLevel; ++level) {
      for (Selected& node : unplaced_) {
        if (node.level == level && node.definition != nullptr && node.definition->pmu == pmu) place(node, {});
      }
    }
  }

  void place(Selected& node, std::optional<std::size_t> parent) {
    const Definition& definition = *std::exchange(node.definition, nullptr);
    const std::string children = format("{}_group", definition.name);
    const std::size_t index = tree_.size();
    tree_.push_back({&definition, node.level, parent});
    for (Selected& other : unplaced_) {
      if (other.level == node.level + 1 && other.definition != nullptr &&
          other.definition->pmu == definition.pmu && other.definition->in_group(children)) {
        place(other, index);
      }
    }
  }

  std::vector<Selected> unplaced_;
  std::vector<Selected> tree_;
};

Result<Definitions> define(MetricRegistry& registry, const Request& request, std::string_view text) {
  const auto known = request.files.find(text);
  if (known == request.files.end() && kind_of(text) == SelectionKind::formula) {
    const auto [name, formula] = cut(text, '=');
    return Definitions{PMUKIT_TRY(registry.define(trim(name), trim(formula)))};
  }
  const std::string path(text);
  return registry.read(
      known != request.files.end() ? known->second : PMUKIT_TRY(read_user_file(path, kLargestFile)), path);
}

}  // namespace

std::vector<std::string_view> split_selections(std::string_view list) {
  std::vector<std::string_view> pieces;
  int depth = 0;
  bool in_terms = false;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= list.size(); ++at) {
    const char c = at < list.size() ? list[at] : '\0';
    depth += (c == '(') - (c == ')');
    in_terms = in_terms != (c == '@');
    const bool cuts = c == ',' && depth <= 0 && !in_terms && (at == 0 || list[at - 1] != '\\');
    if (!cuts && at < list.size()) continue;
    if (const std::string_view piece = trim(list.substr(start, at - start)); !piece.empty())
      pieces.push_back(piece);
    start = at + 1;
  }
  return pieces;
}

SelectionKind kind_of(std::string_view selection) {
  if (to_lower(selection).ends_with(".toml")) return SelectionKind::file;
  return selection.find('=') != std::string_view::npos ? SelectionKind::formula : SelectionKind::name;
}

Result<std::vector<Selected>> select(MetricRegistry& registry, const Platform& platform,
                                     const Request& request) {
  const Model& model = *platform.model();
  std::vector<Selected> selected;
  if (request.topdown_level < 0) return fail(ErrorKind::usage, "top-down levels start at 1");
  if (request.topdown_level > 0) {
    selected = TreeBuilder(registry, request.topdown_level).build(platform);
    if (selected.empty()) {
      return fail(ErrorKind::unsupported,
                  format("{} has no events for top-down, or for a breakdown of stalls", cpu_name(model)),
                  "try -M portable; `pmukit doctor` says whether the catalog knows this CPU");
    }
  }

  // Definitions come first, so that a name may stand before its definition.
  for (const std::string& text : request.definitions) {
    PMUKIT_TRY(define(registry, request, text));
  }
  std::vector<std::pair<std::string_view, std::optional<Definitions>>> pieces;
  for (const std::string& list : request.selections) {
    const std::vector<std::string_view> texts = split_selections(list);
    if (texts.empty())
      return fail(ErrorKind::usage, "the list of metrics is empty", "see `pmukit list --metrics`");
    for (const std::string_view text : texts) {
      auto& defined = pieces.emplace_back(text, std::nullopt).second;
      if (kind_of(text) != SelectionKind::name) defined = PMUKIT_TRY(define(registry, request, text));
    }
  }

  std::unordered_set<const Definition*> seen;
  for (const Selected& node : selected) seen.insert(node.definition);
  for (auto& [text, definitions] : pieces) {
    if (!definitions) definitions = PMUKIT_TRY(named(registry, model, text));
    for (const Definition* definition : *definitions) {
      if (!seen.insert(definition).second) continue;
      for (const Definition* instance : registry.instances(*definition)) selected.push_back({instance});
    }
    if (selected.size() > kMostMetrics)
      return fail(ErrorKind::limit, format("more than the limit of {} metrics", kMostMetrics));
  }
  return selected;
}

}  // namespace pmukit::metrics
