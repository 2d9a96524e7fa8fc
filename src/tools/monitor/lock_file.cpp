#include "tools/monitor/lock_file.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "base/format.hpp"

namespace pmukit::monitor {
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

/// A lock belongs to the open file, so whoever opened one that was too free could keep locking it.
Result<void> remove_if_exposed(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return {};
  if (!S_ISREG(status.st_mode) || status.st_size != 0)
    return fail(ErrorKind::bad_input, "it is not an empty file", "give --lock a name of its own", path);
  const bool ours = status.st_uid == geteuid() || status.st_uid == 0;
  if ((ours && (status.st_mode & S_IRWXO) == 0) || unlink(path.c_str()) == 0) return {};
  return fail(ErrorKind::permission,
              "other users could pause the counting through it, and it can't be replaced",
              "remove it, or give --lock another name", path);
}

Result<void> share_with_group(const Fd& file, const std::string& path, const std::string& name) {
  const group* found = getgrnam(name.empty() ? LockFile::kDefaultGroup : name.c_str());
  const bool shared = found != nullptr && fchown(file.get(), static_cast<uid_t>(-1), found->gr_gid) == 0 &&
                      fchmod(file.get(), 0640) == 0;
  if (shared || name.empty()) return {};
  if (found == nullptr)
    return fail(ErrorKind::usage, format("there is no group '{}'", name), "see `getent group`");
  return fail_errno(errno, format("give it to the group '{}'", name), path);
}

}  // namespace

Result<LockFile> LockFile::open(const std::string& lock_path, const std::string& group) {
  LockFile lock;
  if (lock_path.empty()) return lock;
  PMUKIT_TRY(remove_if_exposed(lock_path));
  lock.file_ = Fd(::open(lock_path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600));
  if (!lock.file_ || !set_lock(lock.file_, F_RDLCK, kCountingByte))
    return fail_errno(errno, "use the lock file", lock_path);
  PMUKIT_TRY(share_with_group(lock.file_, lock_path, group));
  return lock;
}

bool LockFile::is_asked() const { return file_ && is_locked(file_, kAskingByte); }

void LockFile::tend(Collector& collector) {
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
  if (!file && errno == EACCES) {
    return fail(
        ErrorKind::permission, "only the collector's owner and its --lock-group may borrow its counters",
        format("use sudo, or join that group, which is '{}' by default", LockFile::kDefaultGroup), lock_path);
  }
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

}  // namespace pmukit::monitor
