// What a recording says about itself: its events, its machine and its binaries.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "profile/perfdata/format.hpp"
#include "profile/perfdata/records.hpp"

namespace pmukit::perfdata {

inline constexpr std::size_t kMostEvents = 65536;

struct Tracepoint {
  std::string system;
  std::string name;
  std::string format;  // The text of its `format` file.
};

/// Each function that takes bytes returns false if they are malformed.
class Metadata {
 public:
  std::map<std::string, std::string, std::less<>> build_ids;  // By path.
  std::map<std::uint64_t, Tracepoint> tracepoints;            // By id.
  unsigned long_size = sizeof(long);                          // In their formats.
  std::vector<std::string> notes;           // Of sections that are malformed, and can be done without.
  std::map<Feature, std::string> sections;  // As they were read, for a copy of the file.

  /// The header's sections that describe the machine and the command, as words. Empty if not recorded.
  [[nodiscard]] std::string_view text(Feature feature) const;

  [[nodiscard]] const std::vector<EventType>& events() const { return events_; }
  /// Null if no event has that id. Records that a recorder made up have id 0, and belong to the first event.
  [[nodiscard]] const EventType* event_with_id(std::uint64_t id) const;
  [[nodiscard]] const EventType* event_of(const Record& record) const {
    if (events_.size() < 2) return events_.empty() ? nullptr : events_.data();
    return event_with_id(event_id(events_[0].attr, record));
  }

  bool add_event(std::string_view attr, Words ids);
  void add_event(EventType event);
  void add_feature(Feature feature, std::string_view bytes);
  /// Takes in a ToolRecord. Those that describe nothing are ignored.
  bool add_record(const Record& record);
  template <class Namer>
  void name_unnamed_events(Namer name_of) {
    for (EventType& event : events_) {
      if (event.name.empty()) event.name = name_of(event.attr);
    }
  }

 private:
  bool add_build_id(const Record& record);
  bool parse_feature(Feature feature, Cursor cursor);
  bool add_tracepoints(Cursor cursor);
  bool add_event_names(Cursor cursor);
  void name_event(std::uint64_t id, std::string_view name);

  std::map<Feature, std::string> texts_;
  std::vector<EventType> events_;
  std::unordered_map<std::uint64_t, std::size_t> event_by_id_;
};

}  // namespace pmukit::perfdata
