// Which of libpfm4's names another table gives other bits, as the catalog records it.
#pragma once

#include <map>
#include <string>

#include "compat/libpfm/dialect/parse.hpp"
#include "events/encode/resolve.hpp"
#include "libpfm/oracle.hpp"

namespace pmukit::test {

/// A described platform for each of libpfm4's PMUs.
class Disputes {
 public:
  const Platform& platform(std::string_view pmu) {
    const libpfm::PmuRecord* record = tables_.find_pmu(pmu);
    const std::string_view model = record != nullptr ? tables_.text(record->model) : "";
    auto found = platforms_.find(model);
    if (found == platforms_.end()) {
      found =
          platforms_.emplace(model, must(Platform::describe(catalogs_, model.empty() ? "amdzen5" : model)))
              .first;
    }
    return found->second;
  }

  /// Whether the spec's event, or one of its masks, has a row of libpfm4's and a winning row with other bits,
  /// or is an alias of such a name.
  bool is_recorded(const std::string& text) {
    const libpfm::Spec spec = libpfm::Spec::parse(text);
    const std::string_view pmu = spec.pmu.value_or("");
    const Platform& on = platform(pmu);
    const libpfm::TableRecord& table = tables_.table(*tables_.find_pmu(pmu));
    const libpfm::EventRecord* event = tables_.find_event(table, spec.event);
    libpfm::ParsedSpec parsed;
    if (event == nullptr ||
        parse_attributes(tables_, table, *event, spec.attributes, libpfm::Layer::perf_extended, 0, parsed)
                .status == libpfm::Status::not_found)
      return false;
    bool found = parsed.written_masks.empty() && is_disputed(on, spec.event);
    for (const std::size_t mask : parsed.written_masks | parsed.masks) {
      for (const libpfm::EventRecord* named : {event, parsed.event}) {
        found = found || is_disputed(on, format("{}.{}", tables_.text(named->entry.name),
                                                tables_.text(tables_.mask(*parsed.event, mask).entry.name)));
      }
    }
    return found;
  }

 private:
  static bool is_disputed(const Platform& on, std::string_view name) {
    const auto bits = [&](catalog::EventRow row) {
      Events events;
      must(append_row(events, on, row));
      return events.front().config;
    };
    const auto winner = on.model()->find_event(name);
    const auto tables = on.model()->tables();
    const auto table = std::ranges::find(tables, "libpfm4", &catalog::Table::source);
    const auto own = table != tables.end() ? table->find_event(name) : std::nullopt;
    if (!winner || !own) return false;
    if (!winner->is(*own)) return bits(*winner) != bits(*own);
    return !own->attribute("AliasOf").empty() && is_disputed(on, own->attribute("AliasOf"));
  }

  Catalogs catalogs_ = {must(catalog::Catalog::installed())};
  libpfm::Tables tables_ = libpfm::Tables::of(catalogs_);
  std::map<std::string_view, Platform> platforms_;
};

}  // namespace pmukit::test
