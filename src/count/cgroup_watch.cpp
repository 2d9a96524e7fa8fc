#include "count/cgroup_watch.hpp"

#include <set>

#include "base/format.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit::count {

CgroupWatch::CgroupWatch(const Machine& machine, std::span<const std::string> names) {
  // Whole paths, since a name may lead into another mount of the hierarchy.
  const std::string mount = tasks::cgroup_mount(machine);
  for (const std::string& name : names) {
    const std::optional<std::string> path = cgroup_path(mount, name);
    folders_.push_back(name.empty() ? "" : path ? mount + *path : cgroup_path({}, name).value_or(""));
  }
  tree_ = std::make_unique<InotifyCgroupTree>(CgroupGlobs::of_paths({}, folders_));
  tree_->take_changes();
}

std::vector<int> CgroupWatch::take_remade() {
  tree_->retry();
  std::set<std::string> made;
  for (CgroupChange& change : tree_->take_changes()) {
    if (change.kind != CgroupChange::Kind::removed) made.insert(std::move(change.path));
  }
  std::vector<int> remade;
  for (std::size_t i = 0; i < folders_.size() && !made.empty(); ++i) {
    if (made.contains(folders_[i])) remade.push_back(static_cast<int>(i));
  }
  return remade;
}

Error CgroupWatch::remade(const std::string& name) {
  return {ErrorKind::limit,
          format("the cgroup '{}' was removed and made again, and its first moments may be missing", name),
          "count its parent"};
}

}  // namespace pmukit::count
