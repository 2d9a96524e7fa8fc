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

/// Each function that takes bytes returns false if they are malformed.
class Metadata {
 public:
  std::string os_release;  // Empty if not recorded, as is the next.
  std::string arch;
  std::map<std::string, std::string, std::less<>> build_ids;  // By path.

  [[nodiscard]] const std::vector<EventType>& events() const { return events_; }
  /// Null if no event has that id. Records that a recorder made up have id 0, and belong to the first event.
  [[nodiscard]] const EventType* event_with_id(std::uint64_t id) const;
  [[nodiscard]] const EventType* event_of(const Record& record) const {
    if (events_.size() < 2) return events_.empty() ? nullptr : events_.data();
    return event_with_id(event_id(events_[0].attr, record));
  }

  bool add_event(std::string_view attr, Words ids);
  bool add_feature(Feature feature, std::string_view bytes);
  /// Takes in a ToolRecord. Those that describe nothing are ignored.
  bool add_record(const Record& record);

 private:
  bool add_build_id(const Record& record);
  bool add_event_names(Cursor cursor);
  void name_event(std::uint64_t id, std::string_view name);

  std::vector<EventType> events_;
  std::unordered_map<std::uint64_t, std::size_t> event_by_id_;
};

}  // namespace pmukit::perfdata
