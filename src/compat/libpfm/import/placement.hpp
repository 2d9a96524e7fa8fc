// The `[libpfm.NAME]` documents, which say where each of libpfm4's PMUs belongs. data/libpfm/pmus.toml gives
// the keys.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "compat/libpfm/dialect/format.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::import::pfm {

struct AddedEvent {
  std::string name, description, alias;
  std::uint64_t code = 0;
};

struct Placement {
  std::string name;
  std::vector<std::string> models;  // None: every model has it.
  bool by_vendor = false;
  std::string family;
  std::uint64_t control = 0;
  libpfm::Layout layout = libpfm::Layout::plain;
  std::uint64_t empty_filter = 0;
  std::string not_on;
  std::vector<AddedEvent> events;
  bool has_rows = true;
  bool has_masks = true;
};

/// Takes the documents out of the draft.
Result<std::vector<Placement>> take_placements(catalog::Draft& draft);

/// The `[pmu.NAME]` document of a model's PMU; null if it has none of that name.
[[nodiscard]] const catalog::DraftNode* find_descriptor(const catalog::Draft& draft, std::string_view model,
                                                        std::string_view family);

}  // namespace pmukit::import::pfm
