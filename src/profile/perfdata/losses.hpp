// What a recording says that it is missing.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profile/perfdata/records.hpp"

namespace pmukit::perfdata {

class Losses {
 public:
  /// Takes any record but a sample, with the event that wrote it. False if it is malformed.
  bool add(const Record& record, const EventType& event);

  /// Records of any kind that the rings have reported to have had no room for.
  [[nodiscard]] std::uint64_t reported_by_rings() const { return by_rings_; }
  /// Without the events' own totals, other records that were lost count as samples too.
  [[nodiscard]] std::uint64_t samples() const;

  /// A sentence for each kind of loss that there was, with its remedy.
  [[nodiscard]] std::vector<std::string> describe() const;

 private:
  void add_gap(const Record& record);

  std::uint64_t by_rings_ = 0;
  // The same losses again, from the totals that a recorder reads from each event at the end.
  std::uint64_t sample_totals_ = 0;
  std::uint64_t tracker_totals_ = 0;
  std::uint64_t by_hardware_ = 0;
  std::uint64_t throttles_ = 0;
  std::vector<std::string> gaps_;
};

}  // namespace pmukit::perfdata
