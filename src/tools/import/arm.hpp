// Arm's telemetry specifications: one JSON file for each core, with its events, metrics and top-down tree.
#pragma once

#include <string>

#include "base/error.hpp"
#include "tools/import/json.hpp"

namespace pmukit::import {

[[nodiscard]] bool is_arm_telemetry(const JsonFile& file);

/// Adds a table, the rule for the core's MIDR, and a descriptor unless `known` has one. An empty `model`
/// takes the product's name.
Result<void> add_arm_telemetry(catalog::Draft& draft, const catalog::DraftNode& file,
                               const catalog::DraftNode& known, std::string model);

}  // namespace pmukit::import
