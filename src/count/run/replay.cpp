#include "count/run/replay.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/format.hpp"

namespace pmukit::count {
namespace {

constexpr std::size_t kReplayChunk = 65536;
constexpr std::string_view kInputName = "the command's input";

}  // namespace

InputReplay::InputReplay(int source) : source_(source), start_(lseek(source, 0, SEEK_CUR)) {
  struct stat status {};
  if (fstat(source, &status) != 0) return;
  untouched_ = S_ISFIFO(status.st_mode);
  is_stream_ = untouched_ || S_ISSOCK(status.st_mode);
}

Result<int> InputReplay::next_run() {
  if (!is_stream_) {
    if (start_ >= 0) lseek(source_, start_, SEEK_SET);
    return source_;
  }
  if (!kept_) kept_ = Fd(memfd_create("pmukit-input", MFD_CLOEXEC));
  std::array<int, 2> ends{};
  if (!kept_ || pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno(errno, "keep", kInputName);
  reader_ = Fd(ends[0]);
  writer_ = Fd(ends[1]);
  fcntl(writer_.get(), F_SETFL, O_NONBLOCK);
  // A pipe of one buffer is ready for more only when the run has read all that was lent.
  if (untouched_) fcntl(writer_.get(), F_SETPIPE_SZ, 1);
  fed_ = 0;
  lent_ = 0;
  if (ended_ && kept_size_ == 0) writer_ = {};
  return reader_.get();
}

std::optional<pollfd> InputReplay::watched() const {
  if (!writer_) return std::nullopt;
  if (fed_ < kept_size_ || lent_ != 0) return pollfd{.fd = writer_.get(), .events = POLLOUT};
  return pollfd{.fd = source_, .events = POLLIN};
}

void InputReplay::lend() {
  // One byte, since the run may stop anywhere in more.
  const ssize_t size = tee(source_, writer_.get(), 1, SPLICE_F_NONBLOCK);
  ended_ = size == 0 || (size < 0 && errno != EAGAIN);
  lent_ = size > 0 ? 1 : 0;
}

Result<void> InputReplay::keep(std::size_t most) {
  std::array<char, kReplayChunk> chunk;
  const ssize_t size = read(source_, chunk.data(), most);
  if (size < 0)
    return errno == EAGAIN || errno == EINTR ? Result<void>() : fail_errno(errno, "read", kInputName);
  ended_ = size == 0;
  kept_size_ += size;
  if (kept_size_ > kMostKept) {
    return fail(ErrorKind::limit,
                format("it is over the {} GiB that are kept for later runs", kMostKept >> 30),
                "give it as a file", std::string(kInputName));
  }
  return write_all(kept_.get(), {chunk.data(), static_cast<std::size_t>(size)}, kInputName);
}

Result<void> InputReplay::feed() {
  if (lent_ != 0) {
    PMUKIT_TRY(keep(std::exchange(lent_, 0)));
    fed_ = kept_size_;
    untouched_ = false;
    fcntl(writer_.get(), F_SETPIPE_SZ, kReplayChunk);
  } else if (untouched_) {
    lend();
  } else if (fed_ == kept_size_) {
    PMUKIT_TRY(keep(kReplayChunk));
  } else {
    splice(kept_.get(), &fed_, writer_.get(), nullptr, static_cast<std::size_t>(kept_size_ - fed_),
           SPLICE_F_NONBLOCK);
  }
  if (ended_ && fed_ == kept_size_) writer_ = {};
  return {};
}

}  // namespace pmukit::count
