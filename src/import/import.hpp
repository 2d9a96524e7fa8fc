// Reads whichever tables a user names.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "catalog/catalog.hpp"
#include "catalog/draft.hpp"

namespace pmukit::import {

struct Options {
  /// The model of tables that aren't part of a tree. Empty: their file's or folder's name.
  std::string model;
  /// Apply the installed catalog's corrections, so that importing a table doesn't bring its known faults
  /// back.
  bool correct = true;
};

/// Recognises and reads Linux's, Intel's and OProfile's tables and our TOML, as files, folders or whole
/// trees. `installed` has the descriptors that they may build on. A model that has none gets an assumed one.
Result<catalog::Draft> import_paths(std::span<const std::string> paths, const catalog::Catalog& installed,
                                    const Options& options = {});

/// Whether a file that starts with `bytes` is a compiled catalog.
[[nodiscard]] bool is_catalog(std::string_view bytes);

}  // namespace pmukit::import
