// Puts records in order of time, and holds only those that a later one in the file is going to overtake.
//
// A file is a series of runs, one for each time that a CPU's buffer was emptied, and times rise within a run.
// The first pass notes where they fall back. In the second, a record is due once no such fall is left that
// goes below its time. This needs no PERF_RECORD_FINISHED_ROUND, which old files lack.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>

#include "profile/perfdata/records.hpp"

namespace pmukit::profile {

class TimeOrder {
 public:
  /// The first pass: each record's time, in the order of the file.
  void plan(std::uint64_t position, std::uint64_t time) {
    if (time >= std::exchange(planned_, time)) return;
    while (!falls_.empty() && falls_.back().time >= time) falls_.pop_back();
    if (falls_.empty() || falls_.back().position / kBlock != position / kBlock) falls_.push_back({0, time});
    falls_.back().position = position;
  }

  /// The second pass. False if the record is due at once; else a copy is held for `take`.
  bool hold(std::uint64_t position, std::uint64_t time, const perfdata::Record& record) {
    while (!falls_.empty() && falls_.front().position <= position) falls_.pop_front();
    due_ = falls_.empty() ? time : std::min(time, falls_.front().time);
    if (held_.empty() && time == due_) return false;
    held_.emplace(time, std::pair(record, std::string(record.body)));
    return true;
  }
  void reach_end() { due_ = UINT64_MAX; }

  /// The earliest that is held, if it is due. It is good until the next call.
  bool take(perfdata::Record& record) {
    if (held_.empty() || held_.begin()->first > due_) return false;
    taken_ = held_.extract(held_.begin());
    record = taken_.mapped().first;
    record.body = taken_.mapped().second;
    return true;
  }

 private:
  struct Fall {
    std::uint64_t position;
    std::uint64_t time;
  };
  using Held = std::multimap<std::uint64_t, std::pair<perfdata::Record, std::string>>;
  static constexpr std::uint64_t kBlock = 256;  // Falls among this many records are noted as one.

  std::deque<Fall> falls_;  // Both fields rise.
  std::uint64_t planned_ = 0;
  std::uint64_t due_ = 0;
  Held held_;
  Held::node_type taken_;
};

}  // namespace pmukit::profile
