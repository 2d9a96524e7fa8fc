// A request's counters, open and running, and the quickest way to read them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "api/request.hpp"
#include "count/tally.hpp"
#include "os/kernel/user_read.hpp"

namespace pmukit::api {

inline constexpr const char* kOpenedBeforeFork = "it was opened before a fork; open it again in this process";

/// One for each cell of a Meter's set, and then one for each ToolEvent.
using Readings = std::vector<count::Reading>;

/// A word that reads as null in a forked child. It tells of a fork with no system call and no global handler.
class ForkWitness {
 public:
  static Result<ForkWitness> make();
  [[nodiscard]] bool forked() const { return words()[0] == nullptr; }

  /// A second such word, for the owner's use.
  [[nodiscard]] const void*& spare() const { return words()[1]; }

 private:
  [[nodiscard]] const void** words() const { return reinterpret_cast<const void**>(page_.bytes().data()); }
  Mapping page_;
};

/// Tells live threads apart.
inline const void* this_thread() { return __builtin_thread_pointer(); }

[[nodiscard]] count::Reading clock_reading();
[[nodiscard]] double seconds_in(const count::Reading& time);

/// Adds what happened between two reads to `total`.
inline count::Reading advanced(const count::Reading& total, const count::Reading& earlier,
                               const count::Reading& later, bool is_level) {
  const count::Reading change = later - earlier;
  return {is_level ? later.value : total.value + change.value, total.enabled + change.enabled,
          total.running + change.running, total.lost || earlier.lost || later.lost};
}

/// `read` is for one thread at a time. So are the functions that add up, but they may run beside a read.
class Meter {
 public:
  static Result<Meter> open(kernel::Kernel& kernel, std::shared_ptr<const Request> request, bool timed);
  Meter(Meter&&) = default;
  ~Meter();

  [[nodiscard]] const Request& request() const { return *request_; }
  [[nodiscard]] bool forked() const { return witness_.forked(); }
  [[nodiscard]] std::size_t size() const { return cells_ + kTools; }
  [[nodiscard]] bool is_level(std::size_t i) const { return i < cells_ && set_.cells()[i].snapshot; }

  /// Fills `size()` readings.
  void read(count::Reading* out);
  /// A short cut for a lone counter, and no clocks. False if `read` is needed, or `out` isn't `sized` for it.
  [[gnu::always_inline]] bool read_quickly(bool sized, count::Reading* out) const noexcept {
    const kernel::UserPage* page = lone_page_;
    const void* quick_thread = witness_.spare();
    // Loads that precede a barrier can't sink to their uses, and so are made in pairs.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return sized && quick_thread == this_thread() &&
           kernel::read_user_page_once(*page, kernel::ThisCpu{}, *out);
  }
  /// Whether the counters could be read with no system call.
  [[nodiscard]] bool try_pages(count::Reading* out) const noexcept;

  /// Takes in a sum of `advanced` readings, for the functions below.
  void load(std::span<const count::Reading> total) noexcept;
  [[nodiscard]] count::Sum sum(const Column& column) const noexcept;
  [[nodiscard]] std::string reason(const Column& column, const count::Sum& sum) const;
  [[nodiscard]] double seconds() const;

  /// What a reader of any count must know.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  static constexpr std::size_t kTools = 3;

  Meter() = default;
  void map_pages();
  void read_tools(count::Reading* out) const noexcept;

  const kernel::UserPage* lone_page_ = nullptr;
  ForkWitness witness_;         // Its spare word is `owner_` if `read_quickly` applies.
  std::vector<Mapping> pages_;  // One for each cell, or none.
  const void* owner_ = nullptr;
  std::size_t cells_ = 0;
  bool timed_ = false;
  bool cpu_timed_ = false;
  std::shared_ptr<const Request> request_;
  count::CounterSet set_;
  count::Tally tally_;
  Readings loaded_;
};

}  // namespace pmukit::api
