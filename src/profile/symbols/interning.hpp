// Small numbers for things that repeat. Each set numbers its members from 0, in order of arrival.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace pmukit::profile {

using Id = std::uint32_t;
inline constexpr Id kNoId = ~Id{0};

/// Texts. The empty one is 0.
class Names {
 public:
  Names() { add({}); }
  Names(Names&&) = default;
  Names& operator=(Names&&) = default;

  Id add(std::string_view text) {
    if (const auto found = ids_.find(text); found != ids_.end()) return found->second;
    const auto id = static_cast<Id>(texts_.size());
    ids_.emplace(texts_.emplace_back(text), id);
    return id;
  }
  std::string_view operator[](Id id) const { return texts_[id]; }
  [[nodiscard]] Id size() const { return static_cast<Id>(texts_.size()); }

 private:
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, Id> ids_;
};

/// Sequences of numbers, stored end to end.
class Sequences {
 public:
  Id add(std::span<const Id> sequence) {
    const std::uint32_t hash = hash_of(sequence);
    std::size_t at = hash & (slots_.size() - 1);
    for (; slots_[at].id != kNoId; at = (at + 1) & (slots_.size() - 1)) {
      if (slots_[at].hash == hash && std::ranges::equal((*this)[slots_[at].id], sequence, std::equal_to()))
        return slots_[at].id;
    }
    slots_[at] = {hash, size()};
    pool_.insert(pool_.end(), sequence.begin(), sequence.end());
    starts_.push_back(pool_.size());
    if (starts_.size() * 2 > slots_.size()) grow();
    return size() - 1;
  }
  Id add(std::initializer_list<Id> sequence) { return add(std::span(sequence.begin(), sequence.size())); }

  /// Good until the next `add`.
  std::span<const Id> operator[](Id id) const {
    return {pool_.data() + starts_[id], starts_[id + 1] - starts_[id]};
  }
  [[nodiscard]] Id size() const { return static_cast<Id>(starts_.size() - 1); }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    Id id = kNoId;
  };

  static std::uint32_t hash_of(std::span<const Id> sequence) {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    std::uint64_t hash = sequence.size();
    for (const Id id : sequence) hash = ((hash << 23 | hash >> 41) ^ id) * kGoldenRatio;
    return static_cast<std::uint32_t>(hash >> 32);
  }

  void grow() {
    std::vector<Slot> larger(slots_.size() * 2);
    for (const Slot& slot : slots_) {
      if (slot.id == kNoId) continue;
      std::size_t at = slot.hash & (larger.size() - 1);
      while (larger[at].id != kNoId) at = (at + 1) & (larger.size() - 1);
      larger[at] = slot;
    }
    slots_ = std::move(larger);
  }

  std::vector<Id> pool_;
  std::vector<std::size_t> starts_ = {0};
  std::vector<Slot> slots_ = std::vector<Slot>(64);
};

}  // namespace pmukit::profile
