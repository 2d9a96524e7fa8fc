// PAPI's table of presets, papi_events.csv.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::papi {

struct Preset {
  std::string derivation;           // "NOT_DERIVED", "DERIVED_ADD", "DERIVED_SUB", "DERIVED_POSTFIX"
  std::string postfix;              // "N0|N1|2|*|+|", where N0 is the first event.
  std::vector<std::string> events;  // In libpfm4's dialect, without a PMU.
  std::string note;
  catalog::Origin origin;
};

/// By name, such as "PAPI_TOT_CYC".
using Presets = std::map<std::string, Preset>;
/// By libpfm4's name for the PMU, in lower case.
using PresetsByPmu = std::map<std::string, Presets>;

/// As in PAPI, a run of CPU lines names the PMUs of the presets after it, and a later definition wins.
Result<PresetsByPmu> parse_table(std::string_view text, const std::string& path);
/// Reads what follows a preset's name: "DERIVED_SUB,A,B".
[[nodiscard]] Preset parse_definition(std::string_view text, catalog::Origin origin);
/// A table that gives these PMUs the presets.
[[nodiscard]] std::string write_table(std::span<const std::string> pmus, const Presets& presets);

/// The preset in the language of metrics, with `operands` for its events. An error if the definition is
/// faulty.
Result<std::string> formula_of(const Preset& preset, std::span<const std::string> operands);

}  // namespace pmukit::papi
