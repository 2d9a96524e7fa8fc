// Reads several rings as one, in order of time.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "os/kernel/ring.hpp"
#include "profile/perfdata/records.hpp"

namespace pmukit::record {

class Merger {
 public:
  /// The values of kImpliedFields for one ring.
  struct Implied {
    std::uint64_t id = 0;
    std::uint32_t cpu = 0;
  };
  struct Item {
    perfdata::Record record;
    std::uint64_t time = 0;
    /// If set, a sample lacks these. Other records come with them put in.
    std::optional<Implied> implied;

    /// With its header.
    [[nodiscard]] std::string_view bytes() const {
      return {record.body.data() - sizeof(perf_event_header), record.body.size() + sizeof(perf_event_header)};
    }
  };

  /// Records are laid out as `set_sampling` and `set_tracking` ask.
  Merger(std::span<kernel::Ring> rings, std::span<const Implied> implied);

  /// Starts on what the rings hold now.
  void begin();
  /// Null at the end of that. The item is good until the next call.
  const Item* next();

  /// Whether a ring was nearly full when it last held anything.
  [[nodiscard]] bool was_full() const;

 private:
  struct Reader {
    kernel::Ring* ring = nullptr;
    std::array<std::string_view, 2> unread;
    std::size_t owed = 0;  // What is left of that which was there at the beginning.
    std::size_t unreleased = 0;
    std::string joined;  // A record that goes round the ring's end.
    Item item;
    std::size_t size_in_ring = 0;  // The item's.
    bool was_full = false;

    /// Moves `item` on. False if there is none.
    bool load();
    void complete_trailer(const Implied& implied);
  };

  std::vector<Reader> readers_;
  std::vector<Reader*> heap_;  // Those that have an item, the earliest on top.
  Reader* current_ = nullptr;
  std::size_t owed_ = 0;
};

}  // namespace pmukit::record
