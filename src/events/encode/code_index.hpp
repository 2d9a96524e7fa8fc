// A PMU's names by their code, so that naming many codes reads each row of the tables once.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "events/platform/platform.hpp"

namespace pmukit {

/// A table's row or a driver's alias, with its bits on the PMU.
struct NamedCode {
  Config config{};
  std::string_view name;
  std::optional<catalog::EventRow> row;  // None for an alias.
  std::string_view source;               // The row's table: "linux", "libpfm4".
  bool outvoted = false;  // An earlier table has the name too, so as a spec it may mean other bits.
};

/// The PMU's names that share the low byte of `config`: the tables' in their order of precedence, then the
/// aliases.
[[nodiscard]] std::span<const NamedCode> names_with_code(const Platform& platform, const Pmu& pmu,
                                                         const Config& config);

}  // namespace pmukit
