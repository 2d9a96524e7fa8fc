#include "base/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit {

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

Mapping::~Mapping() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

Result<Mapping> Mapping::of_file(const std::string& path) {
  const Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0) return fail_errno(errno, "read", path);
  if (!S_ISREG(status.st_mode))
    return fail(ErrorKind::bad_input, "not a regular file", "check the path", path);
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return Mapping();
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd.get(), 0);
  if (address == MAP_FAILED) return fail_errno(errno, "map", path);
  return Mapping(address, size);
}

Result<std::string> read_text(int fd, std::string_view name, std::size_t limit) {
  std::string text;
  std::array<char, 32768> chunk;
  while (true) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd, chunk.data(), chunk.size()));
    if (got < 0) return fail_errno(errno, "read", name);
    if (got == 0) break;
    text.append(chunk.data(), static_cast<std::size_t>(got));
    if (text.size() > limit) {
      return fail(ErrorKind::limit, format("larger than the limit of {} bytes", limit),
                  "check that it is the right file", std::string(name));
    }
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return fail(ErrorKind::bad_input, "the text is UTF-16", "save it as UTF-8", std::string(name));
  }
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

Result<std::string> read_text_file(const std::string& path, std::size_t limit) {
  const Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) return fail_errno(errno, "read", path);
  return read_text(fd.get(), path, limit);
}

Result<void> write_all(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written < 0) return fail_errno(errno, "write", name);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return {};
}

Result<std::vector<std::string>> list_folder(const std::string& path, const Fd& at) {
  Fd fd(openat(at ? at.get() : AT_FDCWD, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(fd ? fdopendir(fd.get()) : nullptr, closedir);
  if (!folder) return fail_errno(errno, "list", path);
  static_cast<void>(fd.release());
  std::vector<std::string> names;
  while (const dirent* entry = readdir(folder.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::sort(names.begin(), names.end(), natural_less);
  return names;
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_folder(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace pmukit
