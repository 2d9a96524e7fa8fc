// The buffer through which the kernel hands over one CPU's records.
#pragma once

#include <linux/perf_event.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "os/kernel/kernel.hpp"

namespace pmukit::kernel {

class Ring {
 public:
  /// Takes the user page and the `data_bytes` after it: a power of two.
  Ring(Mapping pages, std::size_t data_bytes) : pages_(std::move(pages)), size_(data_bytes) {}

  /// Maps the ring of an open event. `data_pages` is a power of two.
  static OrErrno<Ring> map(const Handle& event, std::size_t data_pages) {
    OrErrno<Mapping> pages = event.map(data_pages);
    if (!pages) return tl::unexpected(pages.error());
    return Ring(std::move(*pages), data_pages * static_cast<std::size_t>(getpagesize()));
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Whole records, in two pieces if they go round the end. They stay until they are released.
  [[nodiscard]] std::array<std::string_view, 2> unread() const {
    const std::uint64_t head = std::atomic_ref(control().data_head).load(std::memory_order_acquire);
    const char* data = reinterpret_cast<const char*>(pages_.bytes().last(size_).data());
    const std::size_t start = tail_ & (size_ - 1);
    const std::size_t first = std::min<std::uint64_t>(head - tail_, size_ - start);
    return {std::string_view(data + start, first), std::string_view(data, head - tail_ - first)};
  }

  /// Calls `take` with a copy of each unread record, and releases them.
  template <class Take>
  void take_each(Take take) {
    const auto [first, second] = unread();
    const std::string bytes = std::string(first).append(second);
    release(bytes.size());
    perf_event_header header{};
    for (std::string_view rest = bytes; !rest.empty(); rest.remove_prefix(header.size)) {
      std::memcpy(&header, rest.data(), sizeof header);
      take(rest.substr(0, header.size));
    }
  }

  /// Gives the oldest bytes back to the kernel.
  void release(std::size_t bytes) {
    tail_ += bytes;
    std::atomic_ref(control().data_tail).store(tail_, std::memory_order_release);
  }

 private:
  [[nodiscard]] perf_event_mmap_page& control() const {
    return *reinterpret_cast<perf_event_mmap_page*>(pages_.bytes().data());
  }

  Mapping pages_;
  std::size_t size_;
  std::uint64_t tail_ = 0;
};

}  // namespace pmukit::kernel
