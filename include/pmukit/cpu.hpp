// The catalog, the encoder and the planner, for this CPU or any other. Nothing here opens a counter.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pmukit/export.h"
#include "pmukit/options.hpp"
#include "pmukit/result.hpp"

namespace pmukit {

namespace api {
struct Setting;
}

/// An event or a metric of the catalog.
struct CatalogEntry {
  std::string name;
  std::string pmu;
  std::string description;
};

/// An event on one PMU, in the terms of perf_event_attr.
struct EncodedEvent {
  std::string name;
  std::string pmu;
  std::optional<std::uint32_t> type;      // None if the PMU isn't present.
  std::array<std::uint64_t, 4> config{};  // config, config1, config2 and config3.
  std::uint32_t bp_type = 0;
  std::uint8_t precise_ip = 0;
  bool exclude_user = false;
  bool exclude_kernel = false;
  bool exclude_hv = false;
  bool exclude_idle = false;
  bool exclude_host = false;
  bool exclude_guest = false;
  bool pinned = false;
  bool exclusive = false;
  std::vector<int> cpus;  // Where an uncore's or a core type's event must be opened. Empty: anywhere.
  double scale = 1;       // A count times this is in `unit`.
  std::string unit;
};

struct PlannedEvent {
  std::string spec;
  std::string counter;  // "gp2", "fixed1", "PMC5"; empty if it takes none.
  EncodedEvent encoded;
};

/// Events to open under one leader, the first of them.
struct PlannedGroup {
  std::string pmu;
  std::vector<PlannedEvent> events;
  std::string reason;  // Why these are not in an earlier group of that PMU.
};

/// Immutable and cheap to copy. Any number of threads may use one at once.
class Cpu {
 public:
  /// Takes `cpu`, `sysroot`, `catalogs` and `dialect` from the options.
  PMUKIT_EXPORT static Result<Cpu> open(const Options& options = {});

  /// The catalog's name for it; empty for a CPU that the catalog doesn't know.
  PMUKIT_EXPORT Result<std::string> model() const;
  /// Every name that Options::cpu takes, aliases and CPU ids aside.
  PMUKIT_EXPORT Result<std::vector<std::string>> models() const;

  /// As `pmukit list`: words that must all be in the name or description, or a glob for the name.
  PMUKIT_EXPORT Result<std::vector<CatalogEntry>> events(std::string_view pattern = {}) const;
  PMUKIT_EXPORT Result<std::vector<CatalogEntry>> metrics(std::string_view pattern = {}) const;

  /// One result for each event of a list, and for each uncore box or core type that counts it.
  PMUKIT_EXPORT Result<std::vector<EncodedEvent>> encode(std::string_view specs) const;
  /// The groups that Counters::open would ask for.
  PMUKIT_EXPORT Result<std::vector<PlannedGroup>> plan(std::string_view names) const;

 private:
  explicit Cpu(std::shared_ptr<const api::Setting> setting) : setting_(std::move(setting)) {}
  std::shared_ptr<const api::Setting> setting_;
};

}  // namespace pmukit
