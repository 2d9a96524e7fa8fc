// Writes the catalog's libpfm4 section.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "compat/libpfm/import/library.hpp"

namespace pmukit::import::pfm {

class Section {
 public:
  Section();

  Range text(std::string_view value);
  Entry entry(const Item& item);
  std::uint32_t set(MaskSet masks);
  /// The last two are the records for no mask and for a number.
  Range add_masks(const std::vector<MaskRecord>& list);
  Range add_modifiers(const std::vector<ModifierRecord>& list);
  std::uint32_t add_table(TableRecord table, const std::vector<EventRecord>& list);
  PmuIndex add_pmu(const PmuRecord& pmu);
  /// One set for each of the table's events.
  void set_disputed(const TableRecord& table, const std::vector<MaskSet>& disputed);
  void add_model(std::string_view name, const std::vector<PmuIndex>& pmus);

  [[nodiscard]] std::string finish(const std::array<Item, kSettings>& settings);

 private:
  /// Equal lists are stored once. True if this one is new.
  template <class Record>
  bool share(std::vector<Record>& all, const std::vector<Record>& list, Range& range);
  void index(Range name, Scope scope, std::uint32_t first, std::size_t row);

  std::string text_;
  std::unordered_map<std::string, Range> texts_, lists_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint32_t> set_numbers_;
  std::vector<catalog::SlotRecord> names_;
  std::vector<PmuRecord> pmus_;
  std::vector<ModelRecord> models_;
  std::vector<PmuIndex> members_;
  std::vector<TableRecord> tables_;
  std::vector<EventRecord> events_;
  std::vector<MaskRecord> masks_;
  std::vector<ModifierRecord> modifiers_;
  std::vector<MaskSet> sets_;
};

}  // namespace pmukit::import::pfm
