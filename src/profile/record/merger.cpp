#include "profile/record/merger.hpp"

#include <algorithm>

#include "profile/perfdata/encoder.hpp"

namespace pmukit::record {
namespace {

/// The kernel reads the ring's tail for each record, so it is moved in steps.
constexpr std::size_t kReleaseStep = std::size_t{32} << 10;

/// Whether it is one of the few other records that a sampled event writes, and ends with only TID and TIME.
bool has_short_trailer(const perfdata::Record& record) {
  const std::size_t words = record.body.size() / 8;
  if (record.type == PERF_RECORD_LOST_SAMPLES) return words == 1 + 2;
  if (record.type == PERF_RECORD_LOST) return words == 2 + 2;
  return (record.type == PERF_RECORD_THROTTLE || record.type == PERF_RECORD_UNTHROTTLE) && words == 3 + 2;
}

std::uint64_t time_of(const Merger::Item& item) {
  // A sample starts with IDENTIFIER IP TID TIME, and other records end with TIME CPU IDENTIFIER.
  const perfdata::Words words(item.record.body);
  const std::size_t index = item.record.type != PERF_RECORD_SAMPLE ? words.size() - 3 : item.implied ? 2 : 3;
  return index < words.size() ? words[index] : 0;
}

}  // namespace

Merger::Merger(std::span<kernel::Ring> rings, std::span<const Implied> implied) {
  for (kernel::Ring& ring : rings) readers_.push_back({&ring});
  for (std::size_t i = 0; i < implied.size(); ++i) readers_[i].item.implied = implied[i];
}

void Merger::Reader::complete_trailer(const Implied& implied) {
  std::string body(item.record.body);
  perfdata::put(body, implied.cpu, std::uint32_t{0}, implied.id);
  joined.clear();
  perfdata::put_record(joined, item.record.type, item.record.misc, body);
  item.record.body = std::string_view(joined).substr(sizeof(perf_event_header));
}

bool Merger::Reader::load() {
  auto& [first, second] = unread;
  if (first.empty()) first = std::exchange(second, {});
  if (first.empty()) return false;
  if (!take_record(first, item.record)) {
    // Records fill whole words, so the end of the ring never cuts a header.
    const std::size_t rest = perfdata::Cursor(first).take<perf_event_header>().size - first.size();
    joined.assign(first).append(second.substr(0, rest));
    second.remove_prefix(joined.size() - first.size());
    first = {};
    if (std::string_view whole = joined; !take_record(whole, item.record)) return false;
  }
  size_in_ring = item.bytes().size();
  if (item.record.type != PERF_RECORD_SAMPLE && item.implied && has_short_trailer(item.record))
    complete_trailer(*item.implied);
  item.time = time_of(item);
  return true;
}

void Merger::begin() {
  owed_ = 0;
  for (Reader& reader : readers_) {
    const auto [first, second] = reader.ring->unread();
    owed_ += reader.owed = first.size() + second.size();
    if (reader.owed != 0) reader.was_full = reader.owed > reader.ring->size() / 4 * 3;
  }
  // A sample that has just been counted may be in code whose mapping reached an earlier ring after that one's
  // turn. A second look finds all that came before any record of the first.
  heap_.clear();
  for (Reader& reader : readers_) {
    reader.unread = reader.ring->unread();
    if (reader.load()) heap_.push_back(&reader);
  }
  std::ranges::make_heap(heap_, std::greater(), [](const Reader* reader) { return reader->item.time; });
}

const Merger::Item* Merger::next() {
  const auto time = [](const Reader* reader) { return reader->item.time; };
  if (Reader* last = std::exchange(current_, nullptr)) {
    const std::size_t size = last->size_in_ring;
    const std::size_t paid = std::min(size, last->owed);
    last->owed -= paid;
    owed_ -= paid;
    last->unreleased += size;
    if (last->unreleased >= kReleaseStep) last->ring->release(std::exchange(last->unreleased, 0));
    if (owed_ != 0 && last->load()) {
      if (heap_.empty() || time(last) <= time(heap_.front())) return &(current_ = last)->item;
      heap_.push_back(last);
      std::ranges::push_heap(heap_, std::greater(), time);
    }
  }
  if (owed_ == 0 || heap_.empty()) {
    for (Reader& reader : readers_) {
      if (reader.unreleased != 0) reader.ring->release(std::exchange(reader.unreleased, 0));
    }
    return nullptr;
  }
  std::ranges::pop_heap(heap_, std::greater(), time);
  current_ = heap_.back();
  heap_.pop_back();
  return &current_->item;
}

bool Merger::was_full() const { return std::ranges::any_of(readers_, &Reader::was_full); }

}  // namespace pmukit::record
