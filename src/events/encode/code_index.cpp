#include "events/encode/code_index.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "base/lazy.hpp"
#include "events/encode/resolve.hpp"

namespace pmukit {
namespace {

constexpr std::size_t kCodes = 256;

/// Encoding every row would slow a single look-up, so the rows are first only sorted by their `event` term.
class CodeIndex {
 public:
  CodeIndex(const Platform& platform, const Pmu& pmu) : pmu_(pmu) {
    if (!platform.model()) return;
    tables_ = platform.model_of(pmu).tables();
    const Field* select = pmu.field("event");
    const bool event_is_low_byte =
        select != nullptr && select->word == 0 && select->mask % kCodes == kCodes - 1;
    std::map<std::string_view, bool> counts_family;
    for (const catalog::Table& table : tables_) {
      for (const catalog::EventRow row : table.events()) {
        const auto [known, is_new] = counts_family.try_emplace(row.pmu());
        if (is_new) known->second = std::ranges::count(pmus_of_row(platform, row), &pmu) > 0;
        if (!known->second) continue;
        std::optional<std::uint64_t> code = event_is_low_byte ? event_term(row) : std::nullopt;
        if (!code) code = bits_of(row).value_or(Config())[0];
        rows_.at(*code % kCodes).push_back({row, &table});
      }
    }
  }

  [[nodiscard]] std::span<const NamedCode> find(const Config& config) const {
    const std::size_t code = config[0] % kCodes;
    return names_.at(code).get([&] { return encode_all(code); });
  }

 private:
  struct TableRow {
    catalog::EventRow row;
    const catalog::Table* table;
  };

  /// None if the row has no such term, or sets the whole word too.
  static std::optional<std::uint64_t> event_term(catalog::EventRow row) {
    std::optional<std::uint64_t> code;
    for (const catalog::Term term : row.terms()) {
      if (term.field == "config" && term.value % kCodes != 0) return std::nullopt;
      if (term.field == "event") code = term.value;
    }
    return code;
  }

  [[nodiscard]] std::optional<Config> bits_of(catalog::EventRow row) const {
    Event event{.pmu = &pmu_};
    return apply_row(event, row) ? std::optional(event.config) : std::nullopt;
  }

  [[nodiscard]] std::vector<NamedCode> encode_all(std::size_t code) const {
    std::vector<NamedCode> names;
    for (const TableRow& entry : rows_.at(code)) {
      const std::optional<Config> bits = bits_of(entry.row);
      const auto has_name = [&](const catalog::Table& earlier) {
        return earlier.find_event(entry.row.name()).has_value();
      };
      const bool outvoted = std::any_of(tables_.data(), entry.table, has_name);
      if (bits) names.push_back({*bits, entry.row.name(), entry.row, entry.table->source(), outvoted});
    }
    for (const Alias& alias : pmu_.aliases) {
      Event event{.pmu = &pmu_};
      if (apply_alias(event, alias) && event.config[0] % kCodes == code)
        names.push_back({event.config, alias.name});
    }
    return names;
  }

  const Pmu& pmu_;
  std::span<const catalog::Table> tables_;
  std::array<std::vector<TableRow>, kCodes> rows_;
  std::array<Lazy<std::vector<NamedCode>>, kCodes> names_;
};

}  // namespace

std::span<const NamedCode> names_with_code(const Platform& platform, const Pmu& pmu, const Config& config) {
  return platform.derived<CodeIndex>(pmu).find(config);
}

}  // namespace pmukit
