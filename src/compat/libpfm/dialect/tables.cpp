#include "compat/libpfm/dialect/tables.hpp"

namespace pmukit::libpfm {

Tables::Tables(std::string_view section) {
  if (section.size() < sizeof(Directory)) return;
  bytes_ = section;
  directory_ = reinterpret_cast<const Directory*>(section.data());
  text_ = all<char>(directory_->text);
}

Tables Tables::of(const Catalogs& catalogs) {
  for (const auto& file : catalogs) {
    if (const std::string_view section = file->section_bytes(kSectionTag, 1); !section.empty()) {
      return Tables(section);
    }
  }
  return {};
}

template <class Record>
const Record* Tables::find(std::span<const Record> records, Scope scope, std::uint32_t first,
                           std::string_view name) const {
  const auto slots = all<catalog::SlotRecord>(directory_->slots);
  const std::uint32_t hash = scoped_hash(catalog::name_hash(name), scope, first);
  for (std::size_t probe = 0; probe < slots.size() && !records.empty(); ++probe) {
    const catalog::SlotRecord& slot = slots[(hash + probe) & (slots.size() - 1)];
    if (slot.row == 0) break;
    const std::uint32_t index = slot.row - 1 - first;
    if (slot.hash != hash || index >= records.size()) continue;
    const Record& record = records[index];
    if constexpr (requires { record.entry; }) {
      if (same_name(text(record.entry.name), name)) return &record;
    } else {
      if (same_name(text(record.name), name)) return &record;
    }
  }
  return nullptr;
}

std::span<const PmuIndex> Tables::pmus_of(std::string_view model) const {
  const auto models = all<ModelRecord>(directory_->models);
  const ModelRecord* found = find(models, Scope::models, 0, model);
  return catalog::slice(all<PmuIndex>(directory_->members), (found != nullptr ? *found : at(models, 0)).pmus);
}

const PmuRecord* Tables::find_pmu(std::string_view name) const { return find(pmus(), Scope::pmus, 0, name); }

const EventRecord* Tables::find_event(const TableRecord& table, std::string_view name) const {
  return find(events(table), Scope::events, table.events.first, name);
}

const MaskRecord* Tables::find_mask(const EventRecord& event, std::string_view name) const {
  return find(masks(event), Scope::masks, event.masks.first, name);
}

}  // namespace pmukit::libpfm
