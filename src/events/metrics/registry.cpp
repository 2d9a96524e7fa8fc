#include "events/metrics/registry.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/catalog/writer.hpp"
#include "events/machine/features.hpp"
#include "events/platform/cpu_id.hpp"
#include "events/toml/node.hpp"
#include "events/toml/reader.hpp"

namespace pmukit::metrics {
namespace {

constexpr std::string_view kNameRemedy =
    "a name is letters, digits, '_', '.' and '-', as in -M 'ipc_user=a/b'";

bool is_metric_name(std::string_view name) {
  return !name.empty() && std::all_of(name.begin(), name.end(), [](char c) {
    return is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == '-';
  });
}

/// A system's metric holds wherever a PMU has the identifier that it names.
bool is_for_this_system(const catalog::MetricRow& row, const Platform& platform) {
  const std::string_view pattern = row.attribute("Compat");
  if (pattern.empty()) return true;
  const auto pmus = platform.pmus(row.pmu());
  return std::any_of(pmus.begin(), pmus.end(),
                     [&](const Pmu* pmu) { return matches_whole(pattern, pmu->identifier); });
}

Result<void> check_choice(const catalog::DraftNode& choice) {
  if (!catalog::has_keys(choice)) {
    PMUKIT_TRY(catalog::expect_text(choice));
    return {};
  }
  PMUKIT_TRY(catalog::expect_keys(choice, "formula only except"));
  if (catalog::member(choice, "formula") == nullptr) return catalog::fault_in(choice, "'formula' is missing");
  for (const catalog::DraftNode& part : catalog::members(choice)) {
    if (same_name(part.key, "formula")) PMUKIT_TRY(catalog::expect_text(part));
    PMUKIT_TRY(catalog::expect_texts(part));
  }
  return {};
}

Result<void> check_metric_part(const catalog::DraftNode& part) {
  const std::string key = to_lower(part.key);
  if (key == "formula") {
    if (catalog::members(part).empty() || catalog::has_keys(part)) return check_choice(part);
    for (const catalog::DraftNode& choice : catalog::members(part)) PMUKIT_TRY(check_choice(choice));
  } else if (key == "scale") {
    PMUKIT_TRY(catalog::expect_scale(part));
  } else if (key == "groups") {
    PMUKIT_TRY(catalog::expect_texts(part));
  } else if (key != "total" && key != "hidden") {
    PMUKIT_TRY(catalog::expect_text(part));
  } else if (!std::holds_alternative<bool>(part.value)) {
    return catalog::fault_in(part, format("'{}' should be true or false", part.key));
  }
  return {};
}

/// `formula` is a text, a table that says which CPUs it is for, or a list of either.
void collect_formulas(catalog::Node node, const Platform& platform, std::vector<std::string_view>& formulas) {
  if (!node.is_branch()) {
    if (node) formulas.push_back(node.text());
  } else if (!node["formula"]) {
    for (const catalog::Node choice : node.children()) collect_formulas(choice, platform, formulas);
  } else if ((!node["only"] || names_this_cpu(node["only"], platform, *platform.model())) &&
             !names_this_cpu(node["except"], platform, *platform.model())) {
    collect_formulas(node["formula"], platform, formulas);
  }
}

std::string with_number(std::string_view formula, unsigned number) {
  std::string numbered;
  for (const char c : formula) numbered += c == '?' ? std::to_string(number) : std::string(1, c);
  return numbered;
}

std::string sum_over_chips(std::string_view formula, const Machine& machine) {
  std::vector<std::string> terms(hypervisor_domains(machine, true));
  for (unsigned chip = 0; chip < terms.size(); ++chip) terms[chip] = with_number(trim(formula), chip);
  return join(terms, " + ");
}

/// The groups that place a node in the tree, for a table that doesn't.
std::string tree_groups(catalog::Node parents, std::string_view name) {
  int level = 1;
  for (catalog::Node above = parents[name]; above && level < kDeepestLevel; above = parents[above.text()])
    ++level;
  return format("TopdownL{};{}_group", level, parents[name].text());
}

}  // namespace

const Pmu& core_of(const Platform& platform, std::string_view pmu) {
  const auto cores = platform.core_pmus();
  const auto found = std::ranges::find(cores, pmu, &Pmu::name);
  return found != cores.end() ? **found : *cores.front();
}

bool names_this_cpu(catalog::Node globs, const Platform& platform, const Model& model) {
  if (globs.is_branch()) {
    for (const catalog::Node glob : globs.children()) {
      if (names_this_cpu(glob, platform, model)) return true;
    }
  }
  if (globs.text().empty()) return false;
  const std::initializer_list<std::string_view> names = {model.name(), model.descriptor()["vendor"].text(),
                                                         model.descriptor()["arch"].text(),
                                                         platform.machine().cpu().id};
  return std::any_of(names.begin(), names.end(), [&](auto name) { return matches_glob(globs.text(), name); });
}

std::vector<std::string_view> texts_of(catalog::Node node) {
  if (!node) return {};
  if (!node.is_branch()) return {node.text()};
  std::vector<std::string_view> texts;
  for (const catalog::Node item : node.children()) texts.push_back(item.text());
  return texts;
}

Result<void> check_metric_documents(const catalog::DraftNode& metrics) {
  PMUKIT_TRY(catalog::expect_table(metrics));
  for (const catalog::DraftNode& metric : catalog::members(metrics)) {
    if (!is_metric_name(metric.key))
      return catalog::fault_in(metric, format("'{}' can't name a metric", metric.key),
                               std::string(kNameRemedy));
    if (std::holds_alternative<std::string>(metric.value)) continue;
    PMUKIT_TRY(
        catalog::expect_keys(metric, "formula description unit scale threshold groups pmu total hidden"));
    if (catalog::member(metric, "formula") == nullptr)
      return catalog::fault_in(metric, format("'{}' has no formula", metric.key), "add formula = \"a / b\"");
    for (const catalog::DraftNode& part : catalog::members(metric)) PMUKIT_TRY(check_metric_part(part));
  }
  return {};
}

bool Definition::in_group(std::string_view group) const {
  for (std::string_view rest = groups; !rest.empty();) {
    const auto [first, others] = cut(rest, ';');
    if (same_name(trim(first), group)) return true;
    rest = others;
  }
  return false;
}

int Definition::level() const {
  for (std::string_view rest = author == Author::vendor ? groups : ""; !rest.empty();
       rest = cut(rest, ';').second) {
    const std::string_view group = trim(cut(rest, ';').first);
    const std::string_view stem = group.substr(0, group.size() - 1);
    if ((same_name(stem, "TopdownL") || same_name(stem, "PipelineL")) && is_digit(group.back()))
      return group.back() - '0';
  }
  return 0;
}

std::string Definition::label() const {
  return pmu.empty() ? std::string(name) : format("{}/{}/", pmu, name);
}

Result<MetricRegistry> MetricRegistry::open(const Platform& platform) {
  if (!platform.model()) return fail(platform.model().error());
  const Model& model = *platform.model();
  MetricRegistry registry(platform);
  for (const catalog::Catalog::Pointer& catalog : model.catalogs()) {
    for (const catalog::Node node : catalog->documents()["metric"].children())
      registry.add(registry.describe(node, Author::portable));
  }
  if (platform.core_models().empty()) registry.add_vendors(model, nullptr);
  for (const Pmu* core : platform.core_pmus()) {
    if (!platform.core_models().empty()) registry.add_vendors(platform.model_of(*core), core);
    registry.add_topdown_method(*core);
  }
  for (const catalog::Table& table : model.common_tables()) {
    for (const catalog::MetricRow row : table.metrics()) {
      if (is_for_this_system(row, platform)) registry.add_row(row, {}, {});
    }
  }
  registry.add_other_names();
  return registry;
}

/// With `only`, the model is that of one core type among several.
void MetricRegistry::add_vendors(const Model& model, const Pmu* only) {
  const catalog::Node hints = find_document(model.catalogs(), "topdown", model.name());
  const catalog::Node parents =
      (hints["like"] ? find_document(model.catalogs(), "topdown", hints["like"].text()) : hints)["parents"];
  const auto cores = platform_.core_pmus();
  for (const catalog::Table& table : model.tables()) {
    for (const catalog::MetricRow row : table.metrics()) {
      const std::string_view type = row.pmu();
      // A hybrid design may have just its big cores, under either name.
      if (!type.starts_with("cpu_") || (type == "cpu_core" && cores.front()->name == catalog::kCorePmu)) {
        add_row(row, only != nullptr ? std::string_view(only->name) : "", parents);
      } else if (std::ranges::count(cores, type, &Pmu::name) != 0) {
        add_row(row, type, parents);
      }
    }
  }
}

/// Adds each of `[metric_names]` that stands for a metric of this CPU.
void MetricRegistry::add_other_names() {
  for (const catalog::Node other :
       platform_.model()->catalogs().back()->documents()["metric_names"].children()) {
    for (const std::string_view own : texts_of(other)) {
      for (const Definition* same : find(own, Author::vendor)) {
        Definition copy = *same;
        copy.name = other.key();
        copy.groups = {};
        copy.hidden = true;
        add(std::move(copy));
      }
    }
  }
}

Definition MetricRegistry::describe(catalog::Node node, Author author) {
  Definition definition{.author = author,
                        .name = node.key(),
                        .pmu = node["pmu"].text(),
                        .threshold = node["threshold"].text(),
                        .groups = keep(join(texts_of(node["groups"]), ";")),
                        .description = node["description"].text(),
                        .unit = node["unit"].text(),
                        .scale = node["scale"].real().value_or(1),
                        .total = node["total"].is_true(),
                        .hidden = node["hidden"].is_true()};
  if (author == Author::user) definition.place = keep(node.origin());
  collect_formulas(node.is_branch() ? node["formula"] : node, platform_, definition.formulas);
  for (std::string_view& formula : definition.formulas) {
    if (author == Author::portable && definition.formulas.size() > 1 && formula.find('?') != formula.npos)
      formula = keep(sum_over_chips(formula, platform_.machine()));
  }
  return definition;
}

void MetricRegistry::add_row(const catalog::MetricRow& row, std::string_view pmu, catalog::Node parents) {
  add({.name = row.name(),
       .pmu = pmu,
       .formulas = {row.expression()},
       .threshold = row.threshold(),
       .groups = parents[row.name()] ? keep(format("{};{}", row.groups(), tree_groups(parents, row.name())))
                                     : row.groups(),
       .description = row.description(),
       .details = row.details(),
       .unit = row.unit(),
       .scale = row.scale(),
       .constraint = row.attribute("MetricConstraint"),
       .total = row.attribute("Total") == "1",
       .per_chip = row.attribute("AggregationMode") != "PerCore"});
}

const Definition* MetricRegistry::add(Definition definition) {
  Definitions& namesakes = by_name_[to_lower(definition.name)];
  for (const Definition* other : namesakes) {
    if (other->author == definition.author && other->pmu == definition.pmu) return nullptr;
  }
  return namesakes.emplace_back(&all_.emplace_back(std::move(definition)));
}

Result<const Definition*> MetricRegistry::add_users(const Definition& definition) {
  if (const Definition* added = add(definition)) return added;
  const Definition* earlier = find(definition.name, Author::user).front();
  if (earlier->formulas == definition.formulas && earlier->scale == definition.scale) return earlier;
  return fail(ErrorKind::usage, format("the metric '{}' is defined twice", definition.name),
              "rename one of them", std::string(definition.place));
}

Result<const Definition*> MetricRegistry::define(std::string_view name, std::string_view formula) {
  if (!is_metric_name(name))
    return fail(ErrorKind::usage, format("'{}' can't name a metric", name), std::string(kNameRemedy));
  return add_users(
      {.author = Author::user, .name = keep(std::string(name)), .formulas = {keep(std::string(formula))}});
}

Result<Definitions> MetricRegistry::read(std::string_view text, const std::string& path) {
  // Through a catalog of its own, so that users' files and data/ have one reader.
  catalog::Draft draft;
  PMUKIT_TRY(catalog::parse_toml(draft, text, path));
  const catalog::DraftNode* metrics = catalog::member(draft.documents, "metric");
  if (metrics == nullptr || catalog::members(*metrics).empty()) {
    return fail(ErrorKind::bad_input, "it defines no metric",
                "write [metric.NAME], and under it formula = \"a / b\"", path);
  }
  PMUKIT_TRY(check_metric_documents(*metrics));
  files_.push_back(PMUKIT_TRY(catalog::Catalog::from_bytes(PMUKIT_TRY(catalog::write(draft)), path)));

  Definitions shown;
  for (const catalog::Node node : files_.back()->documents()["metric"].children()) {
    const Definition* added = PMUKIT_TRY(add_users(describe(node, Author::user)));
    if (!added->hidden) shown.push_back(added);
  }
  return shown;
}

Definitions MetricRegistry::instances(const Definition& definition) {
  if (definition.formulas.size() != 1 || definition.formulas[0].find('?') == std::string_view::npos)
    return {&definition};
  Definitions numbered;
  const unsigned count = hypervisor_domains(platform_.machine(), definition.per_chip);
  for (unsigned number = 0; number < count; ++number) {
    Definition& instance = instances_.emplace_back(definition);
    instance.formulas[0] = keep(with_number(definition.formulas[0], number));
    instance.name = keep(format("{}_{}", definition.name, number));
    numbered.push_back(&instance);
  }
  return numbered;
}

Definitions MetricRegistry::find(std::string_view name, Author reader) const {
  const auto entry = by_name_.find(to_lower(name));
  if (entry == by_name_.end()) return {};
  Definitions found = entry->second;
  Author author = reader;
  if (reader == Author::user) {
    author = Author::vendor;
    for (const Definition* each : found) author = std::min(author, each->author);
  }
  std::erase_if(found, [&](const Definition* each) { return each->author != author; });
  return found;
}

}  // namespace pmukit::metrics
