#include "count/cgroup_watch.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit::count {

CgroupWatch::CgroupWatch(const Machine& machine, std::span<const std::string> names)
    : mount_(tasks::cgroup_mount(machine)), inotify_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  for (const std::string& name : names) {
    const std::string tail = "/" + join(split(name, '/'), "/");
    const std::string path = name.empty() ? "" : tasks::folder_inode(mount_ + tail) ? mount_ + tail : tail;
    cgroups_.push_back({path, tasks::folder_inode(path).value_or(0)});
  }
  watch_ancestors();
}

void CgroupWatch::watch_ancestors() {
  for (const Cgroup& cgroup : cgroups_) {
    for (std::size_t end = cgroup.path.find('/', mount_.size()); end != std::string::npos;
         end = cgroup.path.find('/', end + 1)) {
      const std::string folder = cgroup.path.substr(0, end);
      folders_[inotify_add_watch(inotify_.get(), folder.c_str(), IN_CREATE | IN_ONLYDIR)] = folder;
    }
  }
}

std::vector<int> CgroupWatch::take_remade() {
  std::set<std::string> made;
  std::array<char, 4096> events{};
  for (ssize_t size = 0; (size = read(inotify_.get(), events.data(), events.size())) > 0;) {
    inotify_event event{};
    for (const char* at = events.data(); at < events.data() + size; at += sizeof event + event.len) {
      std::memcpy(&event, at, sizeof event);
      if (event.len != 0) made.insert(format("{}/{}", folders_[event.wd], at + sizeof event));
    }
  }
  if (!made.empty()) watch_ancestors();

  std::vector<int> remade;
  for (Cgroup& cgroup : cgroups_) {
    const std::optional<std::uint64_t> inode = tasks::folder_inode(cgroup.path);
    if (inode ? inode == cgroup.inode : !made.contains(cgroup.path)) continue;
    cgroup.inode = inode.value_or(0);
    remade.push_back(static_cast<int>(&cgroup - cgroups_.data()));
  }
  return remade;
}

Error CgroupWatch::remade(const std::string& name) {
  return {ErrorKind::limit,
          format("the cgroup '{}' was removed and made again, and its first moments may be missing", name),
          "count its parent"};
}

}  // namespace pmukit::count
