// Answers pmcd's requests from a collector, with pmdaperfevent's names, types and identifiers.
#pragma once

#include <pcp/pmapi.h>
// This one needs the first.
#include <pcp/pmda.h>

#include <memory>
#include <memory_resource>
#include <optional>
#include <vector>

#include "compat/pcp/perfevent/table.hpp"

namespace pmukit::pmda {

inline constexpr int kPerfeventDomain = 127;

class Agent {
 public:
  /// Installs its callbacks in `interface`, which pmdaDaemon has set up.
  Agent(pmdaInterface& interface, monitor::Collector& collector, bool old_names);
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;

  /// Starts counting, or reloads. After an error, nothing has changed.
  Result<void> configure(const perfevent::Conf& conf, bool defaults, BpfCounters bpf_counters);
  /// Follows any change in the collector's series. Call it before each request.
  void refresh();
  [[nodiscard]] std::span<const Error> faults() const { return table_.faults(); }

 private:
  /// An entry's metrics. These are the item numbers in their PMIDs.
  enum class Leaf : std::uint8_t { value, dutycycle, error };
  struct Metric {
    const perfevent::Entry* entry = nullptr;  // Null for the metrics that every agent has.
    Leaf leaf = Leaf::value;
    pmDesc description{};
    const char* help = "";
  };

  static Agent& of(pmdaExt* extension) { return *static_cast<Agent*>(pmdaExtGetData(extension)); }
  void install_callbacks(pmdaInterface& interface);
  void rebuild_names();
  [[nodiscard]] std::optional<Metric> find(pmID id) const;
  int fetch(std::span<const pmID> ids, pmResult** result, const pmProfile* profile);
  pmValueSet* values_of(pmID id, const pmProfile* profile);
  pmValueSet* new_set(pmID id, std::size_t values);
  void add_value(pmValueSet& set, int instance, int type, const void* bytes, std::size_t size);
  [[nodiscard]] int active(bool derived) const;
  int instances(pmInDom indom, int id, char* name, pmInResult** result, pmdaExt* extension) const;

  unsigned domain_;
  monitor::Collector& collector_;
  std::optional<perfevent::Translation> translation_;
  perfevent::Table table_;
  std::uint64_t generation_ = 0;
  std::unique_ptr<pmdaNameSpace, void (*)(pmdaNameSpace*)> names_{nullptr, pmdaTreeRelease};
  std::vector<pmID> named_;
  bool names_changed_ = false;
  std::pmr::monotonic_buffer_resource result_memory_;  // Holds the last fetch's result.
};

}  // namespace pmukit::pmda
