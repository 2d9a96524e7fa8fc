#include "base/output_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>

#include "base/file_kind.hpp"
#include "base/format.hpp"
#include "base/rank.hpp"
#include "base/text.hpp"

namespace pmukit {
namespace {

constexpr int kMostSymlinks = 40;
constexpr int kLockAttempts = 8;
constexpr std::size_t kTellingBytes = 4096;
/// Larger writes are cached in huge pages, which then count whole in the memory of all who map a catalog.
constexpr std::size_t kWritePiece = 65536;

bool same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool is_named(const struct stat& file, const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && same_file(file, status);
}

bool is_open_as(const struct stat& file, int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && same_file(file, status);
}

bool is_unchanged(const struct stat& a, const struct stat& b) {
  return same_file(a, b) && a.st_size == b.st_size && a.st_mtim.tv_sec == b.st_mtim.tv_sec &&
         a.st_mtim.tv_nsec == b.st_mtim.tv_nsec;
}

/// With its last slash.
std::string folder_part(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

std::string leaf_part(const std::string& path) { return path.substr(path.rfind('/') + 1); }

/// Where a path leads: to one of our own descriptors, or to a name that is no symbolic link.
struct Destination {
  std::optional<int> descriptor;
  std::string path;
};

Destination follow_links(std::string path) {
  if (path == "-") return {.descriptor = STDOUT_FILENO};
  std::array<char, PATH_MAX> link;
  for (int hops = 0; hops < kMostSymlinks; ++hops) {
    const ssize_t size = readlink(path.c_str(), link.data(), link.size());
    if (size <= 0) break;
    const std::optional<std::uint64_t> number = parse_unsigned(leaf_part(path), 10);
    struct stat folder {};
    if (number && stat(folder_part(path).c_str(), &folder) == 0 && is_named(folder, "/proc/self/fd"))
      return {.descriptor = static_cast<int>(*number)};
    path = (link[0] == '/' ? "" : folder_part(path)).append(link.data(), static_cast<std::size_t>(size));
  }
  return {.path = path};
}

/// A copy that can't be mistaken for a standard descriptor that was closed.
Fd duplicate(int descriptor) { return Fd(fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)); }

Fd above_standard(Fd fd) { return !fd || fd.get() > STDERR_FILENO ? std::move(fd) : duplicate(fd.get()); }

bool may_replace(OutputKind output, FileKind old) {
  if (old == FileKind::empty) return true;
  switch (output) {
    case OutputKind::text:
      return old == FileKind::text;
    case OutputKind::report:
      return old == FileKind::text || old == FileKind::gzip;
    case OutputKind::recording:
      return old == FileKind::recording;
    case OutputKind::catalog:
      return old == FileKind::catalog;
    case OutputKind::table:
      break;
  }
  return false;
}

bool is_input(const struct stat& file, const OutputOptions& options) {
  const auto names_it = [&](const std::string& word) { return is_named(file, word); };
  auto words = options.command.begin();
  // A program without a slash comes from PATH, and is known by what it holds.
  if (!options.command.empty() && words->find('/') == std::string::npos) ++words;
  return is_open_as(file, STDIN_FILENO) || std::ranges::any_of(options.inputs, names_it) ||
         std::any_of(words, options.command.end(), names_it);
}

/// Copies in writes of at most `piece` bytes.
Result<void> copy_draft(const Fd& draft, const Fd& file, std::size_t piece, std::string_view name) {
  const auto size = static_cast<std::size_t>(lseek(draft.get(), 0, SEEK_END));
  if (size == 0) return {};
  void* address = mmap(nullptr, size, PROT_READ, MAP_SHARED | MAP_POPULATE, draft.get(), 0);
  if (address == MAP_FAILED) return fail_errno(errno, "write", name);
  const Mapping owner(address, size);
  const std::string_view bytes(static_cast<const char*>(address), size);
  for (std::size_t at = 0; at < size; at += std::min(piece, size - at))
    PMUKIT_TRY(write_all(file.get(), bytes.substr(at, piece), name));
  return {};
}

std::string temporary_leaf() { return format(".pmukit-{}.tmp", gettid()); }

}  // namespace

Result<OutputFile> OutputFile::claim(const std::string& path, OutputOptions options) {
  const std::string name = expand_output_name(path);
  OutputFile output;
  output.name_ = name == "-" ? "standard output" : name;
  output.options_ = std::move(options);
  if (name.empty()) return fail(ErrorKind::usage, "the output's name is empty", "name a file");

  // The kernel follows the links first, so that its rules for shared folders such as /tmp apply.
  struct stat status {};
  const bool present = name != "-" && stat(name.c_str(), &status) == 0;
  if (name != "-" && !present && errno != ENOENT) return fail_errno(errno, "write", name);
  Destination destination = follow_links(name);
  for (const int standard : {STDERR_FILENO, STDOUT_FILENO}) {
    if (!destination.descriptor && present && is_open_as(status, standard)) destination.descriptor = standard;
  }

  if (destination.descriptor) {
    output.fd_ = duplicate(*destination.descriptor);
    if (output.fd_ && (fcntl(output.fd(), F_GETFL) & O_ACCMODE) == O_RDONLY)
      return fail(ErrorKind::usage, "it is open only for reading", "name another output", output.name_);
  } else if (present && !S_ISREG(status.st_mode)) {
    output.fd_ = above_standard(Fd(open(name.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY)));
  } else {
    PMUKIT_TRY(output.claim_file(destination.path));
    output.fd_ = above_standard(Fd(memfd_create("pmukit-output", MFD_CLOEXEC)));
  }
  if (!output.fd_) return fail_errno(errno, "write", output.name_);
  return output;
}

Result<void> OutputFile::claim_file(const std::string& target) {
  leaf_ = leaf_part(target);
  folder_ = above_standard(Fd(open(folder_part(target).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
  if (!folder_)
    folder_ = above_standard(Fd(open(folder_part(target).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)));
  if (!folder_) return fail_errno(errno, "write", name_);
  PMUKIT_TRY(lock_name());

  claimed_ = status_of(leaf_);
  const bool is_recording = options_.kind == OutputKind::recording;
  if (claimed_) {
    PMUKIT_TRY(check_occupant(leaf_, *claimed_));
    if (faccessat(folder_.get(), leaf_.c_str(), W_OK, AT_EACCESS) != 0)
      return fail_errno(errno, "write", name_);
    if (const auto older = is_recording ? status_of(leaf_ + ".old") : std::nullopt)
      PMUKIT_TRY(check_occupant(leaf_ + ".old", *older));
  }
  if ((!claimed_ || is_recording) && faccessat(folder_.get(), ".", W_OK, AT_EACCESS) != 0)
    return fail_errno(errno, "write", name_);
  return {};
}

// The file may not exist yet, so the lock is on its folder, at two bytes that its name picks: one for those
// who replace it, one for those who append. A folder takes only read locks, so each writer sets its own and
// then looks for another's. Two that see each other step back for different times. A folder that we may
// not read takes no lock, and there `commit` finds the other writer.
Result<void> OutputFile::lock_name() const {
  const auto first = static_cast<off_t>(std::hash<std::string>()(leaf_) >> 3U) * 2;
  const bool appends = options_.mode == OutputMode::append;
  for (int attempt = 1; attempt <= kLockAttempts; ++attempt) {
    struct flock ours = {.l_type = F_RDLCK, .l_start = appends ? first + 1 : first, .l_len = 1};
    struct flock theirs = {.l_type = F_WRLCK, .l_start = first, .l_len = appends ? 1 : 2};
    const bool locked =
        fcntl(folder_.get(), F_OFD_SETLK, &ours) == 0 && fcntl(folder_.get(), F_OFD_GETLK, &theirs) == 0;
    if (!locked || theirs.l_type == F_UNLCK) return {};
    ours.l_type = F_UNLCK;
    fcntl(folder_.get(), F_OFD_SETLK, &ours);
    usleep(static_cast<useconds_t>(gettid() % 16 * attempt * 20));
  }
  return fail(ErrorKind::conflict, "another pmukit is writing this file", "give each its own name", name_);
}

std::optional<struct stat> OutputFile::status_of(const std::string& leaf) const {
  struct stat status {};
  if (fstatat(folder_.get(), leaf.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  return status;
}

Result<void> OutputFile::check_occupant(const std::string& leaf, const struct stat& status) const {
  const std::string subject = leaf == leaf_ ? "this" : format("{}, where this would be kept,", leaf);
  const auto refuse = [&](std::string_view what) {
    return fail(ErrorKind::usage, format("{} is {}, which the output would overwrite", subject, what),
                "name another file, or move that one first", name_);
  };
  if (!S_ISREG(status.st_mode)) return refuse("a link, a folder or a device");
  if (is_input(status, options_)) return refuse("an input of the command");

  const Fd file(openat(folder_.get(), leaf.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::array<char, kTellingBytes> start;
  const ssize_t size = file ? read(file.get(), start.data(), start.size()) : -1;
  if (size < 0) return fail_errno(errno, format("see what {} holds", leaf), name_);
  const FileKind kind = file_kind(leaf, {start.data(), static_cast<std::size_t>(size)});
  const bool is_kept = options_.kind == OutputKind::recording && leaf == leaf_ && kind == FileKind::text;
  if (is_kept || may_replace(options_.kind, kind)) return {};
  return refuse(describe(kind));
}

bool OutputFile::shares(int descriptor) const {
  struct stat status {};
  return fstat(fd(), &status) == 0 && is_open_as(status, descriptor) && !is_named(status, "/dev/null");
}

Result<void> OutputFile::commit(std::string_view bytes) {
  PMUKIT_TRY(write_all(fd(), bytes, name_));
  return commit();
}

Result<void> OutputFile::commit() {
  if (is_stream() || committed_) return {};
  const Fd file = PMUKIT_TRY(publish());
  if (dup3(file.get(), fd(), O_CLOEXEC) < 0) return fail_errno(errno, "write", name_);
  committed_ = true;
  return {};
}

Result<Fd> OutputFile::publish() const {
  if (options_.mode == OutputMode::append) return write_in_place();
  const std::optional<struct stat> old = status_of(leaf_);
  if (!old) return write_new(leaf_);
  if (!claimed_ || !is_unchanged(*claimed_, *old)) {
    const std::string aside = format("{}.{}", leaf_, getpid());
    PMUKIT_TRY(write_new(aside));
    return fail(ErrorKind::conflict, "another program wrote this file meanwhile, so it is left alone",
                format("pmukit's output is beside it, in {}", aside), name_);
  }
  if (options_.kind == OutputKind::recording) return rotate_recording();
  return options_.mode == OutputMode::whole ? replace_whole(*old) : write_in_place();
}

Result<Fd> OutputFile::write_new(const std::string& leaf) const {
  // A temporary file is private until it has the mode of the one that it replaces.
  const mode_t mode = options_.kind == OutputKind::recording || leaf == temporary_leaf() ? 0600 : 0666;
  Fd file(openat(folder_.get(), leaf.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) return fail_errno(errno, "write", name_);
  const Result<void> copied = copy_draft(fd_, file, kWritePiece, name_);
  if (copied) return file;
  unlinkat(folder_.get(), leaf.c_str(), 0);
  return fail(copied.error());
}

Result<Fd> OutputFile::write_in_place() const {
  const bool appends = options_.mode == OutputMode::append;
  const int flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC | (appends ? O_APPEND : 0);
  Fd file(openat(folder_.get(), leaf_.c_str(), flags, 0666));
  if (!file) return fail_errno(errno, "write", name_);
  // A full disk is found before any of the old text is gone.
  const off_t size = lseek(fd(), 0, SEEK_END);
  if (!appends && fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno == ENOSPC)
    return fail_errno(errno, "write", name_);
  // One write keeps the reports of commands that append at once from interleaving.
  PMUKIT_TRY(copy_draft(fd_, file, appends ? SIZE_MAX : kWritePiece, name_));
  if (!appends && ftruncate(file.get(), size) != 0) return fail_errno(errno, "write", name_);
  return file;
}

Result<Fd> OutputFile::rotate_recording() const {
  const int folder = folder_.get();
  const std::string temporary = temporary_leaf();
  Fd file = PMUKIT_TRY(write_new(temporary));
  // An empty file, as mktemp makes, is not worth the recording before it.
  const bool kept =
      claimed_->st_size == 0 || renameat(folder, leaf_.c_str(), folder, (leaf_ + ".old").c_str()) == 0;
  if (kept && renameat(folder, temporary.c_str(), folder, leaf_.c_str()) == 0) return file;
  const int code = errno;
  unlinkat(folder, temporary.c_str(), 0);
  return fail_errno(code, "keep the existing file as .old", name_);
}

// A rename is atomic, but makes another file. Where that one can't be all that the old one was (its links,
// access list, owner or mount), or the folder is closed to us, the old one is rewritten.
Result<Fd> OutputFile::replace_whole(const struct stat& old) const {
  const int folder = folder_.get();
  const bool has_access_list = getxattr(name_.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
  if (old.st_nlink > 1 || has_access_list || faccessat(folder, ".", W_OK, AT_EACCESS) != 0)
    return write_in_place();
  const std::string temporary = temporary_leaf();
  Fd file = PMUKIT_TRY(write_new(temporary));
  if (fchown(file.get(), old.st_uid, old.st_gid) == 0 && fchmod(file.get(), old.st_mode & ACCESSPERMS) == 0 &&
      fdatasync(file.get()) == 0 && renameat(folder, temporary.c_str(), folder, leaf_.c_str()) == 0) {
    return file;
  }
  unlinkat(folder, temporary.c_str(), 0);
  return write_in_place();
}

Result<void> replace_file(const std::string& path, std::string_view bytes) {
  const FileKind kind = file_kind(leaf_part(path), bytes.substr(0, kTellingBytes));
  OutputOptions options;
  if (kind == FileKind::catalog) options.kind = OutputKind::catalog;
  if (kind == FileKind::table) options.kind = OutputKind::table;
  return PMUKIT_TRY(OutputFile::claim(path, std::move(options))).commit(bytes);
}

}  // namespace pmukit
