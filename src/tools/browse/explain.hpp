// Everything that is known of an event.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "events/encode/generic.hpp"
#include "events/spec/dialect.hpp"

namespace pmukit::browse {

/// What one table says that the name is.
struct SourceValue {
  std::string source;  // "linux 6.12"
  std::string place;
  Config config{};
  bool differs = false;  // From the table that wins.
};

enum class Works : std::uint8_t { yes, no, unchecked };

struct Explanation {
  Event event;                     // The first instance on one kind of PMU.
  std::vector<std::string> boxes;  // Every instance's PMU.
  std::string description;
  std::string details;
  GenericMapping mapping;            // For a generic event.
  std::vector<std::string> natives;  // The tables' names for an event that has none of its own.
  std::vector<std::string> counters;
  std::vector<std::pair<std::string, std::string>>
      notes;  // Errata, corrections and the like, each with a title.
  std::vector<std::pair<Dialect, Result<std::string>>> spellings;
  std::vector<SourceValue> sources;
  Works works = Works::unchecked;
  std::string reason;  // Why it doesn't work, wasn't tried, or works only in part.
};

/// One explanation for each item and kind of PMU. On the live machine each event is opened, and closed again.
[[nodiscard]] std::vector<Explanation> explain(const Platform& platform, std::span<const Event> events);

}  // namespace pmukit::browse
