#include "count/cgroup_tree.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/format.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit::count {

std::vector<CgroupChange> CgroupTree::take_changes() {
  if (!read_notices() || outdated_) {
    outdated_ = has_unwatched_ = false;
    scan({});
    settle();
  }
  return std::exchange(changes_, {});
}

const CgroupTree::Folder* CgroupTree::find(const std::string& path) const {
  const auto found = folders_.find(path);
  return found != folders_.end() ? &found->second : nullptr;
}

std::optional<CgroupId> CgroupTree::id_at(const std::string& path) const {
  const std::optional<std::uint64_t> inode = tasks::folder_inode(format("{}{}/", globs_.mount(), path));
  return inode ? std::optional(CgroupId{*inode}) : std::nullopt;
}

std::vector<std::string> CgroupTree::known_children(const std::string& path) const {
  const std::string start = path + "/";
  std::vector<std::string> children;
  for (auto at = folders_.lower_bound(start); at != folders_.end() && at->first.starts_with(start); ++at) {
    if (at->first.find('/', start.size()) == std::string::npos) children.push_back(at->first);
  }
  return children;
}

void CgroupTree::scan(const std::string& path) {
  const std::uint64_t levels = globs_.levels(path);
  if (levels == 0) return;
  const std::optional<CgroupId> id = id_at(path);
  if (const Folder* known = find(path); known != nullptr && known->id != id) remove(path);
  if (!id) return;
  const Folder folder{*id, levels};
  const Watch watched = watch(path, folder);
  if (watched == Watch::notice_follows) return;
  has_unwatched_ = has_unwatched_ || watched == Watch::impossible;
  if (find(path) == nullptr) add(path, folder, std::nullopt);
  if (levels >> 1 == 0) return;

  // A listing that failed is no sign that a cgroup has gone, so its own folder is asked.
  const std::vector<std::string> known = known_children(path);
  for (const std::string& child : known) scan(child);
  for (const std::string& child : globs_.candidates(path)) {
    if (!std::ranges::binary_search(known, child)) scan(child);
  }
}

void CgroupTree::add(const std::string& path, const Folder& folder,
                     std::optional<std::uint64_t> counted_since) {
  folders_[path] = folder;
  if ((folder.levels & 1) != 0)
    changes_.push_back({CgroupChange::Kind::made, path, folder.id, counted_since});
}

void CgroupTree::remove(const std::string& path) {
  for (const std::string& child : known_children(path)) remove(child);
  const auto removed = folders_.extract(path);
  if (!removed) return;
  const Folder& folder = removed.mapped();
  if ((folder.levels & 1) != 0) changes_.push_back({CgroupChange::Kind::removed, removed.key(), folder.id});
  forget(removed.key(), folder);
}

InotifyCgroupTree::InotifyCgroupTree(CgroupGlobs globs)
    : CgroupTree(std::move(globs)), inotify_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

CgroupTree::Watch InotifyCgroupTree::watch(const std::string& path, const Folder& folder) {
  if (folder.levels >> 1 == 0 || numbers_.contains(path)) return Watch::begun;
  const int number = inotify_add_watch(inotify_.get(), format("{}{}/", globs().mount(), path).c_str(),
                                       IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR);
  if (number < 0) return Watch::impossible;
  numbers_[path] = number;
  paths_[number] = path;
  return Watch::begun;
}

void InotifyCgroupTree::forget(const std::string& path, const Folder& /*folder*/) {
  const auto number = numbers_.extract(path);
  if (!number) return;
  inotify_rm_watch(inotify_.get(), number.mapped());
  paths_.erase(number.mapped());
}

/// The folder may have changed again since, any number of times.
void InotifyCgroupTree::take_notice(const std::string& path, bool made) {
  const std::optional<CgroupId> id = id_at(path);
  const Folder* known = find(path);
  const bool is_current = known != nullptr && known->id == id;
  if (!is_current) scan(path);
  if ((made ? !id : is_current) && globs().matches(path)) add_missed(path);
}

bool InotifyCgroupTree::read_notices() {
  const std::uint64_t overflows = overflows_;
  std::array<char, 4096> events;
  for (ssize_t size = 0; (size = read(inotify_.get(), events.data(), events.size())) > 0;) {
    inotify_event event{};
    for (const char* at = events.data(); at < events.data() + size; at += sizeof event + event.len) {
      std::memcpy(&event, at, sizeof event);
      if ((event.mask & IN_Q_OVERFLOW) != 0) ++overflows_;
      const auto parent = paths_.find(event.wd);
      if (parent == paths_.end() || event.len == 0 || (event.mask & IN_ISDIR) == 0) continue;
      take_notice(format("{}/{}", parent->second, at + sizeof event),
                  (event.mask & (IN_CREATE | IN_MOVED_TO)) != 0);
    }
  }
  return overflows_ == overflows;
}

}  // namespace pmukit::count
