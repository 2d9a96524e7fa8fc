// Owners of descriptors and mappings, and whole-file reads and writes.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace pmukit {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  [[nodiscard]] int get() const { return fd_; }
  [[nodiscard]] int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

class Mapping {
 public:
  Mapping() = default;
  /// Takes over a region that mmap returned.
  Mapping(void* address, std::size_t size) : bytes_(static_cast<std::byte*>(address), size) {}
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  /// Maps a whole regular file for reading.
  static Result<Mapping> of_file(const std::string& path);

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  std::span<std::byte> bytes_;
};

/// The largest text file that is read; vendors' largest tables are about 10 MB.
inline constexpr std::size_t kLargestTextFile = std::size_t{256} << 20;

/// Everything up to the end of `fd`, without a UTF-8 byte order mark. `name` is for messages.
Result<std::string> read_text(int fd, std::string_view name, std::size_t limit = kLargestTextFile);
Result<std::string> read_text_file(const std::string& path, std::size_t limit = kLargestTextFile);

Result<void> write_all(int fd, std::string_view bytes, std::string_view name);

/// Writes `path` whole or not at all: a failure leaves any old file as it was.
Result<void> replace_file(const std::string& path, std::string_view bytes);

/// The names in a folder, in natural order. A relative `path` starts at the folder `at`, if one is given.
Result<std::vector<std::string>> list_folder(const std::string& path, const Fd& at = {});

[[nodiscard]] bool exists(const std::string& path);
[[nodiscard]] bool is_folder(const std::string& path);

}  // namespace pmukit
