#include "profile/perfdata/rank_record.hpp"

#include "profile/perfdata/encoder.hpp"

namespace pmukit::perfdata {
namespace {

constexpr std::uint64_t kUpdateRank = 0x72616e6b;

}  // namespace

std::string rank_record(const Rank& rank, const EventType& event) {
  std::string body;
  put(body, kUpdateRank, event.ids.empty() ? 0 : event.ids[0], std::int32_t{rank.number},
      std::int32_t{rank.size});
  put_text(body, std::string_view(rank.job).substr(0, 4095));
  std::string record;
  put_record(record, kEventUpdateRecord, 0, body);
  return record;
}

std::optional<Rank> recorded_rank(RecordStream records) {
  for (Record record; records.next(record) && record.type >= kAttrRecord;) {
    Cursor cursor(record.body);
    if (record.type != kEventUpdateRecord || cursor.u64() != kUpdateRank) continue;
    cursor.u64();  // The event's id.
    Rank rank{.number = cursor.take<std::int32_t>(), .size = cursor.take<std::int32_t>()};
    rank.job = cursor.text();
    if (cursor.ok() && rank.is_in_job()) return rank;
  }
  return std::nullopt;
}

}  // namespace pmukit::perfdata
