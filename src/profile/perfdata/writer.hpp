// Writes perf.data so that whatever has reached the file can be read, however the writing ends.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "base/output_file.hpp"
#include "profile/perfdata/format.hpp"

namespace pmukit::perfdata {

using Features = std::map<Feature, std::string>;

struct WriteOptions {
  /// Goes on with one zstd stream, and appends all that `input` becomes. None: records aren't compressed.
  /// The caller supplies it, so that this library needs no zstd.
  std::function<void(std::string_view input, std::string& output)> compress;
  std::uint32_t compression_level = 0;
  /// Waits until a pipe has room; false gives up. None: a write blocks for as long as it takes.
  std::function<bool(int fd)> wait_for_room;
};

class Writer {
 public:
  /// Writes the header. Nothing is in a file before `commit`. What can't seek gets the streamed form.
  static Result<Writer> create(OutputFile output, std::span<const EventType> events, Features features,
                               WriteOptions options = {});
  /// Claims `path` as a recording, and commits at once.
  static Result<Writer> create(const std::string& path, std::span<const EventType> events, Features features);

  Result<void> commit() { return output_.commit(); }

  /// Appends records. A record may be split between two calls.
  Result<void> append(std::string_view bytes);
  /// Promises that no later record is older than those before the previous call, which lets perf sort in
  /// pieces.
  Result<void> end_round();
  /// Writes the features and completes the header. A file that never gets here reads as cut short.
  Result<void> finish(std::string build_ids);

  [[nodiscard]] const std::string& name() const { return output_.name(); }
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  Writer(OutputFile output, Features features, WriteOptions options)
      : output_(std::move(output)), features_(std::move(features)), options_(std::move(options)) {}
  std::string file_start(std::span<const EventType> events);
  Result<std::string> stream_start(std::span<const EventType> events) const;
  void describe_compression();
  Result<void> write(std::string_view bytes);

  OutputFile output_;
  Features features_;
  WriteOptions options_;
  std::uint64_t size_ = 0;
  std::uint64_t uncompressed_size_ = 0;
  FileHeader header_;
};

}  // namespace pmukit::perfdata
