#include "compat/libpfm/import/rows.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/format.hpp"
#include "compat/libpfm/dialect/compose.hpp"
#include "compat/libpfm/import/library.hpp"
#include "events/encode/resolve.hpp"
#include "events/toml/node.hpp"
#include "tools/import/sources.hpp"

namespace pmukit::import::pfm {
namespace {

constexpr std::string_view kSource = "libpfm4";

struct Name {
  std::size_t event, mask;  // Places in their lists.
  std::string name;
  std::string canonical;  // If it is an alias, or an event with a default mask: the name that it stands for.
  std::string_view description, details;
  Config config;
  bool is_precise = false;
  bool is_whole =
      true;  // Otherwise it lacks a modifier, and has a row only to be compared with the one that wins.
};

std::string canonical_name(const Tables& tables, const ParsedSpec& parsed, const Composition& composition) {
  const MaskSet masks = parsed.masks | composition.defaults;
  if (parsed.modifiers.given() != 0 || !(masks.empty() || masks.single())) return {};
  std::string name(tables.text(parsed.event->entry.name));
  for (const std::size_t mask : masks)
    append(name, ".{}", tables.text(tables.mask(*parsed.event, mask).entry.name));
  return name;
}

Result<void> add_name(std::vector<Name>& names, const Library& library, const Placement& placement,
                      const Tables& tables, const PmuRecord& pmu, const EventRecord& event,
                      const MaskRecord* mask) {
  const TableRecord& table = tables.table(pmu);
  const std::string attributes = mask != nullptr ? format(".{}", tables.text(mask->entry.name)) : "";
  std::string name = std::string(tables.text(event.entry.name)) + attributes;
  ParsedSpec parsed;
  Composition composition;
  if (parse_attributes(tables, table, event, attributes, Layer::raw, 0, parsed) ||
      compose_names(tables, parsed, composition))
    return {};
  const bool is_whole = !compose_modifiers(tables, table, parsed, {}, composition);
  const std::string spec = format("{}::{}", tables.text(pmu.name), name);
  // A PMU without masks has no learned rules to check.
  const Answer answer = placement.has_masks ? library.ask(spec) : Answer{.codes = composition.codes};
  if (is_whole && (!answer || answer.codes != composition.codes)) {
    return fail(ErrorKind::unsupported,
                format("this libpfm4 encodes {} by a rule that pmukit doesn't know", spec),
                "take its PMU out of data/libpfm/pmus.toml");
  }

  Config config = to_config(table, composition.codes);
  config[0] ^= parsed.event->config_fixup;
  const Entry& entry = mask != nullptr ? mask->entry : event.entry;
  const std::string canonical = canonical_name(tables, parsed, composition);
  const bool is_alias = !same_name(canonical, name);
  names.push_back(
      {static_cast<std::size_t>(&event - tables.events(table).data()),
       mask != nullptr ? static_cast<std::size_t>(mask - tables.masks(event).data()) : no_mask(event),
       std::move(name), is_alias ? canonical : "", tables.text(entry.description),
       mask != nullptr ? tables.text(event.entry.description) : "", config, entry.is_precise != 0, is_whole});
  return {};
}

Pmu described_format(const catalog::DraftNode& descriptor) {
  Pmu pmu;
  if (const catalog::DraftNode* formats = member(descriptor, "format")) {
    for (const catalog::DraftNode& entry : members(*formats)) {
      if (auto field = Field::parse(entry.key, expect_text(entry).value_or("")))
        pmu.fields.push_back(std::move(*field));
    }
  }
  return pmu;
}

bool gives_config(const catalog::DraftEvent& row, const Pmu& pmu, const Config& config) {
  if (std::ranges::any_of(row.attributes, [](const auto& attribute) { return attribute.key == "Refused"; }))
    return false;
  Config bits{};
  for (const catalog::DraftTerm& term : row.terms) {
    Config one{};
    if (const auto word = config_word(term.field)) {
      one.at(*word) = term.value;
    } else if (const Field* field = pmu.field(term.field);
               term.value != 0 && (field == nullptr || !field->set(one, term.value))) {
      return false;
    }
    for (std::size_t word = 0; word < bits.size(); ++word) bits[word] |= one[word];
  }
  return bits == config;
}

std::vector<catalog::DraftTerm> terms_for(Config config, const std::vector<Field>& fields) {
  std::vector<catalog::DraftTerm> terms;
  for (const Field& field : fields) {
    // Fields such as offcore_rsp and ldlat lie over one another, and each means something only with some
    // events.
    if (field.word != 0 || field.name == "occ_edge" || (field.get(config) == 0 && field.name != "event"))
      continue;
    terms.push_back({field.name, field.get(config)});
    config.at(field.word) &= ~field.mask;
  }
  for (std::size_t word = 0; word < config.size(); ++word) {
    if (config.at(word) != 0)
      terms.push_back({word == 0 ? "config" : format("config{}", word), config.at(word)});
  }
  return terms;
}

std::vector<catalog::DraftEvent> model_rows(const catalog::Draft& draft, std::string_view model,
                                            const Placement& placement, const std::vector<Name>& names,
                                            std::vector<MaskSet>& disputed) {
  const auto is_core = [](std::string_view family) { return family.starts_with(catalog::kCorePmu); };
  std::unordered_map<std::string, const catalog::DraftEvent*> winners;
  std::unordered_set<std::string> added;
  for (const catalog::DraftTable& table : draft.tables) {
    if (table.model != model) continue;
    for (const catalog::DraftEvent& event : table.events) {
      if (table.source == kSource) {
        if (event.pmu == placement.family) added.insert(to_lower(event.name));
      } else if (is_core(placement.family) ? event.pmu == placement.family : !is_core(event.pmu)) {
        winners.emplace(to_lower(event.name), &event);
      }
    }
  }
  const Pmu described = described_format(*find_descriptor(draft, model, placement.family));
  std::vector<catalog::DraftEvent> rows;
  for (const Name& name : names) {
    for (const std::string& rival : {name.name, name.canonical}) {
      const auto winner = winners.find(to_lower(rival));
      if (winner != winners.end() && !gives_config(*winner->second, described, name.config))
        disputed[name.event].add(name.mask);
    }
    if ((!name.is_whole && !winners.contains(to_lower(name.name))) ||
        !added.insert(to_lower(name.name)).second)
      continue;
    catalog::DraftEvent& row = rows.emplace_back(catalog::DraftEvent{
        .name = name.name,
        .pmu = placement.family,
        .terms = terms_for(name.config, described.fields),
        .description = std::string(trim(name.description)),
        .details = std::string(trim(name.details)),
    });
    // An alias follows its event, whichever source wins that name.
    const auto winner = winners.find(to_lower(name.canonical));
    if (winner != winners.end() && !winners.contains(to_lower(name.name))) {
      row.terms = winner->second->terms;
      row.attributes = winner->second->attributes;
      row.period = winner->second->period;
    } else if (name.is_precise) {
      row.attributes.push_back({"PEBS", "1"});
    }
    if (!name.canonical.empty()) row.attributes.push_back({"AliasOf", name.canonical});
  }
  return rows;
}

}  // namespace

Result<std::vector<MaskSet>> add_rows(catalog::Draft& draft, const Library& library, const Tables& tables,
                                      const PmuRecord& pmu, const Placement& placement) {
  std::vector<Name> names;
  for (const EventRecord& event : tables.events(tables.table(pmu))) {
    PMUKIT_TRY(add_name(names, library, placement, tables, pmu, event, nullptr));
    for (const MaskRecord& mask : tables.masks(event))
      PMUKIT_TRY(add_name(names, library, placement, tables, pmu, event, &mask));
  }
  // The masks of an alias are counted in its event's list, so it always takes the long way.
  std::vector<MaskSet> disputed;
  for (const EventRecord& event : tables.events(tables.table(pmu)))
    disputed.push_back(event.entry.equivalent.count != 0 ? MaskSet{~0ULL, ~0ULL} : MaskSet());
  for (const std::string& model : placement.models) {
    std::vector<catalog::DraftEvent> rows = model_rows(draft, model, placement, names, disputed);
    auto& events = table_for(draft, model, kSource).events;
    events.insert(events.end(), std::make_move_iterator(rows.begin()), std::make_move_iterator(rows.end()));
  }
  return disputed;
}

}  // namespace pmukit::import::pfm
