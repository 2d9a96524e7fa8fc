#include "profile/perfdata/losses.hpp"

#include "base/format.hpp"
#include "profile/perfdata/marks.hpp"

namespace pmukit::perfdata {
namespace {

/// perf's mark on a count of samples that the user's own filter dropped.
constexpr std::uint16_t kMiscFilteredOut = 1U << 15;

}  // namespace

bool Losses::add(const Record& record, const EventType& event) {
  if (record.type == PERF_RECORD_THROTTLE) ++throttles_;
  if (record.type == kEventUpdateRecord) add_gap(record);
  if (record.type != PERF_RECORD_LOST && record.type != PERF_RECORD_LOST_SAMPLES) return true;
  const std::optional<std::uint64_t> count = decode_lost(record);
  if (!count) return false;
  if (record.type == PERF_RECORD_LOST) {
    by_rings_ += *count;
  } else if (record_time(event.attr, record) != 0) {
    by_hardware_ += *count;
  } else if ((record.misc & kMiscFilteredOut) == 0) {
    (event.is_tracker() ? tracker_totals_ : sample_totals_) += *count;
  }
  return true;
}

void Losses::add_gap(const Record& record) {
  constexpr std::size_t kMostGaps = 100;
  Cursor cursor(record.body);
  if (cursor.u64() != kUpdateGap) return;
  cursor.u64();  // The event's id.
  const std::string_view text = cursor.text();
  if (cursor.ok() && gaps_.size() < kMostGaps) gaps_.emplace_back(text);
}

std::uint64_t Losses::samples() const {
  return by_hardware_ + (sample_totals_ + tracker_totals_ != 0 ? sample_totals_ : by_rings_);
}

std::vector<std::string> Losses::describe() const {
  std::vector<std::string> notes = gaps_;
  if (samples() != 0) {
    notes.push_back(format("{} samples were lost; record with a larger -m, or at a lower rate", samples()));
  }
  if (tracker_totals_ != 0) {
    notes.push_back(
        format("{} records of mappings and threads were lost, so some samples may have wrong names or none; "
               "record with a larger -m",
               tracker_totals_));
  }
  if (throttles_ != 0) {
    notes.push_back(
        format("the kernel throttled sampling {} times, so busy stretches have too few samples; record at a "
               "lower rate",
               throttles_));
  }
  return notes;
}

}  // namespace pmukit::perfdata
