// The events and unit masks that a PMU has beyond libpfm4's table, in libpfm4's shape: a name up to its first
// dot is an event, and the rest is one of its masks.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "compat/libpfm/dialect/tables.hpp"
#include "events/platform/platform.hpp"

namespace pmukit::dropin {

struct ExtraName {
  std::string name, description;
  std::uint64_t code = 0;
  bool is_precise = false;
};

struct ExtraEvent {
  ExtraName self;
  std::vector<ExtraName> masks;
};

class Extras {
 public:
  /// `table` is null for a PMU that libpfm4 doesn't have. Such a one gets its driver's names too.
  void add_catalog(const libpfm::Tables& tables, const libpfm::TableRecord* table, const Platform& platform,
                   const Pmu& pmu);
  void add_tracepoints(const Machine& machine);

  [[nodiscard]] std::span<const ExtraEvent> events() const { return events_; }
  /// A place in `events()`.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view event) const;
  /// Further masks of one of libpfm4's events.
  [[nodiscard]] std::span<const ExtraName> masks_of(const libpfm::EventRecord& event) const;

 private:
  void add(std::string_view name, ExtraName details, const libpfm::EventRecord* known);

  std::vector<ExtraEvent> events_;
  std::map<std::string, std::size_t> places_;  // By name, in lower case.
  std::map<const libpfm::EventRecord*, std::vector<ExtraName>> masks_;
};

}  // namespace pmukit::dropin
