// A view of the catalog's libpfm4 section. Every reference is checked as it is followed.
#pragma once

#include <span>
#include <string_view>

#include "base/text.hpp"
#include "compat/libpfm/dialect/format.hpp"
#include "events/platform/model.hpp"

namespace pmukit::libpfm {

/// Cheap to make and to copy. It lives as long as the bytes that it was made from.
class Tables {
 public:
  Tables() = default;
  /// `section` is aligned to 8 bytes.
  explicit Tables(std::string_view section);
  /// Empty if no catalog has the section.
  static Tables of(const Catalogs& catalogs);

  /// Followed by a NUL, so `data()` is a C string.
  [[nodiscard]] std::string_view text(Range range) const {
    const auto letters = catalog::slice(text_, range);
    return letters.empty() ? "" : std::string_view(letters.data(), letters.size());
  }

  [[nodiscard]] std::span<const PmuRecord> pmus() const { return all<PmuRecord>(directory_->pmus); }
  [[nodiscard]] const PmuRecord& pmu(PmuIndex index) const {
    return at(pmus(), static_cast<std::size_t>(index));
  }
  /// The PMUs of a model, as indexes, in the order that they are searched.
  [[nodiscard]] std::span<const PmuIndex> pmus_of(std::string_view model) const;

  [[nodiscard]] const TableRecord& table(const PmuRecord& pmu) const {
    return at(all<TableRecord>(directory_->tables), pmu.table);
  }
  [[nodiscard]] std::span<const EventRecord> events(const TableRecord& table) const {
    return catalog::slice(all<EventRecord>(directory_->events), table.events);
  }
  /// The named ones.
  [[nodiscard]] std::span<const MaskRecord> masks(const EventRecord& event) const {
    if (event.masks.count > MaskSet::kCapacity - 2) return {};
    return catalog::slice(all<MaskRecord>(directory_->masks), event.masks);
  }
  /// Also takes `no_mask` and `number_mask`.
  [[nodiscard]] const MaskRecord& mask(const EventRecord& event, std::size_t index) const {
    return at(all<MaskRecord>(directory_->masks), event.masks.first + index);
  }
  [[nodiscard]] std::span<const ModifierRecord> modifiers(const EventRecord& event) const {
    if (event.modifiers.count > kMostModifiers) return {};
    return catalog::slice(all<ModifierRecord>(directory_->modifiers), event.modifiers);
  }
  [[nodiscard]] MaskSet set(std::uint32_t index) const { return at(all<MaskSet>(directory_->sets), index); }
  [[nodiscard]] const Entry& setting(Setting which) const {
    return at(std::span<const Entry>(directory_->settings), static_cast<std::size_t>(which));
  }

  // Look-ups ignore letter case, and give null for an unknown name.
  [[nodiscard]] const PmuRecord* find_pmu(std::string_view name) const;
  [[nodiscard]] const EventRecord* find_event(const TableRecord& table, std::string_view name) const;
  [[nodiscard]] const MaskRecord* find_mask(const EventRecord& event, std::string_view name) const;

 private:
  template <class Record>
  static constexpr Record kBlank{};

  template <class Record>
  [[nodiscard]] std::span<const Record> all(Range list) const {
    if (list.first % 8 != 0 || list.first + std::uint64_t{list.count} * sizeof(Record) > bytes_.size())
      return {};
    return {reinterpret_cast<const Record*>(bytes_.data() + list.first), list.count};
  }
  template <class Record>
  static const Record& at(std::span<const Record> records, std::size_t index) {
    return index < records.size() ? records[index] : kBlank<Record>;
  }
  template <class Record>
  const Record* find(std::span<const Record> records, Scope scope, std::uint32_t first,
                     std::string_view name) const;

  std::string_view bytes_;
  std::span<const char> text_;
  const Directory* directory_ = &kBlank<Directory>;
};

constexpr std::size_t no_mask(const EventRecord& event) { return event.masks.count; }
constexpr std::size_t number_mask(const EventRecord& event) { return event.masks.count + 1; }

}  // namespace pmukit::libpfm
