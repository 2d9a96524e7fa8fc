#include "compat/libpfm/import/libpfm.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/file.hpp"
#include "base/format.hpp"
#include "compat/libpfm/dialect/compose.hpp"
#include "compat/libpfm/import/learn.hpp"
#include "compat/libpfm/import/rows.hpp"
#include "compat/libpfm/import/section.hpp"
#include "events/toml/node.hpp"
#include "tools/import/sources.hpp"

namespace pmukit::import {
namespace pfm {
namespace {

/// Learns one PMU's events, and writes them.
class TableImporter {
 public:
  TableImporter(Section& section, const Library& library, const ListedPmu& pmu, const Placement& placement,
                KnownModifiers& known)
      : section_(section),
        library_(library),
        pmu_(pmu),
        placement_(placement),
        learned_{.elsewhere = &known, .is_uniform = pmu.record.type == PmuType::core},
        table_{.family = section.text(placement.family),
               .control = placement.control,
               .layout = placement.layout} {}

  Result<std::uint32_t> import(const catalog::Draft& draft) && {
    std::vector<EventRecord> events;
    for (std::size_t i = 0; i < pmu_.events.size(); ++i) {
      const auto is_same = [&](const AddedEvent& added) { return added.name == pmu_.event_names[i]; };
      if (std::any_of(placement_.events.begin(), placement_.events.end(), is_same)) continue;
      ListedEvent event = PMUKIT_TRY(library_.list_event(pmu_.events[i]));
      limit_masks(event, draft);
      events.push_back(placement_.has_masks ? PMUKIT_TRY(import_event(event)) : plain_event(event));
    }
    for (const AddedEvent& added : placement_.events) events.push_back(added_event(added));
    table_.edge_needs_threshold = learned_.edge_needs_threshold ? 1 : 0;
    table_.has_rows = placement_.has_rows ? 1 : 0;
    return section_.add_table(table_, events);
  }

 private:
  /// Some CHA events have more masks than a MaskSet holds. Those that are cut are left to Linux's table.
  void limit_masks(ListedEvent& event, const catalog::Draft& draft) const {
    constexpr std::size_t kMostMasks = MaskSet::kCapacity - 2;
    if (event.masks.size() <= kMostMasks) return;
    std::set<std::string> elsewhere;
    for (const catalog::DraftTable& table : draft.tables) {
      if (table.model != placement_.models.front()) continue;
      for (const catalog::DraftEvent& row : table.events) elsewhere.insert(row.name);
    }
    const auto is_only_here = [&](const Item& mask) {
      return !elsewhere.contains(format("{}.{}", event.item.name, mask.name));
    };
    std::stable_partition(event.masks.begin(), event.masks.end(), is_only_here);
    event.masks.resize(kMostMasks);
  }

  Result<EventRecord> import_event(const ListedEvent& event) {
    if (event.modifiers.size() > kMostModifiers) {
      return fail(ErrorKind::limit, format("{}::{} has too many attributes", pmu_.name, event.item.name),
                  "take its PMU out of data/libpfm/pmus.toml");
    }
    Probe probe(library_, pmu_.name, event, placement_.empty_filter);
    LearnedMasks learned = learn_masks(probe);
    std::vector<ModifierRecord> modifiers = learn_modifiers(probe, learned.masks, learned_);
    for (std::size_t i = 0; i < modifiers.size(); ++i)
      modifiers[i].entry = section_.entry(event.modifiers[i]);
    std::vector<MaskRecord> masks;
    for (const LearnedMask& mask : learned.masks) {
      masks.push_back(mask_record(mask, masks.size() < probe.no_mask() ? event.masks[masks.size()] : Item()));
    }
    std::size_t shortest = UINT8_MAX;
    for (const Item& mask : event.masks) shortest = std::min(shortest, mask.name.size());
    EventRecord record{
        .entry = section_.entry(event.item),
        .masks = section_.add_masks(masks),
        .modifiers = section_.add_modifiers(modifiers),
        .perf_type = kOwnType,
        .settings = event.settings,
        .number_field = learned.number_field,
        .conflict = learned.conflict,
        .shortest_mask = static_cast<std::uint8_t>(shortest),
        .empty_filter = static_cast<std::uint16_t>(probe.has_filter() ? placement_.empty_filter : 0)};
    const auto usable = std::find_if(learned.masks.begin(), learned.masks.end(),
                                     [](const LearnedMask& mask) { return mask.combination.has_value(); });
    if (usable != learned.masks.end())
      learn_layers(probe.spec(usable->combination.value_or(Combination())), record);
    return record;
  }

