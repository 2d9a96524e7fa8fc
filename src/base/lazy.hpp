#pragma once

#include <atomic>
#include <mutex>
#include <optional>

namespace pmukit {

/// A value that is made on first use, once, from any thread.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(Make&& make) const {
    if (!ready_.load(std::memory_order_acquire)) fill(make);
    return *value_;
  }

 private:
  template <class Make>
  [[gnu::noinline]] void fill(Make& make) const {
    const std::lock_guard lock(mutex_);
    if (!value_) value_.emplace(make());
    ready_.store(true, std::memory_order_release);
  }

  mutable std::atomic<bool> ready_ = false;
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace pmukit
