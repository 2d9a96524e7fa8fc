// A counter stays with the cgroup that it was opened on. This tells when another takes that one's name.
#pragma once

#include <poll.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "count/cgroup_tree.hpp"
#include "events/machine/machine.hpp"

namespace pmukit::count {

class CgroupWatch {
 public:
  /// `names` are as in Target::cgroups.
  CgroupWatch(const Machine& machine, std::span<const std::string> names);

  /// Ready when a folder is made or removed on the way to any of them.
  [[nodiscard]] pollfd watched() const { return {.fd = tree_->descriptor(), .events = POLLIN}; }
  /// The indexes of those that were made again since the last call, even if they have gone since.
  std::vector<int> take_remade();

  /// What to tell of one.
  [[nodiscard]] static Error remade(const std::string& name);

 private:
  std::vector<std::string> folders_;  // Empty for no cgroup.
  std::unique_ptr<CgroupTree> tree_;
};

}  // namespace pmukit::count
