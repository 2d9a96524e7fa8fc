#include "compat/libpfm/import/section.hpp"

#include <cstring>
#include <type_traits>

namespace pmukit::import::pfm {
namespace {

template <class List>
std::string_view bytes_of(const List& list) {
  static_assert(std::has_unique_object_representations_v<typename List::value_type>,
                "padding would be written");
  return {reinterpret_cast<const char*>(list.data()), list.size() * sizeof(typename List::value_type)};
}

template <class List>
Range append_list(List& all, const List& list) {
  const Range range{static_cast<std::uint32_t>(all.size()), static_cast<std::uint32_t>(list.size())};
  all.insert(all.end(), list.begin(), list.end());
  return range;
}

}  // namespace

Section::Section() { set({}); }

Range Section::text(std::string_view value) {
  const auto [known, is_new] = texts_.try_emplace(std::string(value));
  if (is_new) {
    known->second = append_list(text_, known->first);
    text_ += '\0';
  }
  return known->second;
}

Entry Section::entry(const Item& item) {
  Entry entry = item.entry;
  entry.name = text(item.name);
  entry.description = text(item.description);
  entry.equivalent = text(item.equivalent);
  return entry;
}

std::uint32_t Section::set(MaskSet masks) {
  const auto [known, is_new] = set_numbers_.try_emplace({masks.low, masks.high}, sets_.size());
  if (is_new) sets_.push_back(masks);
  return known->second;
}

template <class Record>
bool Section::share(std::vector<Record>& all, const std::vector<Record>& list, Range& range) {
  const auto [known, is_new] = lists_.try_emplace(std::string(bytes_of(list)));
  if (is_new) known->second = append_list(all, list);
  range = known->second;
  return is_new;
}

void Section::index(Range name, Scope scope, std::uint32_t first, std::size_t row) {
  const std::uint32_t hash = catalog::name_hash(std::string_view(text_).substr(name.first, name.count));
  names_.push_back({scoped_hash(hash, scope, first), static_cast<std::uint32_t>(row + 1)});
}

Range Section::add_masks(const std::vector<MaskRecord>& list) {
  Range range{};
  const bool is_new = share(masks_, list, range);
  range.count -= 2;
  for (std::size_t i = 0; is_new && i < range.count; ++i) {
    index(list[i].entry.name, Scope::masks, range.first, range.first + i);
  }
  return range;
}

Range Section::add_modifiers(const std::vector<ModifierRecord>& list) {
  Range range{};
  share(modifiers_, list, range);
  return range;
}

std::uint32_t Section::add_table(TableRecord table, const std::vector<EventRecord>& list) {
  table.events = append_list(events_, list);
  for (std::size_t i = 0; i < list.size(); ++i) {
    index(list[i].entry.name, Scope::events, table.events.first, table.events.first + i);
  }
  return append_list(tables_, {table}).first;
}

PmuIndex Section::add_pmu(const PmuRecord& pmu) {
  index(pmu.name, Scope::pmus, 0, pmus_.size());
  return PmuIndex{append_list(pmus_, {pmu}).first};
}

void Section::set_disputed(const TableRecord& table, const std::vector<MaskSet>& disputed) {
  for (std::size_t i = 0; i < disputed.size(); ++i) events_.at(table.events.first + i).disputed = disputed[i];
}

void Section::add_model(std::string_view name, const std::vector<PmuIndex>& pmus) {
  models_.push_back({text(name), append_list(members_, pmus)});
  index(models_.back().name, Scope::models, 0, models_.size() - 1);
}

std::string Section::finish(const std::array<Item, kSettings>& settings) {
  Directory directory{};
  for (std::size_t i = 0; i < kSettings; ++i) directory.settings.at(i) = entry(settings.at(i));
  std::vector<catalog::SlotRecord> slots(std::bit_ceil(names_.size() * 2));
  for (const catalog::SlotRecord& name : names_) {
    std::size_t at = name.hash & (slots.size() - 1);
    while (slots[at].row != 0) at = (at + 1) & (slots.size() - 1);
    slots[at] = name;
  }

  std::string bytes(sizeof directory, '\0');
  const auto add = [&](const auto& list) {
    bytes.resize((bytes.size() + 7) / 8 * 8);
    const Range range{static_cast<std::uint32_t>(bytes.size()), static_cast<std::uint32_t>(list.size())};
    bytes += bytes_of(list);
    return range;
  };
  directory.models = add(models_);
  directory.members = add(members_);
  directory.pmus = add(pmus_);
  directory.tables = add(tables_);
  directory.modifiers = add(modifiers_);
  directory.sets = add(sets_);
  directory.slots = add(slots);
  directory.events = add(events_);
  directory.masks = add(masks_);
  directory.text = add(text_);
  std::memcpy(bytes.data(), &directory, sizeof directory);
  return bytes;
}

}  // namespace pmukit::import::pfm
