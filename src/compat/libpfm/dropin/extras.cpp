#include "extras.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "compat/libpfm/dialect/resolve.hpp"
#include "events/encode/resolve.hpp"

namespace pmukit::dropin {
namespace {

/// The rows on a PMU, each name once, but for those that came from libpfm4.
std::vector<catalog::EventRow> rows_on(const Platform& platform, const Pmu& pmu) {
  const Model* model = &platform.model_of(pmu);
  std::vector<catalog::EventRow> rows;
  std::map<std::pair<std::string_view, std::string_view>, bool> is_on_it;
  for (const auto tables : {model->tables(), model->common_tables()}) {
    for (const catalog::Table& table : tables) {
      for (const catalog::EventRow row :
           table.source() == "libpfm4" ? catalog::Views<catalog::EventRow>() : table.events()) {
        const auto [known, is_new] =
            is_on_it.try_emplace({row.pmu(), table.model().empty() ? row.attribute("Compat") : ""});
        if (is_new) {
          const std::vector<const Pmu*> pmus = pmus_of_row(platform, row);
          known->second = std::find(pmus.begin(), pmus.end(), &pmu) != pmus.end();
        }
        if (known->second) rows.push_back(row);
      }
    }
  }
  return rows;
}

}  // namespace

void Extras::add_catalog(const libpfm::Tables& tables, const libpfm::TableRecord* table,
                         const Platform& platform, const Pmu& pmu) {
  for (const catalog::EventRow row : rows_on(platform, pmu)) {
    const auto [event_name, mask] = cut(row.name(), '.');
    const libpfm::EventRecord* known = table != nullptr ? tables.find_event(*table, event_name) : nullptr;
    if (known != nullptr && (mask.empty() || tables.find_mask(*known, cut(mask, '.').first) != nullptr))
      continue;
    if (table != nullptr && !libpfm::reason_to_refuse(platform, row.name()).empty()) continue;
    Event event{.pmu = &pmu};
    // libpfm4's caller chooses the privilege levels, so it can't have an event that is defined by them.
    if (!apply_row(event, row) || !row.attribute("UserOnly").empty()) continue;
    const std::string_view precision = row.attribute("PEBS");
    add(row.name(),
        {.description = std::string(row.description()),
         .code = event.config[0],
         .is_precise = !precision.empty() && precision != "0"},
        known);
  }
  for (const Alias& alias : table == nullptr ? std::span(pmu.aliases) : std::span<const Alias>()) {
    Event event{.pmu = &pmu};
    if (!apply_alias(event, alias) || !event.options.empty() || find(alias.name)) continue;
    add(alias.name, {.description = format("The driver's name for {}", alias.terms), .code = event.config[0]},
        nullptr);
  }
}

void Extras::add_tracepoints(const Machine& machine) {
  for (Tracepoint& tracepoint : machine.tracepoints("*", "*").value_or(std::vector<Tracepoint>())) {
    std::replace(tracepoint.name.begin(), tracepoint.name.end(), ':', '.');
    add(tracepoint.name, {.description = "tracepoint", .code = tracepoint.id}, nullptr);
  }
}

void Extras::add(std::string_view name, ExtraName details, const libpfm::EventRecord* known) {
  const auto [event, mask] = cut(name, '.');
  std::vector<ExtraName>* masks = known != nullptr ? &masks_[known] : nullptr;
  if (masks == nullptr) {
    const auto [place, is_new] = places_.try_emplace(to_lower(event), events_.size());
    if (is_new) {
      events_.push_back({details});
      events_.back().self.name = event;
      if (!mask.empty() && details.description != "tracepoint")
        events_.back().self.description = "Its unit masks say what is counted";
    }
    masks = &events_[place->second].masks;
  }
  details.name = mask;
  const auto is_same = [&](const ExtraName& other) { return same_name(other.name, details.name); };
  if (!mask.empty() && std::none_of(masks->begin(), masks->end(), is_same))
    masks->push_back(std::move(details));
}

std::optional<std::size_t> Extras::find(std::string_view event) const {
  const auto found = places_.find(to_lower(event));
  return found != places_.end() ? std::optional(found->second) : std::nullopt;
}

std::span<const ExtraName> Extras::masks_of(const libpfm::EventRecord& event) const {
  const auto found = masks_.find(&event);
  return found != masks_.end() ? std::span(found->second) : std::span<const ExtraName>();
}

}  // namespace pmukit::dropin
