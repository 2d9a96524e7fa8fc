#include "events/machine/watch.hpp"

#include <glob.h>
#include <sys/stat.h>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/sysfs.hpp"

namespace pmukit {
namespace {

/// 0 if there is no such folder.
std::uint64_t inode_of_folder(const char* path) {
  struct stat status {};
  return stat(path, &status) == 0 && S_ISDIR(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

std::string hotplug_stamp(const Machine& machine) {
  std::string stamp;
  if (!machine.root()) return stamp;
  // The kernel removes a CPU's topology folder when it goes offline, and makes a new one when it returns.
  for (const int cpu : sysfs::read_online(*machine.root()).value_or(CpuList())) {
    const std::string folder = format("{}{}/cpu{}/topology", *machine.root(), sysfs::kCpuFolder, cpu);
    append(stamp, "{}:{} ", cpu, inode_of_folder(folder.c_str()));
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
      if (const std::uint64_t inode = inode_of_folder(path)) cgroups.emplace(path + mount.size(), inode);
    }
    globfree(&found);
  }
  return cgroups;
}

}  // namespace pmukit