  MaskRecord mask_record(const LearnedMask& mask, const Item& item) {
    MaskRecord record{.entry = section_.entry(item),
                      .codes = mask.codes,
                      .excludes = section_.set(mask.excludes),
                      .defaults = section_.set(mask.defaults),
                      .modifier_rules = mask.modifier_rules,
                      .count = mask.count,
                      .alone = mask.alone};
    for (std::size_t i = 0; i < mask.needs.size(); ++i) record.needs.at(i) = section_.set(mask.needs[i]);
    return record;
  }

  /// The privilege levels' bits, and how perf's layer differs from the raw one.
  void learn_layers(const std::string& spec, EventRecord& event) {
    const Codes plain = library_.ask(spec).codes;
    table_.enable = plain[0] & table_.control;
    for (std::size_t level = 0; level < table_.levels.size(); ++level) {
      table_.levels.at(level) = library_.ask(spec, false, bit(level)).codes[0] & ~plain[0];
    }
    if (const auto perf = pmu_.record.type == PmuType::uncore ? std::nullopt : library_.ask_perf(spec)) {
      table_.perf_levels = perf->excluded;
      // On a hybrid build machine a core PMU's type is another.
      if (pmu_.record.type == PmuType::generic) event.perf_type = perf->type;
      event.config_fixup = perf->config ^ to_config(table_, plain)[0];
    }
  }

  /// The mask records of an event that is one code, and takes no mask.
  Range only_code(std::uint64_t code) {
    return section_.add_masks({{.codes = {code}, .count = 1}, {.alone = Status::attribute}});
  }

  EventRecord plain_event(const ListedEvent& event) {
    table_.perf_levels = kLevels;
    return {.entry = section_.entry(event.item),
            .masks = only_code(event.item.entry.code),
            .perf_type = kOwnType,
            .settings = event.settings};
  }

  EventRecord added_event(const AddedEvent& added) {
    constexpr Bits kWhere = bit(Setting::exclusive) | bit(Setting::cpu) | bit(Setting::pinned);
    constexpr Bits kModes =
        bit(Setting::user) | bit(Setting::kernel) | bit(Setting::guest) | bit(Setting::host);
    const Bits modes = pmu_.record.type == PmuType::uncore ? 0 : kModes;
    return {.entry = section_.entry(
                {.name = added.name, .description = added.description, .entry = {.code = added.code}}),
            .masks = only_code(added.code),
            .alias = section_.text(added.alias),
            .perf_type = kOwnType,
            .settings = {modes, static_cast<Bits>(modes | kWhere)}};
  }

  Section& section_;
  const Library& library_;
  const ListedPmu& pmu_;
  const Placement& placement_;
  LearnedModifiers learned_;
  TableRecord table_;
};

/// The box number of a PMU that is one of the placement's: empty if it has none.
std::optional<std::string_view> box_of(const ListedPmu& pmu, const Placement& placement) {
  if (!pmu.name.starts_with(placement.name)) return std::nullopt;
  const std::string_view box = pmu.name.substr(placement.name.size());
  if (box.empty() || (pmu.record.type == PmuType::uncore && parse_unsigned(box, 10))) return box;
  return std::nullopt;
}

class Importer {
 public:
  /// A PMU is taken from the first of the libraries that has it.
  Importer(catalog::Draft& draft, std::span<const Library> libraries)
      : draft_(draft), libraries_(libraries) {}

