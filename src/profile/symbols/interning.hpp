// Small numbers for things that repeat. Each kind has an index type of its own: an `enum class` of 32 bits.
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

template <class Id>
concept Index = std::is_enum_v<Id> && std::is_same_v<std::underlying_type_t<Id>, std::uint32_t>;

template <Index Id>
inline constexpr Id kNone{UINT32_MAX};

template <Index Id>
constexpr std::uint32_t number_of(Id id) {
  return static_cast<std::uint32_t>(id);
}

template <Index Id>
constexpr Id& operator++(Id& id) {
  return id = Id{number_of(id) + 1};
}

/// A vector that only its own index type can subscript.
template <Index Id, class T>
class Table : public std::vector<T> {
 public:
  using std::vector<T>::vector;
  decltype(auto) operator[](Id id) { return std::vector<T>::operator[](number_of(id)); }
  decltype(auto) operator[](Id id) const { return std::vector<T>::operator[](number_of(id)); }
  /// The index that the next member will get.
  [[nodiscard]] Id end_id() const { return static_cast<Id>(this->size()); }
};

enum class NameId : std::uint32_t { empty };

class Names {
 public:
  Names() { add({}); }
  Names(Names&&) = default;
  Names& operator=(Names&&) = default;

  NameId add(std::string_view text) {
    if (const auto found = ids_.find(text); found != ids_.end()) return found->second;
    const NameId id = end_id();
    ids_.emplace(texts_.emplace_back(text), id);
    return id;
  }
  std::string_view operator[](NameId id) const { return texts_[number_of(id)]; }
  [[nodiscard]] NameId end_id() const { return static_cast<NameId>(texts_.size()); }

 private:
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, NameId> ids_;
};

/// Distinct pairs of a head and a sequence of 32-bit items, numbered in order of arrival.
template <Index Id, class Item, class Head = std::uint32_t>
class Sequences {
 public:
  Id add(Head head, std::span<const Item> items) {
    const std::uint32_t hash = hash_of(head, items);
    std::size_t at = hash & (slots_.size() - 1);
    for (; slots_[at].id != kNone<Id>; at = (at + 1) & (slots_.size() - 1)) {
      const Id id = slots_[at].id;
      if (slots_[at].hash == hash && heads_[id] == head &&
          std::ranges::equal((*this)[id], items, std::equal_to()))
        return id;
    }
    const Id id = end_id();
    slots_[at] = {hash, id};
    heads_.push_back(head);
    pool_.insert(pool_.end(), items.begin(), items.end());
    starts_.push_back(pool_.size());
    if (starts_.size() * 2 > slots_.size()) grow();
    return id;
  }
  Id add(Head head, std::initializer_list<Item> items) { return add(head, {items.begin(), items.size()}); }

  /// Good until the next `add`.
  std::span<const Item> operator[](Id id) const {
    return {pool_.data() + starts_[number_of(id)], pool_.data() + starts_[number_of(id) + 1]};
  }
  [[nodiscard]] Head head(Id id) const { return heads_[id]; }
  [[nodiscard]] Id end_id() const { return heads_.end_id(); }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    Id id = kNone<Id>;
  };

  static std::uint32_t hash_of(Head head, std::span<const Item> items) {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    std::uint64_t hash = (static_cast<std::uint64_t>(head) + 1) * kGoldenRatio;
    for (const Item item : items) {
      hash = ((hash << 23 | hash >> 41) ^ static_cast<std::uint64_t>(item)) * kGoldenRatio;
    }
    return static_cast<std::uint32_t>(hash >> 32);
  }

  void grow() {
    std::vector<Slot> larger(slots_.size() * 2);
    for (const Slot& slot : slots_) {
      if (slot.id == kNone<Id>) continue;
      std::size_t at = slot.hash & (larger.size() - 1);
      while (larger[at].id != kNone<Id>) at = (at + 1) & (larger.size() - 1);
      larger[at] = slot;
    }
    slots_ = std::move(larger);
  }

  Table<Id, Head> heads_;
  std::vector<Item> pool_;
  std::vector<std::size_t> starts_ = {0};
  std::vector<Slot> slots_ = std::vector<Slot>(64);
};

}  // namespace pmukit::profile
