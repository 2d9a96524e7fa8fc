// Every event that a platform has a name for, and searches over them.
#pragma once

#include <deque>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/platform/platform.hpp"

namespace pmukit::browse {

/// Words that must all match. A plain word may stand anywhere in any text; a glob must match the whole of the
/// first.
class Search {
 public:
  explicit Search(std::span<const std::string> words);
  [[nodiscard]] bool matches(std::initializer_list<std::string_view> texts) const;
  /// Whether a word could only match a tracepoint.
  [[nodiscard]] bool wants_tracepoints() const;

 private:
  std::vector<std::string> words_;
};

struct Entry {
  std::string_view name;  // As the encoder takes it.
  std::string_view pmu;   // The family.
  std::string_view description;
  std::string_view topic;
  bool present = false;  // Whether this machine has the PMU.
  bool deprecated = false;
  bool unverified = false;
  bool refused = false;  // Its code is known to be wrong.
  std::optional<catalog::EventRow> row;
};

struct Listing {
  std::vector<Entry> entries;  // Built-in names, the tables' by name, the drivers', then tracepoints.
  std::optional<Error> tracepoint_fault;
  std::deque<std::string> made_text;  // What entries point to, besides the platform.
};

Result<Listing> list_events(const Platform& platform, const Search& search);

}  // namespace pmukit::browse
