// Cgroups of a test's own, inside the one that it runs in.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <string>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit::test {

class Cgroups {
 public:
  Cgroups() = default;
  Cgroups(const Cgroups&) = delete;
  Cgroups& operator=(const Cgroups&) = delete;
  ~Cgroups() {
    for (const std::string& name : list_folder(folder("")).value_or(std::vector<std::string>()))
      rmdir(folder(name).c_str());
    rmdir(folder("").c_str());
  }

  /// Makes a cgroup; with no name, the parent of the others. False if it may not.
  bool make(const std::string& job = {}) const { return mkdir(folder(job).c_str(), 0755) == 0; }
  [[nodiscard]] std::string folder(const std::string& job) const {
    return format("{}/{}/{}", mount_, parent, job);
  }

  /// Under the hierarchy's root.
  const std::string parent = format("{}/pmukit-test-{}", own_cgroup(), getpid()).substr(1);

 private:
  /// "/a/b", or nothing for the root.
  static std::string own_cgroup() {
    const std::string text = "\n" + read_text_file("/proc/self/cgroup").value();
    const std::size_t line = std::min(text.find("perf_event:"), text.find("\n0::"));
    if (line == std::string::npos) return "";
    const std::string path(cut(std::string_view(text).substr(text.find('/', line)), '\n').first);
    return path == "/" ? "" : path;
  }

  const std::string mount_ = tasks::cgroup_mount(Machine::live());
};

}  // namespace pmukit::test
