// A perf.data file or stream, opened for any number of passes over its records.
#pragma once

#include <cstdint>
#include <string>

#include "base/file.hpp"
#include "profile/perfdata/metadata.hpp"
#include "profile/perfdata/stream.hpp"

namespace pmukit::perfdata {

class Reader {
 public:
  /// "-" is standard input.
  static Result<Reader> open(const std::string& path);
  /// What can't be read twice, such as a pipe, is first copied to a nameless file in $TMPDIR.
  static Result<Reader> open(Fd fd, std::string name);
  /// For a recording that is being made, and has no file: its records come from its recorder.
  static Reader of_live(std::span<const EventType> events);
  /// Says that such a recording has gone on until now.
  void touch();

  [[nodiscard]] const std::string& name() const { return name_; }
  /// In nanoseconds since 1970.
  [[nodiscard]] std::int64_t written_at() const { return written_at_; }
  [[nodiscard]] std::uint32_t owner() const { return owner_; }

  /// Holds what the header says. A stream has all that in ToolRecords: give them to it on the first pass.
  [[nodiscard]] Metadata& metadata() { return metadata_; }
  [[nodiscard]] const Metadata& metadata() const { return metadata_; }

  [[nodiscard]] RecordStream records(Inflate inflate = {}) const;

  /// Whether the file lacks its end, given a stream of it that has been read to the last record. An error if
  /// the stream met one, or if the last record overruns a file that is whole.
  Result<bool> is_cut_short(const RecordStream& finished) const;
  /// Gives the metadata the formats of tracepoints, where they came among the records.
  Result<void> read_tracing_data(const RecordStream& finished);

 private:
  Reader(Fd fd, std::string name, std::uint64_t size)
      : fd_(std::move(fd)), name_(std::move(name)), size_(size) {}

  [[nodiscard]] bool holds(Section section) const {
    return section.offset <= size_ && section.size <= size_ - section.offset;
  }
  /// `stated_at` is where the file gives this section, and `what` names it; both are for the error.
  Result<std::string> read(Section section, std::uint64_t stated_at, std::string_view what) const;
  Result<void> read_header();
  Result<void> read_events(const FileHeader& header);
  Result<void> read_features(const FileHeader& header);

  Fd fd_;
  std::string name_;
  std::uint64_t size_;
  std::int64_t written_at_ = 0;
  std::uint32_t owner_ = 0;
  Section data_;
  bool is_stream_ = false;
  bool cut_short_ = false;
  Metadata metadata_;
};

}  // namespace pmukit::perfdata
