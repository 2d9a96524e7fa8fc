#include "events/machine/watch.hpp"

#include <glob.h>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/sysfs.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit {

std::string hotplug_stamp(const Machine& machine) {
  std::string stamp;
  if (!machine.root()) return stamp;
  // The kernel removes a CPU's topology folder when it goes offline, and makes a new one when it returns.
  for (const int cpu : sysfs::read_online(*machine.root()).value_or(CpuList())) {
    const std::string folder = format("{}{}/cpu{}/topology", *machine.root(), sysfs::kCpuFolder, cpu);
    append(stamp, "{}:{} ", cpu, tasks::folder_inode(folder).value_or(0));
  }
  return stamp;
}

std::map<std::string, std::uint64_t> find_cgroups(const std::string& mount,
                                                  std::span<const std::string> globs) {
  std::map<std::string, std::uint64_t> cgroups;
  for (std::string_view pattern : globs) {
    if (pattern.starts_with(mount + "/")) pattern.remove_prefix(mount.size());
    glob_t found{};
    glob(format("{}/{}", mount, join(split(pattern, '/'), "/")).c_str(),
         GLOB_ONLYDIR | GLOB_NOSORT | GLOB_BRACE, nullptr, &found);
    for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
      if (const auto inode = tasks::folder_inode(path)) cgroups.emplace(path + mount.size(), *inode);
    }
    globfree(&found);
  }
  return cgroups;
}

}  // namespace pmukit
