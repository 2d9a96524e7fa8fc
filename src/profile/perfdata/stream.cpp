#include "profile/perfdata/stream.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/format.hpp"

namespace pmukit::perfdata {
namespace {

/// Several of the largest records, yet small enough to stay in the CPU's cache.
constexpr std::size_t kStreamBufferSize = std::size_t{256} << 10;
/// No type of record comes near this, so a larger one means that the bytes are not a record.
constexpr std::uint32_t kLargestRecordType = 255;
/// Android's simpleperf has records of its own here. Their `misc` is the upper half of their size.
constexpr std::uint32_t kFirstSimpleperfType = 32768;

}  // namespace

Failure corrupt(std::string_view file, std::uint64_t offset, std::string_view what) {
  return fail(ErrorKind::bad_input, format("corrupt at offset {} ({:#x}): {}", offset, offset, what),
              "copy or record the file again", std::string(file));
}

std::span<char> RecordStream::Buffer::make_room() {
  bytes.resize(kStreamBufferSize);
  if (!unread.empty()) std::memmove(bytes.data(), unread.data(), unread.size());
  grow(0);
  return std::span(bytes).subspan(unread.size());
}

bool RecordStream::Buffer::starts_with_bad_size() const {
  Cursor cursor(unread);
  return cursor.take<perf_event_header>().size < sizeof(perf_event_header) && cursor.ok();
}

RecordStream::RecordStream(int fd, std::string name, Section part, Inflate inflate)
    : fd_(fd),
      name_(std::move(name)),
      position_(part.offset),
      end_(part.offset + part.size),
      inflate_(std::move(inflate)) {}

RecordStream::RecordStream(std::string_view records, std::string name)
    : fd_(-1), name_(std::move(name)), position_(records.size()), end_(records.size()), file_{{}, records} {}

Result<void> RecordStream::status() const {
  if (error_) return fail(*error_);
  return {};
}

Failure RecordStream::refuse(const Record& record, std::string_view what) const {
  const std::uint64_t size = sizeof(perf_event_header) + record.body.size();
  return corrupt(name_, compressed_at_.value_or(unread_offset() - size), what);
}

bool RecordStream::stop(Failure failure) {
  error_ = std::move(failure.value());
  file_.unread = {};
  return false;
}

bool RecordStream::next_slowly(Record& record, bool taken) {
  for (; !error_; taken = false) {
    const bool inflated = !taken && take_inflated(record);
    if (!taken && !inflated && (error_ || !take_from_file(record))) return false;
    if (!inflated && record.type - kFirstSimpleperfType <= kLargestRecordType) {
      skip(std::uint64_t{record.misc} << 16);
      continue;
    }
    if (record.type > kLargestRecordType) return stop(refuse(record, "a record of an impossible type"));
    if (inflated) return true;
    if (record.type == kCompressedRecord || record.type == kPaddedCompressedRecord) {
      if (!start_inflating(record)) return false;
    } else if (record.type == kAuxTraceRecord) {
      trace_bytes_ += Cursor(record.body).u64();
      skip(Cursor(record.body).u64());
    } else if (record.type == kTracingDataRecord) {
      // perf's follows the record, and simpleperf's is inside it.
      Cursor cursor(record.body);
      const std::uint32_t size = cursor.u32();
      const bool inside = size <= cursor.rest().size();
      tracing_data_ = {unread_offset() - (inside ? cursor.rest().size() : 0), size};
      if (!inside) skip(size);
    } else {
      return true;
    }
  }
  return false;
}

bool RecordStream::take_from_file(Record& record) {
  while (!take_record(file_.unread, record)) {
    if (file_.starts_with_bad_size()) {
      return stop(corrupt(name_, unread_offset(), "a record that is smaller than its header"));
    }
    if (position_ == end_) {
      ended_early_ = ended_early_ || !file_.unread.empty() || !inflated_.unread.empty();
      return false;
    }
    const std::span<char> room = file_.make_room();
    const std::size_t wanted = std::min<std::uint64_t>(room.size(), end_ - position_);
    const ssize_t got = TEMP_FAILURE_RETRY(pread(fd_, room.data(), wanted, static_cast<off_t>(position_)));
    if (got < 0) return stop(fail_errno(errno, "read", name_));
    if (got == 0) end_ = position_;  // The file has shrunk.
    file_.grow(static_cast<std::size_t>(got));
    position_ += static_cast<std::uint64_t>(got);
  }
  return true;
}

bool RecordStream::take_inflated(Record& record) {
  while (compressed_at_ && !take_record(inflated_.unread, record)) {
    const std::size_t before = compressed_.size();
    const std::optional<std::size_t> made = inflate_(compressed_, inflated_.make_room());
    if (!made || inflated_.starts_with_bad_size()) return stop(refuse(record, "bad compressed data"));
    inflated_.grow(*made);
    // A record may go on in the next compressed one, so what is unread stays.
    if (*made == 0 && compressed_.size() == before) compressed_at_.reset();
  }
  return compressed_at_.has_value();
}

bool RecordStream::start_inflating(const Record& record) {
  if (!inflate_) return stop(fail(ErrorKind::unsupported, "the recording is compressed", {}, name_));
  Cursor cursor(record.body);
  compressed_ = record.type == kCompressedRecord ? record.body : cursor.bytes(cursor.u64());
  if (!cursor.ok()) return stop(refuse(record, "compressed data that is larger than its record"));
  compressed_at_ = unread_offset() - sizeof(perf_event_header) - record.body.size();
  inflated_.make_room();
  ++compressed_records_;
  return true;
}

void RecordStream::skip(std::uint64_t count) {
  const std::uint64_t from = unread_offset();
  ended_early_ = count > end_ - from;
  if (count <= file_.unread.size()) {
    file_.unread.remove_prefix(count);
  } else {
    position_ = from + std::min(count, end_ - from);
    file_.unread = {};
  }
}

}  // namespace pmukit::perfdata
