// One spec, resolved, and the three forms in which the API gives it.
#pragma once

#include <perfmon/pfmlib_perf_event.h>

#include "listing.hpp"

namespace pmukit::dropin {

class Encoding {
 public:
  /// `levels` apply where the spec gives none.
  Encoding(const Registry& registry, Layer layer, Bits levels)
      : registry_(registry), tables_(registry.tables()), usual_levels_(levels) {
    resolution_.layer = layer;
  }

  /// With `whole` false, as for pfm_find_event, the event may lack masks that it needs.
  Refusal read(std::string_view text, bool whole = true);
  [[nodiscard]] std::string explanation(const Refusal& refusal) const;

  // The rest need a `read` that wasn't refused.

  [[nodiscard]] int index() const { return api_event_.index(); }
  [[nodiscard]] int cpu() const;
  /// The registers' values.
  [[nodiscard]] std::span<const std::uint64_t> codes(Codes& storage) const;
  /// Sets the type, the config words and the settings, and leaves the rest.
  Status fill(perf_event_attr& attr) const;
  /// "pmu::EVENT:MASK:e=0:...", with every default spelt out. `attr` is null in the raw layer.
  [[nodiscard]] std::string qualified(const perf_event_attr* attr) const;

 private:
  Refusal search_all(bool whole);
  Refusal search(std::span<const ApiPmu* const> api_pmus, bool whole);
  Refusal read_own(const ApiPmu& api_pmu, const EventRecord& event, bool whole);
  Refusal read_extra(const ApiPmu& api_pmu, bool whole);
  Refusal read_raw(const ApiPmu& api_pmu, std::uint64_t code);

  [[nodiscard]] const Event& event() const { return events_.front(); }
  [[nodiscard]] const Settings& settings() const { return resolution_.parsed.settings; }
  /// Whether it was composed from libpfm4's table, and so has a parsed spec and a composition.
  [[nodiscard]] bool is_composed() const { return resolution_.parsed.event != nullptr; }
  [[nodiscard]] Bits levels() const;
  [[nodiscard]] Bits excludable_levels() const;
  [[nodiscard]] const TableRecord* register_layout() const;
  void append_composed(std::string& text) const;

  const Registry& registry_;
  const Tables& tables_;
  Resolution resolution_;
  Bits usual_levels_;
  Spec spec_;
  ApiEvent api_event_;
  Config config_{};
  Events events_;  // Empty if libpfm4's table alone gave the codes.
};

}  // namespace pmukit::dropin
