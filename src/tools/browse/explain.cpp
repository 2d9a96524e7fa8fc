#include "tools/browse/explain.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/naming.hpp"
#include "events/encode/resolve.hpp"
#include "events/encode/respell.hpp"
#include "events/plan/plan.hpp"
#include "os/diagnose/diagnose.hpp"

namespace pmukit::browse {
namespace {

void add_row_notes(Explanation& about, catalog::EventRow row) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kFlags = {{
      {"Deprecated", "The vendor has deprecated this name."},
      {"Experimental", "The vendor has not validated this event."},
      {"Data_LA", "Precise samples carry the data's address."},
  }};
  for (const std::string_view key : {"Errata", "Corrected", "Unverified"}) {
    const std::string_view value = row.attribute(key);
    if (!value.empty() && value != "null") about.notes.emplace_back(key, value);
  }
  if (const std::string_view why = row.attribute("UserOnly"); !why.empty())
    about.notes.emplace_back("Corrected", format("It is counted in user mode alone. {}", why));
  for (const auto& [key, sentence] : kFlags) {
    if (row.attribute(key) == "1") about.notes.emplace_back("Note", sentence);
  }
  if (row.attribute("PEBS") == "1") about.notes.emplace_back("Note", "It can be sampled precisely (:p).");
  if (row.attribute("PEBS") == "2") about.notes.emplace_back("Note", "It must be sampled precisely (:p).");
}

void add_sources(Explanation& about, const Platform& platform) {
  const Model& model = *platform.model();
  const auto version_of = [&](std::string_view name) {
    for (const auto& file : model.catalogs()) {
      for (const catalog::Source source : file->sources()) {
        if (source.name == name) return std::string(trim(format("{} {}", name, source.version)));
      }
    }
    return std::string(name);
  };
  for (const catalog::Table& table : model.tables()) {
    for (auto row = table.find_event(about.event.name); row; row = row->next_namesake()) {
      const auto pmus = pmus_of_row(platform, *row);
      Event own{.pmu = about.event.pmu};
      if (std::find(pmus.begin(), pmus.end(), own.pmu) == pmus.end() || !apply_row(own, *row)) continue;
      about.sources.push_back({version_of(table.source()),
                               row->line() == 0 ? "" : format("{}:{}", row->file(), row->line()), own.config,
                               !about.sources.empty() && own.config != about.sources.front().config});
      break;
    }
  }
}

void add_meaning(Explanation& about, const Platform& platform) {
  const Event& event = about.event;
  about.mapping = generic_mapping(platform, event);
  std::optional<catalog::EventRow> row = event.row;
  if (const auto native = native_config(platform, event); native && !row) {
    for (const Naming& naming : names_of(platform, *event.pmu, *native)) {
      if (!naming.row || !naming.extra.empty()) continue;
      about.natives.push_back(naming.outvoted ? format("{}, as {} encodes it", naming.name, naming.source)
                                              : std::string(naming.name));
      if (!row) row = naming.row;
    }
  }
  if (event.kind == EventKind::generic && event.type == PERF_TYPE_HW_CACHE) {
    about.description = cache_event_description(event.config[0] & 0xffffffff);
  } else if (const Symbol* symbol = find_symbol(event.kind, event.config[0] & 0xffffffff)) {
    about.description = symbol->description;
  } else if (event.place) {
    const std::string_view what = event.place->file.empty() ? "Accesses to"
                                  : event.place->on_return  ? "Returns from"
                                                            : "Calls of";
    about.description = format("{} {}. Its code is known only as it is counted", what, event.place->symbol);
  } else if (event.kind == EventKind::tracepoint) {
    about.description = "Passes through a tracepoint of the kernel";
  } else if (event.kind == EventKind::breakpoint) {
    about.description = format("Accesses to the {} bytes at {}", event.config[2], hex(event.config[1]));
  } else if (row) {
    about.description = row->description();
    if (row->details() != row->description()) about.details = row->details();
  }
  if (!about.mapping.note.empty()) about.notes.emplace_back("Caution", about.mapping.note);
  if (row) add_row_notes(about, *row);
  if (event.row) add_sources(about, platform);
}

void try_here(Explanation& about, const Platform& platform) {
  const Event& event = about.event;
  const std::optional<std::string>& root = platform.machine().root();
  const auto conclude = [&](Works works, std::string reason) {
    about.works = works;
    about.reason = std::move(reason);
  };
  const auto refuse = [&](Error error) {
    error.place.clear();
    conclude(Works::no, error.message());
  };
  if (about.mapping.support == GenericSupport::absent)
    return conclude(Works::no, "this CPU's driver has no such event");
  if (!root) return conclude(Works::unchecked, "--cpu describes a model, not this machine");
  if (event.kind == EventKind::tool) return conclude(Works::yes, "");
  if (event.place) return conclude(Works::unchecked, "its symbol is looked up as it is counted");
  if (const auto obstacle = diagnose::obstacle(platform, event)) return refuse(*obstacle);
  if (!root->empty())
    return conclude(Works::unchecked, "the sysroot has its PMU, but only its own kernel can tell");
  const Result<kernel::Opened> opened = diagnose::probe(kernel::live(), platform, event);
  if (!opened) return refuse(opened.error());
  conclude(Works::yes, opened->user_only ? diagnose::user_only(platform).message() : "");
}

Explanation explain_instances(const Platform& platform, std::span<const Event> instances) {
  Explanation about{.event = instances.front()};
  for (const Event& instance : instances) about.boxes.push_back(instance.pmu->name);
  if (platform.model()) add_meaning(about, platform);
  about.counters = plan::allowed_counters(platform, about.event).value_or(std::vector<std::string>());
  for (const Dialect dialect : kDialects)
    about.spellings.emplace_back(dialect, respell_item(platform, instances, dialect));
  try_here(about, platform);
  return about;
}

}  // namespace

std::vector<Explanation> explain(const Platform& platform, std::span<const Event> events) {
  std::vector<Explanation> explanations;
  for (auto first = events.begin(); first != events.end();) {
    const auto end = std::find_if(first + 1, events.end(), [&](const Event& event) {
      return event.item != first->item || event.pmu->kind == PmuKind::core ||
             event.pmu->family != first->pmu->family;
    });
    explanations.push_back(explain_instances(platform, {first, end}));
    first = end;
  }
  return explanations;
}

}  // namespace pmukit::browse
