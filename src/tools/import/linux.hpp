// Linux's event tables: tools/perf/pmu-events/arch.
#pragma once

#include <optional>
#include <string>

#include "base/error.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::import {

inline constexpr std::string_view kLinuxSource = "linux";

/// What a row that can't be read does: stop the import, or give a note and no event.
enum class BadRows : std::uint8_t { fail, leave_out };

/// Whether `folder` holds one architecture's tables.
[[nodiscard]] bool is_linux_arch(const std::string& folder);

/// The folder of architectures, given it or any folder above it up to the top of a Linux tree.
[[nodiscard]] std::optional<std::string> find_linux_tables(const std::string& path);

/// Adds every architecture's tables and CPU rules, given what `find_linux_tables` found.
Result<void> read_linux_tree(catalog::Draft& draft, const std::string& folder,
                             BadRows bad_rows = BadRows::fail);

/// Adds one architecture: a folder with a mapfile.csv.
Result<void> read_linux_arch(catalog::Draft& draft, const std::string& folder,
                             BadRows bad_rows = BadRows::fail);

/// Adds one model's folder, or one file, as the table of `model`.
Result<void> read_linux_table(catalog::Draft& draft, const std::string& path, const std::string& model);

}  // namespace pmukit::import
