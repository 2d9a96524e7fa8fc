// What is special about counters that a program opens on itself: its forks, its threads, and reads with no
// system call.
#pragma once

#include <atomic>
#include <vector>

#include "count/perf_backend.hpp"
#include "os/kernel/user_read.hpp"

namespace pmukit::count {

/// Tells living threads apart, in one instruction.
[[gnu::always_inline]] inline void* thread_pointer() {
#if defined(__powerpc64__)
  void* pointer = nullptr;
  asm("mr %0, 13" : "=r"(pointer));  // GCC has no builtin for it here.
  return pointer;
#else
  return __builtin_thread_pointer();
#endif
}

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

class OwnCounters {
 public:
  /// With `of_thread`, they count the calling thread alone.
  OwnCounters(ForkWitness witness, bool of_thread);
  OwnCounters(OwnCounters&&) = default;
  OwnCounters& operator=(OwnCounters&&) = default;
  ~OwnCounters();

  /// Maps the user page of each counter, which must not have started. `only_counters` says that a read needs
  /// nothing else, such as a clock.
  void map_pages(const PerfBackend& backend, bool only_counters);

  [[nodiscard]] bool forked() const { return witness_.forked(); }
  [[nodiscard]] bool of_thread() const { return owner_serial_ != 0; }
  /// Whether they count one thread, and the caller is another.
  [[nodiscard]] bool is_foreign() const;

  /// A short cut for a lone counter. False if a whole read is needed, or `out` isn't `sized` for it.
  [[gnu::always_inline]] bool read_quickly(bool sized, Reading* out) const noexcept {
    const kernel::UserPage* page = lone_page_;
    const void* quick_thread = witness_.spare();
    // Loads that precede a barrier can't sink to their uses, and so are made in pairs.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return sized && quick_thread == thread_pointer() &&
           kernel::read_user_page_once(*page, kernel::ThisCpu{}, *out);
  }

  /// Whether the counters could be read with no system call.
  [[nodiscard]] bool read_pages(Reading* out) const noexcept;

 private:
  const kernel::UserPage* lone_page_ = nullptr;
  ForkWitness witness_;         // Its spare word is `owner_` if `read_quickly` applies.
  std::vector<Mapping> pages_;  // One for each counter, or none.
  const void* owner_ = thread_pointer();
  std::uint64_t owner_serial_ = 0;  // Unlike `owner_`, this is never a later thread's too.
};

}  // namespace pmukit::count
