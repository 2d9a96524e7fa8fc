// What a row of Linux's or Intel's tables means. The two share most keys.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/catalog/draft.hpp"
#include "tools/import/json.hpp"

namespace pmukit::import {

/// Where a file's rows go, and what holds for all of them.
struct RowContext {
  catalog::DraftTable& table;
  std::vector<std::string>& notes;
  std::string topic;
  std::string core_pmu{catalog::kCorePmu};  // For rows that name no unit.
};

/// Adds the row's event, its metric, or both. A malformed number is an error; a key or register that we don't
/// know gives a note, and marks the event as unverified; if its value is a number, as refused too.
Result<void> add_json_row(const RowContext& context, const JsonRow& row);

/// The kernel's name for the PMU family that the tables call `unit`.
[[nodiscard]] std::string pmu_of_unit(std::string_view unit);

}  // namespace pmukit::import
