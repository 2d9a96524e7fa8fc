// Writes perf.data so that whatever has reached the file can be read, however the writing ends.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "profile/perfdata/format.hpp"

namespace pmukit::perfdata {

using Features = std::map<Feature, std::string>;

class Writer {
 public:
  /// Creates `path` with mode 0600, after renaming a file that is there to `path`.old. "-" is standard
  /// output. What can't seek, such as a pipe, gets the streamed form.
  static Result<Writer> create(const std::string& path, std::span<const EventType> events, Features features);

  /// Appends records. A record may be split between two calls.
  Result<void> append(std::string_view bytes);
  /// Promises that no later record is older than those before the previous call, which lets perf sort in
  /// pieces.
  Result<void> end_round();
  /// Writes the features and completes the header. A file that never gets here reads as cut short.
  Result<void> finish(std::string build_ids);
  /// Removes the file, and puts back the one that it displaced.
  void abandon();

  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  Writer() = default;
  Result<void> open(const std::string& path);
  std::string file_start(std::span<const EventType> events);
  Result<std::string> stream_start(std::span<const EventType> events) const;

  Fd fd_;
  std::string path_;
  bool is_stream_ = false;
  bool created_ = false;
  bool displaced_ = false;
  std::uint64_t size_ = 0;
  FileHeader header_;
  Features features_;
};

}  // namespace pmukit::perfdata
