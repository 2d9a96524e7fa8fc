// The rules, each of which looks at one model.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "events/platform/platform.hpp"
#include "tools/lint/lint.hpp"

namespace pmukit::lint {

using Findings = std::vector<Finding>;

/// A table's row on the PMU that counts it.
struct Entry {
  catalog::EventRow row;
  std::string_view source;
  const Pmu* pmu = nullptr;    // Null if the model has no descriptor for it.
  Result<Config> config = {};  // Meaningless without a PMU.

  [[nodiscard]] bool has_bits() const { return pmu != nullptr && config.has_value(); }
  /// Equal for rows that count the same thing.
  [[nodiscard]] std::string encoding() const;
};

using Entries = std::span<const Entry>;

/// The rows of `file` for the platform's model, or for no model if it has none, that win their names.
[[nodiscard]] std::vector<Entry> entries_of(const catalog::Catalog& file, const Platform& platform);

/// "0x3f24", or "0x1b7 (config1 0x10001)".
[[nodiscard]] std::string code_text(const Config& config);

/// "file:line"; empty for a row that came from no file.
[[nodiscard]] std::string place_of(catalog::EventRow row);

/// An error about one row; a warning if the row says that it can't be trusted.
[[nodiscard]] Finding finding_on(const Entry& entry, Rule rule, std::string message);

/// Each row must encode, have a counter, and have all of its code.
Result<void> check_events(Findings& out, const Platform& platform, Entries entries);

/// Two names must not count one thing unless they are aliases, and one name must not count two.
void check_duplicates(Findings& out, const Platform& platform, Entries entries);

/// Checks the generic map of the descriptor of `pmu` against all that is known of the model's events.
void check_generic_map(Findings& out, catalog::Node descriptor, const Pmu& pmu, Entries entries);

/// Returns how many events both sources have.
std::size_t compare_sources(Findings& out, Entries ours, Entries theirs);

}  // namespace pmukit::lint
