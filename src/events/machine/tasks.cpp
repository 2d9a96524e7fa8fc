#include "events/machine/tasks.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::tasks {
namespace {

Result<std::vector<int>> numbered_entries(const std::string& folder) {
  std::vector<int> numbers;
  for (const std::string& name : PMUKIT_TRY(list_folder(folder))) {
    if (const auto number = parse_unsigned(name, 10)) numbers.push_back(static_cast<int>(*number));
  }
  return numbers;
}

Fd open_cgroup_folder(const std::string& path) {
  Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct statfs system {};
  if (!folder || fstatfs(folder.get(), &system) != 0) return {};
  if (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC) return folder;
  return {};
}

}  // namespace

Result<std::vector<int>> all_processes() { return numbered_entries("/proc"); }

Result<std::vector<int>> threads_of(int process) {
  auto threads = numbered_entries(process == 0 ? "/proc/self/task" : format("/proc/{}/task", process));
  if (threads || threads.error().kind != ErrorKind::bad_input) return threads;
  return fail(ErrorKind::bad_input, format("there is no process {}", process), "check its id with `ps`");
}

Result<std::vector<int>> parse_ids(const std::vector<std::string>& lists, std::string_view flag) {
  std::vector<int> ids;
  for (const std::string& list : lists) {
    const std::vector<std::string_view> words = split(list, ',');
    if (words.empty())
      return fail(ErrorKind::usage, format("{} has no id", flag), "give ids such as 4711,4712");
    for (const std::string_view word : words) {
      const std::optional<std::uint64_t> id = parse_unsigned(word, 10);
      if (!id || *id == 0 || *id > INT_MAX) {
        return fail(ErrorKind::usage, format("{} has '{}', which is no id", flag, word),
                    "give ids such as 4711,4712");
      }
      ids.push_back(static_cast<int>(*id));
    }
  }
  return ids;
}

std::string name_of(int thread) {
  return std::string(trim(read_text_file(format("/proc/{}/comm", thread)).value_or("")));
}

bool has_exited(int thread) {
  // "id (name) state ...", where the name may hold anything.
  const std::string line = read_text_file(format("/proc/{0}/task/{0}/stat", thread)).value_or("");
  const std::size_t name_end = line.rfind(") ");
  return name_end == std::string::npos || line[name_end + 2] == 'Z' || line[name_end + 2] == 'X';
}

std::size_t open_descriptors() {
  const auto entries = list_folder("/proc/self/fd");
  return entries ? entries->size() - 1 : 3;  // The listing holds one itself.
}

bool in_user_namespace() {
  const std::string map = read_text_file("/proc/self/uid_map").value_or("4294967295");
  return map.find("4294967295") == std::string::npos;
}

std::string cgroup_mount(const Machine& machine) {
  const std::string root = machine.root().value_or("");
  std::string unified;
  const std::string mounts = root.empty() ? read_text_file("/proc/self/mounts").value_or("") : "";
  for (const std::string_view line : lines(mounts)) {
    const auto fields = split(line, ' ');
    if (fields.size() < 4) continue;
    const auto flags = split(fields[3], ',');
    if (fields[2] == "cgroup" && std::count(flags.begin(), flags.end(), "perf_event") != 0) {
      return std::string(fields[1]);
    }
    if (fields[2] == "cgroup2" && unified.empty()) unified = fields[1];
  }
  return unified.empty() ? root + "/sys/fs/cgroup" : unified;
}

Result<Fd> open_cgroup(const Machine& machine, std::string_view name) {
  const std::string mount = cgroup_mount(machine);
  Fd folder = open_cgroup_folder(format("{}/{}", mount, name));
  if (!folder && name.starts_with('/')) folder = open_cgroup_folder(std::string(name));
  if (folder) return folder;
  return fail(ErrorKind::bad_input, format("no cgroup '{}' can be opened under {}", name, mount),
              "/proc/PID/cgroup names a process's cgroup");
}

}  // namespace pmukit::tasks
