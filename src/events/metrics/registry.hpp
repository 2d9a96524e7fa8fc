// The metrics that can be named on one platform: the user's, the portable ones and the vendor's.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/error.hpp"
#include "events/catalog/draft.hpp"
#include "events/platform/platform.hpp"

namespace pmukit::metrics {

inline constexpr int kDeepestLevel = 9;  // Of a top-down tree.

/// In the order that a name is looked up. A formula sees its own author's metrics, and a user's sees all.
enum class Author : std::uint8_t { user, portable, vendor };

/// Its text lives as long as its MetricRegistry.
struct Definition {
  Author author = Author::vendor;
  std::string_view name;
  std::string_view pmu;  // The core type that it is for, on a hybrid CPU.
  /// Alternatives: the first whose events the platform has is used. None if no formula is for this CPU.
  std::vector<std::string_view> formulas;
  std::string_view threshold;
  std::string_view groups;  // Separated by ';'.
  std::string_view description;
  std::string_view details;
  std::string_view method;  // As Metric::method.
  std::string_view unit;
  double scale = 1;
  std::string_view constraint;
  bool total = false;
  bool hidden = false;   // A part of other formulas: never listed, nor chosen with its file.
  bool per_chip = true;  // What a '?' in the formula numbers: chips, or else cores.
  std::string_view place;

  [[nodiscard]] bool in_group(std::string_view group) const;
  /// Its level in the top-down tree, which vendors mark with a group such as "TopdownL2"; 0 outside the tree.
  [[nodiscard]] int level() const;
  /// "tma_retiring", or "cpu_atom/tma_retiring/".
  [[nodiscard]] std::string label() const;
};

using Definitions = std::vector<const Definition*>;

/// The core PMU that a `Definition::pmu` names; the first if it names none.
[[nodiscard]] const Pmu& core_of(const Platform& platform, std::string_view pmu);

/// Whether any of a text or a list of texts is a glob for the model, its vendor or architecture, or the CPU
/// id.
[[nodiscard]] bool names_this_cpu(catalog::Node globs, const Platform& platform, const Model& model);

/// The fields of a text or of a list of texts.
[[nodiscard]] std::vector<std::string_view> texts_of(catalog::Node node);

/// Checks the keys and types of the `[metric.NAME]` tables of a TOML file.
Result<void> check_metric_documents(const catalog::DraftNode& metrics);

class MetricRegistry {
 public:
  static Result<MetricRegistry> open(const Platform& platform);
  MetricRegistry(MetricRegistry&&) = default;
  MetricRegistry(const MetricRegistry&) = delete;

  /// Adds the user's `name=formula`.
  Result<const Definition*> define(std::string_view name, std::string_view formula);
  /// Adds the metrics of a user's TOML file, and returns those that aren't hidden.
  Result<Definitions> read(std::string_view text, const std::string& path);
  /// A definition for each chip or core, if its formula has a '?'; else just itself.
  Definitions instances(const Definition& definition);

  /// The definitions of that name, one per core type, by the first author that `reader` can see.
  [[nodiscard]] Definitions find(std::string_view name, Author reader) const;
  [[nodiscard]] const std::deque<Definition>& all() const { return all_; }

 private:
  explicit MetricRegistry(const Platform& platform) : platform_(platform) {}
  Definition describe(catalog::Node node, Author author);
  void add_vendors(const Model& model, const Pmu* only);
  void add_row(const catalog::MetricRow& row, std::string_view pmu, catalog::Node parents);
  void add_topdown_method(const Pmu& core);
  void add_other_names();
  Result<const Definition*> add_users(const Definition& definition);
  /// Null if its author has one of that name already.
  const Definition* add(Definition definition);
  std::string_view keep(std::string text) { return texts_.emplace_back(std::move(text)); }

  Platform platform_;
  Catalogs files_;
  std::deque<std::string> texts_;
  std::deque<Definition> all_;
  std::deque<Definition> instances_;
  std::unordered_map<std::string, Definitions> by_name_;  // In lower case.
};

}  // namespace pmukit::metrics
