// The source files of recorded code, each read once.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "profile/symbols/binaries.hpp"

namespace pmukit::profile {

struct SourceFile {
  std::string path;          // Where it was sought.
  bool has_changed = false;  // Since the recording. It then has no lines, like one that can't be read.
  std::string text;
  std::vector<std::string_view> lines;
};

class Sources {
 public:
  /// Files are sought under `root`. Without one, those newer than `recorded_at` are left unread.
  Sources(std::string root, std::int64_t recorded_at) : root_(std::move(root)), recorded_at_(recorded_at) {}

  /// `name` is as the debug information has it, for the code at `address`.
  const SourceFile& file(const std::string& name, const Binary& binary, std::uint64_t address);

 private:
  std::string root_;
  std::int64_t recorded_at_;
  std::map<std::string, SourceFile> files_;
};

}  // namespace pmukit::profile
