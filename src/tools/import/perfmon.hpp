// Intel's perfmon tables, as github.com/intel/perfmon and the older download.01.org lay them out.
#pragma once

#include <span>
#include <string>

#include "base/error.hpp"
#include "events/catalog/draft.hpp"
#include "tools/import/json.hpp"

namespace pmukit::import {

/// Whether a file is Intel's, rather than Linux's rewriting of it.
[[nodiscard]] bool is_perfmon_file(const JsonFile& file);

/// Adds the files that `folder`/mapfile.csv lists and that are there, with their CPU rules.
Result<void> read_perfmon_tree(catalog::Draft& draft, const std::string& folder);

/// Adds some files. A mapfile.csv up to two folders above them says which CPUs and core types they are for;
/// without one, their names do. A `model` that isn't empty overrides either.
Result<void> read_perfmon_files(catalog::Draft& draft, std::span<const std::string> paths,
                                const std::string& model);

}  // namespace pmukit::import
