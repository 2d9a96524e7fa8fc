#include "profile/record/cache.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/images.hpp"
#include "profile/perfdata/build_id.hpp"
#include "profile/perfdata/kept.hpp"

namespace pmukit::record {
namespace {

constexpr std::uint64_t kDefaultCacheMegabytes = 1024;
constexpr const char* kCacheLimitVariable = "PMUKIT_BUILDID_MB";
constexpr std::string_view kKeptNames[] = {"elf", "debug", "kallsyms", "vdso"};

bool is_unchanged(const struct stat& before, const struct stat& after) {
  return before.st_size == after.st_size && before.st_mtim.tv_sec == after.st_mtim.tv_sec &&
         before.st_mtim.tv_nsec == after.st_mtim.tv_nsec;
}

/// Writes `text`, and the file `from` if there is one. False if that was overwritten meanwhile.
Result<bool> copy_whole(const Fd& from, std::string_view text, const Fd& to, const std::string& name) {
  PMUKIT_TRY(write_all(to.get(), text, name));
  struct stat before {};
  struct stat after {};
  fstat(from.get(), &before);
  for (off_t offset = 0; offset < before.st_size;) {
    const ssize_t sent =
        sendfile(to.get(), from.get(), &offset, static_cast<std::size_t>(before.st_size - offset));
    if (sent < 0) return fail_errno(errno, "keep a copy of a binary", name);
    if (sent == 0) break;
  }
  fstat(from.get(), &after);
  return is_unchanged(before, after);
}

}  // namespace

void CacheUpdate::add_file(const std::string& path, Fd file) {
  struct stat ours {};
  struct stat kept {};
  if (fstat(file.get(), &ours) != 0) return;
  const auto size = static_cast<std::uint64_t>(ours.st_size);
  // Of two files with one build id, the smaller has been stripped.
  const bool is_kept = stat(path.c_str(), &kept) == 0 && kept.st_size >= ours.st_size;
  if (is_kept || bytes() + size > limit_ || std::ranges::count(additions_, path, &Addition::path) != 0)
    return;
  additions_.push_back({path, std::move(file), size});
}

void CacheUpdate::add_kernel(bool with_symbols) {
  const std::string id = perfdata::build_id_in_notes(images::kernel_notes());
  if (id.empty()) return;
  const std::string folder = perfdata::folder_in_store(store_, id);
  utimensat(AT_FDCWD, folder.c_str(), nullptr, 0);
  if (!exists(folder + "/vdso"))
    additions_.push_back({.path = folder + "/vdso", .text = std::string(images::vdso())});
  if (!with_symbols || exists(folder + "/kallsyms") || images::kernel_start().address == 0) return;
  if (Result<std::string> text = images::kernel_symbols())
    additions_.push_back({.path = folder + "/kallsyms", .text = std::move(*text)});
}

Result<CacheUpdate> CacheUpdate::plan(const Processes& processes, bool with_kernel_symbols) {
  CacheUpdate update;
  const char* limit = std::getenv(kCacheLimitVariable);
  const auto megabytes = limit != nullptr ? parse_unsigned(trim(limit), 10) : kDefaultCacheMegabytes;
  if (!megabytes || *megabytes >> 40 != 0) {
    return fail(ErrorKind::usage, "it is not a number of megabytes, so no binary is kept",
                "give one, such as 4096", kCacheLimitVariable);
  }
  update.limit_ = *megabytes << 20;
  update.store_ = perfdata::build_id_cache();
  if (update.limit_ == 0 || update.store_.empty() || !perfdata::make_own_folder(update.store_)) return update;
  if (access(update.store_.c_str(), W_OK) != 0) return update;

  for (const auto& [key, binary] : processes.binaries()) {
    if (!binary.is_sampled || binary.build_id.empty()) continue;
    const std::string folder = perfdata::folder_in_store(update.store_, binary.build_id);
    utimensat(AT_FDCWD, folder.c_str(), nullptr, 0);
    // The file may have been overwritten since it was opened.
    const std::string path = binary.file ? format("/proc/self/fd/{}", binary.file.get()) : binary.path;
    update.add_file(folder + "/elf", open_if_same(binary, path));
    update.add_file(folder + "/debug", open_if_same(binary, binary.path + ".debug"));
  }
  update.add_kernel(with_kernel_symbols);
  return update;
}

std::uint64_t CacheUpdate::bytes() const {
  std::uint64_t total = 0;
  for (const Addition& addition : additions_) total += addition.size;
  return total;
}

std::vector<int> CacheUpdate::descriptors() const {
  std::vector<int> all;
  for (const Addition& addition : additions_) all.push_back(addition.file.get());
  return all;
}

Result<void> CacheUpdate::apply() const {
  if (additions_.empty()) return {};
  for (const Addition& addition : additions_) {
    mkdir(addition.path.substr(0, addition.path.rfind('/')).c_str(), 0700);
    std::string partial = addition.path + ".XXXXXX";
    const Fd copy(mkostemp(partial.data(), O_CLOEXEC));
    if (!copy) return fail_errno(errno, "keep a copy of a binary", addition.path);
    const Result<bool> copied = copy_whole(addition.file, addition.text, copy, addition.path);
    if (!copied.value_or(false) || std::rename(partial.c_str(), addition.path.c_str()) != 0)
      unlink(partial.c_str());
    if (!copied) return fail(copied.error());
  }
  evict();
  return {};
}

void CacheUpdate::evict() const {
  struct Entry {
    std::pair<std::int64_t, std::int64_t> used;
    std::string folder;
    std::vector<std::string> files;
    std::uint64_t size = 0;
  };
  std::vector<Entry> entries;
  std::uint64_t total = 0;
  for (const std::string& id : list_folder(store_).value_or(std::vector<std::string>())) {
    struct stat status {};
    const std::string folder = format("{}/{}", store_, id);
    if (!std::ranges::all_of(id, is_hex_digit) || lstat(folder.c_str(), &status) != 0) continue;
    if (!S_ISDIR(status.st_mode)) continue;
    Entry& entry = entries.emplace_back(Entry{{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, folder});
    for (const std::string& name : list_folder(folder).value_or(std::vector<std::string>())) {
      std::string path = format("{}/{}", folder, name);
      if (std::ranges::count(kKeptNames, cut(name, '.').first) == 0 || lstat(path.c_str(), &status) != 0)
        continue;
      entry.files.push_back(std::move(path));
      entry.size += static_cast<std::uint64_t>(status.st_size);
    }
    total += entry.size;
  }
  std::ranges::sort(entries, {}, &Entry::used);
  for (auto entry = entries.begin(); entry != entries.end() && total > limit_; ++entry) {
    for (const std::string& path : entry->files) unlink(path.c_str());
    rmdir(entry->folder.c_str());
    total -= entry->size;
  }
}

}  // namespace pmukit::record
