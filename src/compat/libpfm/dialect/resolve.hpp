// libpfm4's specs against one platform, where other tables may have the same names, and more.
// Both the dialect and the drop-in library are built on this.
#pragma once

#include "compat/libpfm/dialect/compose.hpp"
#include "events/encode/event.hpp"
#include "events/platform/platform.hpp"

namespace pmukit::libpfm {

/// A spec's meaning, beyond what its Events hold.
struct Resolution {
  Layer layer = Layer::perf_extended;
  Bits withheld = 0;  // Settings that the machine lacks.

  ParsedSpec parsed;  // For an event that only the catalog has, just its settings.
  Composition composition;
  std::optional<Error> error;  // With Reason::error.
};

/// One of libpfm4's tables, or none, and the PMUs to encode for.
struct Target {
  const Platform* platform = nullptr;
  const TableRecord* table = nullptr;
  std::span<const Pmu* const> boxes;  // Empty, without a table: wherever the name leads.
};

/// Whether the PMU belongs to the model.
[[nodiscard]] bool is_of_model(const Tables& tables, const PmuRecord& pmu, std::string_view model);
/// The platform's PMUs that one of libpfm4's stands for; none if it belongs to another CPU. With `all_boxes`,
/// an uncore's box stands for its whole family.
[[nodiscard]] std::span<const Pmu* const> boxes_of(const Tables& tables, const PmuRecord& pmu,
                                                   const Platform& platform, bool all_boxes = false);
/// libpfm4's PMU for one of the platform's core types; null if it has none.
[[nodiscard]] const PmuRecord* record_of_core(const Tables& tables, const Platform& platform,
                                              const Pmu& core);
/// Why libpfm4 leaves out a name of the model's tables; empty if it doesn't do so on purpose.
[[nodiscard]] std::string_view reason_to_refuse(const Platform& platform, std::string_view name);
/// Whether the platform has one of its model's PMUs. As for libpfm4, a core PMU needs no driver to be
/// present.
[[nodiscard]] bool is_present(const Tables& tables, const PmuRecord& pmu, const Platform& platform);
/// The settings that generic events lack, because the model's core PMU does.
[[nodiscard]] Bits withheld_from_generic(const Tables& tables, std::string_view model);

/// Whether this is the table of "perf_raw", whose one event only shows the form of a raw code.
[[nodiscard]] bool is_raw_table(const Tables& tables, const TableRecord& table);
/// The code of a name such as "r1a8".
[[nodiscard]] std::optional<std::uint64_t> raw_code(std::string_view name);

/// The short way to the codes, for a platform with only the installed catalog and the usual formats. False,
/// with `resolution` as it was, if the spec is refused or another table may give it other bits.
bool compose_undisputed(const Tables& tables, const TableRecord& table, const EventRecord& event,
                        const Spec& spec, Resolution& resolution);

/// Appends an event of libpfm4's, once for each box. If another table has the same name, its bits win; if it
/// has a mask that libpfm4 lacks, this reads it as `append_catalog_event` does. The events of the PMU "perf"
/// get only their config.
Refusal append_table_event(Events& out, const Tables& tables, const Target& target, const EventRecord& event,
                           const Spec& spec, Resolution& resolution);

/// Appends an event that is in the catalog or that a driver names. Its name's parts are joined by `:` or `.`.
Refusal append_catalog_event(Events& out, const Tables& tables, const Target& target, const Spec& spec,
                             Resolution& resolution);

/// Appends `subsystem:name`.
Refusal append_tracepoint(Events& out, const Tables& tables, const Platform& platform, const Spec& spec,
                          Resolution& resolution);

/// Reads attributes that may only be settings.
Refusal read_settings(const Tables& tables, Bits allowed, std::string_view attributes,
                      Resolution& resolution);

/// A modifier of the catalog's events, which sets a field of the PMU's format.
struct FieldModifier {
  const char* name;
  const char* field;
  const char* description;
  bool is_integer;
};

/// Those that the PMU has.
[[nodiscard]] std::vector<FieldModifier> field_modifiers(const Pmu& pmu);
/// The settings that a layer has for the catalog's events on a PMU.
[[nodiscard]] Bits settings_on(const Pmu& pmu, Layer layer);

/// The message for a refusal.
[[nodiscard]] Failure explain(const Tables& tables, const Spec& spec, const Refusal& refusal,
                              const Resolution& resolution);

}  // namespace pmukit::libpfm
