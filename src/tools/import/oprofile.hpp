// OProfile's `events` and `unit_masks` files.
#pragma once

#include <functional>
#include <string>

#include "base/error.hpp"
#include "base/user_file.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::import {

/// Gives the text of a file.
using TextReader = std::function<Result<std::string>(const std::string& path)>;

/// Adds the table of `model` from `folder`/events and `folder`/unit_masks. An event NAME has its default
/// mask, and NAME.MASK each named one. `include:ARCH/CPU` is looked for two folders up, as in OProfile's
/// tree.
Result<void> read_oprofile(
    catalog::Draft& draft, const std::string& folder, const std::string& model,
    const TextReader& read = [](const std::string& path) { return read_user_file(path); });

}  // namespace pmukit::import
