#pragma once

#include <string>
#include <vector>

#include "events/encode/naming.hpp"

namespace pmukit::browse {

/// The fields that `config` sets, with those that lie inside a wider one, as POWER's do.
[[nodiscard]] std::vector<FieldValue> set_fields(const Pmu& pmu, const Config& config);

/// Each config word in binary, and below it a line for each field that shows only that field's bits.
[[nodiscard]] std::vector<std::string> bit_diagram(const Pmu& pmu, const Config& config);

}  // namespace pmukit::browse
