// The records of a file, one after another, through a buffer of fixed size.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "profile/perfdata/records.hpp"

namespace pmukit::perfdata {

/// Goes on with one zstd stream: consumes some of `input`, and returns how much of `output` it filled, or
/// nothing for bad data. The caller supplies it, so that a program which only records needs no zstd.
using Inflate = std::function<std::optional<std::size_t>(std::string_view& input, std::span<char> output)>;

/// "corrupt at offset N: WHAT".
[[nodiscard]] Failure corrupt(std::string_view file, std::uint64_t offset, std::string_view what);

class RecordStream {
 public:
  /// Reads `part` of the file `fd`, which must stay open.
  RecordStream(int fd, std::string name, Section part, Inflate inflate);
  /// Reads whole records from memory, which must outlive it.
  RecordStream(std::string_view records, std::string name);

  /// False at the end or after an error. The record is good until the next call.
  bool next(Record& record) {
    const bool plain = inflated_.bytes.empty() && take_record(file_.unread, record);
    return (plain && record.type < kAttrRecord) || next_slowly(record, plain);
  }

  /// The error that ended the stream, if one did.
  Result<void> status() const;
  /// Whether the stream ended inside a record.
  [[nodiscard]] bool ended_early() const { return ended_early_; }
  /// Where the formats of tracepoints were, if the stream has passed them.
  [[nodiscard]] Section tracing_data() const { return tracing_data_; }
  /// How much of a hardware trace it has passed.
  [[nodiscard]] std::uint64_t trace_bytes() const { return trace_bytes_; }
  /// How many records of compressed data it has opened.
  [[nodiscard]] std::uint64_t compressed_records() const { return compressed_records_; }
  /// Where the next record starts.
  [[nodiscard]] std::uint64_t unread_offset() const { return position_ - file_.unread.size(); }
  /// The error for a fault in the last record. A compressed record has the offset of the one that holds it.
  [[nodiscard]] Failure refuse(const Record& record, std::string_view what) const;

 private:
  struct Buffer {
    std::vector<char> bytes;
    std::string_view unread;

    /// Moves what is unread to the front, and returns the room after it.
    std::span<char> make_room();
    void grow(std::size_t count) { unread = {bytes.data(), unread.size() + count}; }
    [[nodiscard]] bool starts_with_bad_size() const;
  };

  bool next_slowly(Record& record, bool taken);
  bool take_from_file(Record& record);
  bool take_inflated(Record& record);
  bool start_inflating(const Record& record);
  void skip(std::uint64_t count);
  bool stop(Failure failure);

  int fd_;
  std::string name_;
  std::uint64_t position_;  // Of the first byte that is not yet in the buffer.
  std::uint64_t end_;
  Inflate inflate_;
  Buffer file_;
  Buffer inflated_;
  std::string_view compressed_;  // What is left of the current compressed record.
  std::optional<std::uint64_t> compressed_at_;
  bool ended_early_ = false;
  Section tracing_data_;
  std::uint64_t trace_bytes_ = 0;
  std::uint64_t compressed_records_ = 0;
  std::optional<Error> error_;
};

}  // namespace pmukit::perfdata
