// Reads whichever tables a user names.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "events/catalog/catalog.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::import {

struct Options {
  /// The model of tables that aren't part of a tree. Empty: their file's or folder's name.
  std::string model;
  /// Apply the installed catalog's corrections, so that importing a table doesn't bring its known faults
  /// back.
  bool correct = true;
  /// Refuse a `model` that no table ends up with, as when the paths hold only trees.
  bool must_name_a_table = false;
};

/// Recognises and reads Linux's, Intel's, Arm's and OProfile's tables and our TOML, as files, folders or
/// whole trees. `installed` has the descriptors that they may build on. A model that has none gets an assumed
/// one.
Result<catalog::Draft> import_paths(std::span<const std::string> paths, const catalog::Catalog& installed,
                                    const Options& options = {});

/// A screenful of the draft's notes, and then how many more there are.
[[nodiscard]] std::vector<std::string> first_notes(const catalog::Draft& draft);

[[nodiscard]] bool is_catalog_file(const std::string& path);

}  // namespace pmukit::import
