#include "profile/record/merger.hpp"

#include <algorithm>

namespace pmukit::record {
namespace {

/// The kernel reads the ring's tail for each record, so it is moved in steps.
constexpr std::size_t kReleaseStep = std::size_t{32} << 10;

std::uint64_t time_of(const perfdata::Record& record) {
  // A sample starts with IDENTIFIER IP TID TIME, and other records end with TIME CPU IDENTIFIER.
  const perfdata::Words words(record.body);
  if (words.size() < 4) return 0;
  return words[record.type == PERF_RECORD_SAMPLE ? 3 : words.size() - 3];
}

}  // namespace

Merger::Merger(std::span<kernel::Ring> rings) {
  for (kernel::Ring& ring : rings) readers_.push_back({&ring});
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
  item.time = time_of(item.record);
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
    const std::size_t size = last->item.bytes().size();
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
