// What the catalogs know of one CPU model.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "events/catalog/catalog.hpp"
#include "events/machine/pmu.hpp"

namespace pmukit {

/// Catalogs in the order that they are searched: the user's, then the installed one.
using Catalogs = std::vector<catalog::Catalog::Pointer>;

/// The first catalog's document of that kind and name.
[[nodiscard]] catalog::Node find_document(const Catalogs& catalogs, std::string_view kind,
                                          std::string_view name);

/// The name of every model that has a table or a descriptor, in natural order.
[[nodiscard]] std::vector<std::string> model_names(const Catalogs& catalogs);

/// The model that a CPU id such as "GenuineIntel-6-4F-1" belongs to; empty if there is none.
[[nodiscard]] std::string_view model_of_id(const Catalogs& catalogs, std::string_view id);

/// The model that `--cpu` names: by its name, one of its aliases, or a CPU id.
Result<std::string> resolve_model(const Catalogs& catalogs, std::string_view text);

class Model {
 public:
  /// An empty `name` stands for a CPU that the catalogs don't know; it has only the common tables.
  Model(Catalogs catalogs, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Catalogs& catalogs() const { return catalogs_; }

  /// This model's tables, the one that wins a name first.
  [[nodiscard]] std::span<const catalog::Table> tables() const { return tables_; }
  /// Tables that belong to no model: rows for any CPU, and rows that a PMU's identifier selects ("Compat").
  [[nodiscard]] std::span<const catalog::Table> common_tables() const { return common_tables_; }

  /// The first row of that name in the first of `tables()` that has it.
  [[nodiscard]] std::optional<catalog::EventRow> find_event(std::string_view event) const;
  [[nodiscard]] std::optional<catalog::MetricRow> find_metric(std::string_view metric) const;
  /// Every event of `tables()`, except those whose name an earlier table has.
  [[nodiscard]] std::vector<catalog::EventRow> events() const;

  /// The model's `[cpu.NAME]` descriptor.
  [[nodiscard]] catalog::Node descriptor() const { return descriptor_; }
  /// The `[pmu.NAME]` descriptors that it lists.
  [[nodiscard]] std::span<const catalog::Node> pmu_descriptors() const { return pmu_descriptors_; }
  /// The descriptor of a PMU, present or described; missing if the model has none for it.
  [[nodiscard]] catalog::Node descriptor_of(const Pmu& pmu) const;

 private:
  Catalogs catalogs_;
  std::string name_;
  std::vector<catalog::Table> tables_;
  std::vector<catalog::Table> common_tables_;
  catalog::Node descriptor_;
  std::vector<catalog::Node> pmu_descriptors_;
};

}  // namespace pmukit
