// A counter stays with the cgroup that it was opened on. This tells when another takes that one's name.
#pragma once

#include <poll.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "events/machine/machine.hpp"

namespace pmukit::count {

class CgroupWatch {
 public:
  /// `names` are as in Target::cgroups.
  CgroupWatch(const Machine& machine, std::span<const std::string> names);

  /// Ready when a folder is made on the way to any of them.
  [[nodiscard]] pollfd watched() const { return {.fd = inotify_.get(), .events = POLLIN}; }
  /// The indexes of those that were made again since the last call, even if they have gone since.
  std::vector<int> take_remade();

  /// What to tell of one.
  [[nodiscard]] static Error remade(const std::string& name);

 private:
  struct Cgroup {
    std::string path;  // Empty for no cgroup.
    std::uint64_t inode = 0;
  };

  void watch_ancestors();

  std::vector<Cgroup> cgroups_;
  std::string mount_;
  Fd inotify_;
  std::map<int, std::string> folders_;  // By inotify's number.
};

}  // namespace pmukit::count
