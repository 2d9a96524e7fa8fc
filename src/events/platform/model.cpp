#include "events/platform/model.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "events/platform/cpu_id.hpp"

namespace pmukit {
namespace {

/// The model that has `text` as its name or as an alias. Every name that was tried goes to `suggester`.
std::string_view find_model_name(const Catalogs& catalogs, std::string_view text, Suggester* suggester) {
  const auto is_wanted = [&](std::string_view name) {
    if (suggester != nullptr) suggester->consider(name);
    return same_name(name, text);
  };
  for (const auto& file : catalogs) {
    for (const catalog::Table table : file->tables()) {
      if (is_wanted(table.model())) return table.model();
    }
    for (const catalog::Node cpu : file->documents()["cpu"].children()) {
      if (is_wanted(cpu.key())) return cpu.key();
    }
  }
  for (const auto& file : catalogs) {
    for (const catalog::Node cpu : file->documents()["cpu"].children()) {
      for (const catalog::Node alias : cpu["aliases"].children()) {
        if (is_wanted(alias.text())) return cpu.key();
      }
    }
  }
  return {};
}

/// The models that an x86 id without a stepping could be.
std::vector<std::string_view> models_by_stepping(const Catalogs& catalogs, std::string_view id) {
  std::vector<std::string_view> models;
  for (int stepping = 0; stepping < 16; ++stepping) {
    const std::string_view model = model_of_id(catalogs, format("{}-{:X}", id, stepping));
    if (!model.empty() && std::find(models.begin(), models.end(), model) == models.end())
      models.push_back(model);
  }
  return models;
}

}  // namespace

catalog::Node find_document(const Catalogs& catalogs, std::string_view kind, std::string_view name) {
  for (const auto& file : catalogs) {
    if (const catalog::Node node = file->documents()[kind][name]) return node;
  }
  return {};
}

std::vector<std::string> model_names(const Catalogs& catalogs) {
  std::vector<std::string> names;
  for (const auto& file : catalogs) {
    for (const catalog::Table table : file->tables()) names.emplace_back(table.model());
    for (const catalog::Node cpu : file->documents()["cpu"].children()) names.emplace_back(cpu.key());
  }
  std::erase(names, "");
  std::sort(names.begin(), names.end(), natural_less);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::string_view model_of_id(const Catalogs& catalogs, std::string_view id) {
  if (id.empty()) return {};
  for (const auto& file : catalogs) {
    for (const catalog::CpuRule rule : file->cpu_rules()) {
      if (!matches_cpu_id(rule, id)) continue;
      // A row for all the rest of a family also matches CPUs made after it. A descriptor names the real ones.
      if (!is_catch_all(rule) || !find_document(catalogs, "cpu", rule.model)["ids"]) return rule.model;
    }
  }
  return {};
}

Result<std::string> resolve_model(const Catalogs& catalogs, std::string_view text) {
  text = trim(text);
  if (const auto model = find_model_name(catalogs, text, nullptr); !model.empty()) return std::string(model);
  // Linux's own folders have the vendor in front: "arm/neoverse-n1".
  if (const auto model = find_model_name(catalogs, cut(text, '/').second, nullptr); !model.empty()) {
    return std::string(model);
  }
  if (const auto model = model_of_id(catalogs, text); !model.empty()) return std::string(model);
  if (const auto models = models_by_stepping(catalogs, text); !models.empty()) {
    return fail(ErrorKind::usage, format("'{}' may be {}", text, join(models, " or ")),
                format("add the stepping, as in {}-4, or name the model", text));
  }
  Suggester suggester(text);
  find_model_name(catalogs, text, &suggester);
  return fail(ErrorKind::usage, format("unknown CPU '{}'", text),
              suggester.remedy("`pmukit list --cpus` shows the models, and `pmukit catalog update` or "
                               "`pmukit catalog import` adds more"));
}

Model::Model(Catalogs catalogs, std::string name) : catalogs_(std::move(catalogs)), name_(std::move(name)) {
  for (const auto& file : catalogs_) {
    for (const catalog::Table table : file->tables()) {
      if (table.model().empty()) {
        common_tables_.push_back(table);
      } else if (same_name(table.model(), name_)) {
        tables_.push_back(table);
      }
    }
  }
  if (name_.empty()) return;
  descriptor_ = find_document(catalogs_, "cpu", name_);
  for (const catalog::Node listed : descriptor_["pmus"].children()) {
    if (const catalog::Node pmu = find_document(catalogs_, "pmu", listed.text()))
      pmu_descriptors_.push_back(pmu);
  }
}

std::optional<catalog::EventRow> Model::find_event(std::string_view event) const {
  for (const catalog::Table& table : tables_) {
    if (auto row = table.find_event(event)) return row;
  }
  return std::nullopt;
}

std::optional<catalog::MetricRow> Model::find_metric(std::string_view metric) const {
  for (const catalog::Table& table : tables_) {
    if (auto row = table.find_metric(metric)) return row;
  }
  return std::nullopt;
}

std::vector<catalog::EventRow> Model::events() const {
  std::vector<catalog::EventRow> rows;
  for (auto table = tables_.begin(); table != tables_.end(); ++table) {
    for (const catalog::EventRow row : table->events()) {
      const auto has_name = [&](const catalog::Table& other) {
        return other.find_event(row.name()).has_value();
      };
      if (std::none_of(tables_.begin(), table, has_name)) rows.push_back(row);
    }
  }
  return rows;
}

catalog::Node Model::descriptor_of(const Pmu& pmu) const {
  catalog::Node first_core;
  int cores = 0;
  for (const catalog::Node& node : pmu_descriptors_) {
    if (node["name"].text() == pmu.name) return node;
  }
  for (const catalog::Node& node : pmu_descriptors_) {
    if (selects_pmu(node["name"].text(), pmu.name)) return node;
    if (node["kind"].text() == "core" && cores++ == 0) first_core = node;
  }
  if (pmu.name == "cpu" && first_core["name"].text() == "cpu_core") return first_core;
  // Arm's driver names the core PMU after the firmware's description, which varies.
  return pmu.kind == PmuKind::core && cores == 1 ? first_core : catalog::Node();
}

}  // namespace pmukit
