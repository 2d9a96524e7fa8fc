// The one door to perf_event_open and its descriptors. Tests put a scripted kernel behind it.
#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <tl/expected.hpp>
#include <utility>

#include "base/file.hpp"

namespace pmukit::kernel {

/// A value or an errno. os/diagnose turns the errno into words; it never reaches a user as it is.
template <class T>
using OrErrno = tl::expected<T, int>;

/// perf_event_attr, with room for fields that are newer than the headers it is built with.
struct Attr : perf_event_attr {
  Attr() : perf_event_attr{} { size = PERF_ATTR_SIZE_VER5; }

  [[nodiscard]] std::uint64_t third_config() const;
  /// Linux 6.3's config3.
  void set_third_config(std::uint64_t value);

 private:
  [[maybe_unused]] std::uint64_t room_ = 0;
};

/// An event that counts nothing, and that any user may open on their own tasks: for records, or for its
/// times.
[[nodiscard]] Attr dummy_attr();

/// Whose events are counted. The default is the calling thread, on any CPU.
struct Target {
  int thread = 0;   // -1: every task on `cpu`.
  int cpu = -1;     // -1: wherever `thread` runs.
  int cgroup = -1;  // A descriptor of a cgroup's folder; needs `cpu`, and replaces `thread`.

  static constexpr Target on_cpu(int cpu) { return {.thread = -1, .cpu = cpu}; }
  [[nodiscard]] constexpr bool cpu_wide() const { return thread < 0 || cgroup >= 0; }
};

/// The system calls. Those that return a number give a negated errno on failure.
class Kernel {
 public:
  virtual int open(const Attr& attr, const Target& target, int leader) = 0;
  virtual long read(int fd, std::span<std::uint64_t> words) = 0;
  virtual int ioctl(int fd, unsigned long request, unsigned long argument) = 0;
  virtual OrErrno<Mapping> map(int fd, std::size_t bytes, bool writable) = 0;
  virtual void close(int fd) = 0;
  /// CLOCK_MONOTONIC, in nanoseconds.
  virtual std::uint64_t now();

 protected:
  ~Kernel() = default;
};

/// The running kernel. It has no state, so any thread may use it.
[[nodiscard]] Kernel& live();

/// An open event. Its descriptor is close-on-exec.
class Handle {
 public:
  Handle() = default;
  Handle(Handle&& other) noexcept : kernel_(other.kernel_), fd_(std::exchange(other.fd_, -1)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(kernel_, other.kernel_);
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Handle() {
    if (fd_ >= 0) kernel_->close(fd_);
  }

  /// Opens exactly `attr`, in `leader`'s group if one is given. See also open_degrading.
  static OrErrno<Handle> open(Kernel& kernel, const Attr& attr, const Target& target,
                              const Handle* leader = nullptr);

  [[nodiscard]] int fd() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

  /// Bytes read; 0 for a pinned group that lost its counters; or a negated errno.
  [[nodiscard]] long read(std::span<std::uint64_t> words) const { return kernel_->read(fd_, words); }
  /// A PERF_EVENT_IOC_* request: 0, or a negated errno.
  int ioctl(unsigned long request, unsigned long argument = 0) const {
    return kernel_->ioctl(fd_, request, argument);
  }
  // On a leader, these start and stop the whole group at one instant.
  int enable() const { return ioctl(PERF_EVENT_IOC_ENABLE); }
  int disable() const { return ioctl(PERF_EVENT_IOC_DISABLE); }

  /// Maps the user page and a ring of `data_pages`: a power of two, or 0 for the read-only page alone.
  [[nodiscard]] OrErrno<Mapping> map(std::size_t data_pages) const;

 private:
  Handle(Kernel& kernel, int fd) : kernel_(&kernel), fd_(fd) {}
  Kernel* kernel_ = nullptr;
  int fd_ = -1;
};

}  // namespace pmukit::kernel
