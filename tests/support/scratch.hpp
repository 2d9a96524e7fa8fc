#pragma once

#include <string>
#include <string_view>

namespace pmukit::test {

/// A temporary folder that goes with its owner. Any user may read it.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string path(std::string_view relative) const;

  /// Writes a file, making its folders, and returns its path.
  std::string write(std::string_view relative, std::string_view text) const;

 private:
  std::string path_;
};

}  // namespace pmukit::test
