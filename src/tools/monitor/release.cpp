#include "tools/monitor/release.hpp"

#include <fcntl.h>

#include <cerrno>
#include <thread>

namespace pmukit::collect {
namespace {

constexpr off_t kAskingByte = 0;
constexpr off_t kCountingByte = 1;

struct flock one_byte(short type, off_t byte) {
  struct flock range {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = byte;
  range.l_len = 1;
  return range;
}

bool set_lock(const Fd& file, short type, off_t byte) {
  struct flock range = one_byte(type, byte);
  return fcntl(file.get(), F_OFD_SETLK, &range) == 0;
}

bool is_locked(const Fd& file, off_t byte) {
  struct flock range = one_byte(F_WRLCK, byte);
  return fcntl(file.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

}  // namespace

Result<Keeper> Keeper::open(const std::string& lock_path) {
  Keeper keeper;
  if (lock_path.empty()) return keeper;
  keeper.file_ =
      Fd(::open(lock_path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0644));
  if (!keeper.file_ || !set_lock(keeper.file_, F_RDLCK, kCountingByte))
    return fail_errno(errno, "use the lock file", lock_path);
  return keeper;
}

bool Keeper::is_asked() const { return file_ && is_locked(file_, kAskingByte); }

void Keeper::tend(Collector& collector) {
  const Collector::Clock::time_point now = Collector::Clock::now();
  if (now < next_check_) return;
  next_check_ = now + kPeriod / 2;
  if (collector.released() || is_asked()) {
    // Claimed before the last look, so that a borrower who comes in between waits for the next round.
    set_lock(file_, F_RDLCK, kCountingByte);
    collector.set_released(is_asked());
    if (collector.released()) set_lock(file_, F_UNLCK, kCountingByte);
  }
  if (now < next_upkeep_) return;
  next_upkeep_ = now + std::chrono::seconds(1);
  collector.maintain();
}

Result<Fd> borrow_counters(const std::string& lock_path, std::chrono::milliseconds patience) {
  Fd file(open(lock_path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file || !set_lock(file, F_RDLCK, kAskingByte))
    return fail_errno(errno, "use the lock file", lock_path);
  const auto deadline = Collector::Clock::now() + patience;
  while (is_locked(file, kCountingByte)) {
    if (Collector::Clock::now() > deadline) {
      return fail(ErrorKind::system, "the collector didn't release its counters", "see whether it is stopped",
                  lock_path);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return file;
}

}  // namespace pmukit::collect
