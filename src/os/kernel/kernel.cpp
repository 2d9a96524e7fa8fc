#include "os/kernel/kernel.hpp"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>

namespace pmukit::kernel {
namespace {

constexpr std::size_t kThirdConfigOffset = 128;
static_assert(sizeof(Attr) >= kThirdConfigOffset + sizeof(std::uint64_t));

template <class Number>
Number or_negated_errno(Number result) {
  return result < 0 ? -errno : result;
}

class LiveKernel final : public Kernel {
 public:
  int open(const Attr& attr, const Target& target, int leader) override {
    Attr copy = attr;  // The kernel writes its own size here when it refuses ours.
    const bool in_cgroup = target.cgroup >= 0;
    const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
    return static_cast<int>(or_negated_errno(syscall(
        SYS_perf_event_open, &copy, in_cgroup ? target.cgroup : target.thread, target.cpu, leader, flags)));
  }

  long read(int fd, std::span<std::uint64_t> words) override {
    return or_negated_errno(::read(fd, words.data(), words.size_bytes()));
  }

  int ioctl(int fd, unsigned long request, unsigned long argument) override {
    return or_negated_errno(::ioctl(fd, request, argument));
  }

  OrErrno<Mapping> map(int fd, std::size_t bytes, bool writable) override {
    void* address = mmap(nullptr, bytes, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd, 0);
    if (address == MAP_FAILED) return tl::unexpected(errno);
    return Mapping(address, bytes);
  }

  void close(int fd) override { ::close(fd); }
};

}  // namespace

std::uint64_t Attr::third_config() const {
  std::uint64_t value = 0;
  std::memcpy(&value, reinterpret_cast<const std::byte*>(this) + kThirdConfigOffset, sizeof value);
  return value;
}

void Attr::set_third_config(std::uint64_t value) {
  std::memcpy(reinterpret_cast<std::byte*>(this) + kThirdConfigOffset, &value, sizeof value);
  if (value != 0) size = kThirdConfigOffset + sizeof value;
}

Attr dummy_attr() {
  Attr attr;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_DUMMY;
  attr.exclude_kernel = attr.exclude_hv = 1;
  return attr;
}

std::uint64_t Kernel::now() {
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(time.count());
}

Kernel& live() {
  static constinit LiveKernel kernel;
  return kernel;
}

OrErrno<Handle> Handle::open(Kernel& kernel, const Attr& attr, const Target& target, const Handle* leader) {
  const int fd = kernel.open(attr, target, leader != nullptr ? leader->fd_ : -1);
  if (fd < 0) return tl::unexpected(-fd);
  return Handle(kernel, fd);
}

OrErrno<Mapping> Handle::map(std::size_t data_pages) const {
  return kernel_->map(fd_, (data_pages + 1) * static_cast<std::size_t>(getpagesize()), data_pages > 0);
}

}  // namespace pmukit::kernel
