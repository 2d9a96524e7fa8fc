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

/// perf's kinds of event. `pmu` has those of the tables and of the drivers.
enum class Category : std::uint8_t { hardware, software, cache, tracepoint, pmu };

/// Words that must all match. A plain word may stand anywhere in any text; a glob must match the whole of the
/// first. If every word names a category, as "sw" does, they choose the events of those categories instead.
class Search {
 public:
  explicit Search(std::span<const std::string> words);
  [[nodiscard]] bool matches(std::initializer_list<std::string_view> texts) const;
  [[nodiscard]] bool has_categories() const { return !categories_.empty(); }
  [[nodiscard]] bool has(Category category) const;
  /// Whether a word could only match a tracepoint.
  [[nodiscard]] bool wants_tracepoints() const;

 private:
  std::vector<std::string> words_;
  std::vector<Category> categories_;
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
  Category category = Category::pmu;
};

struct Listing {
  std::vector<Entry> entries;  // Built-in names, the tables' by name, the drivers', then tracepoints.
  std::optional<Error> tracepoint_fault;
  std::deque<std::string> made_text;  // What entries point to, besides the platform.
};

Result<Listing> list_events(const Platform& platform, const Search& search);

}  // namespace pmukit::browse