  Result<void> import() && {
    const std::vector<Placement> placements = PMUKIT_TRY(take_placements(draft_));
    for (const Placement& placement : placements) PMUKIT_TRY(place(placement));
    // Names without a PMU are searched in the model's own PMUs first.
    section_.add_model("", common_);
    for (auto& [model, pmus] : by_model_) {
      pmus.insert(pmus.end(), common_.begin(), common_.end());
      section_.add_model(model, pmus);
    }
    const Library& installed = libraries_.front();
    const std::string first_draft = section_.finish(installed.settings());
    const Tables tables(first_draft);
    for (const auto& [index, library, placement] : with_rows_) {
      const PmuRecord& pmu = tables.pmu(index);
      section_.set_disputed(tables.table(pmu),
                            PMUKIT_TRY(add_rows(draft_, *library, tables, pmu, *placement)));
    }
    const auto is_left_out = [&](const ListedPmu& pmu) { return tables.find_pmu(pmu.name) == nullptr; };
    if (const auto left = std::ranges::count_if(installed.pmus(), is_left_out); left > 0)
      draft_.notes.push_back(format("data/libpfm/pmus.toml doesn't place {} of this libpfm4's PMUs", left));
    draft_.sections.push_back({.tag = kSectionTag, .bytes = section_.finish(installed.settings())});
    return {};
  }

 private:
  Result<void> place(const Placement& placement) {
    // Even where no library has a core PMU, its name stands for the model.
    const bool is_core = placement.family == catalog::kCorePmu || placement.family.starts_with("cpu_");
    if (is_core && !placement.by_vendor && !placement.models.empty())
      add_alias(placement.models.front(), placement.name);
    const auto is_placed_here = [&](const ListedPmu& pmu) { return box_of(pmu, placement).has_value(); };
    for (const Library& library : libraries_) {
      if (std::ranges::any_of(library.pmus(), is_placed_here)) return add_boxes(library, placement);
    }
    return {};
  }

  Result<void> add_boxes(const Library& library, const Placement& placement) {
    const ListedPmu* previous = nullptr;
    std::uint32_t table = 0;
    for (const ListedPmu& pmu : library.pmus()) {
      const auto box = box_of(pmu, placement);
      if (!box) continue;
      const bool is_new = previous == nullptr || previous->event_names != pmu.event_names;
      if (is_new)
        table = PMUKIT_TRY(
            TableImporter(section_, library, pmu, placement, modifiers_[pmu.record.type]).import(draft_));
      previous = &pmu;

      PmuRecord record = pmu.record;
      record.name = section_.text(pmu.name);
      record.description = section_.text(pmu.description);
      record.kernel_name =
          section_.text(box->empty() ? placement.family : format("{}_{}", placement.family, *box));
      record.model = section_.text(placement.models.empty() ? "" : placement.models.front());
      record.not_on = section_.text(placement.not_on);
      record.table = table;
      const PmuIndex index = section_.add_pmu(record);
      if (placement.models.empty()) common_.push_back(index);
      for (const std::string& model : placement.models) by_model_[model].push_back(index);
      if (is_new && placement.has_rows) with_rows_.emplace_back(index, &library, &placement);
    }
    return {};
  }

  void add_alias(const std::string& model, std::string_view name) {
    if (name == model) return;
    auto& aliases = std::get<catalog::DraftNode::Children>(draft_.documents["cpu"][model]["aliases"].value);
    const auto is_same = [&](const catalog::DraftNode& alias) {
      return expect_text(alias).value_or("") == name;
    };
    if (std::ranges::none_of(aliases, is_same)) aliases.push_back({.value = std::string(name)});
  }

  catalog::Draft& draft_;
  std::span<const Library> libraries_;
  Section section_;
  std::map<PmuType, KnownModifiers> modifiers_;
  std::vector<PmuIndex> common_;
  std::map<std::string, std::vector<PmuIndex>> by_model_;
  std::vector<std::tuple<PmuIndex, const Library*, const Placement*>> with_rows_;
};

}  // namespace
}  // namespace pfm

Result<void> read_libpfm(catalog::Draft& draft, const std::string& newer_folder) {
  std::vector<pfm::Library> libraries = {PMUKIT_TRY(pfm::Library::installed())};
  std::string version = PMUKIT_LIBPFM_VERSION;
  if (!newer_folder.empty()) {
    libraries.push_back(PMUKIT_TRY(pfm::Library::load(newer_folder + "/libpfm.so")));
    append(version, " and {}", trim(PMUKIT_TRY(read_text_file(newer_folder + "/libpfm4.version"))));
  }
  add_source(draft, {"libpfm4", version, "MIT"});
  return pfm::Importer(draft, libraries).import();
}

}  // namespace pmukit::import
