#include "events/machine/tasks.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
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

/// A thread's stat file is "id (name) state parent ...", where the name may hold anything. Empty if it is
/// gone.
std::string fields_after_name(int thread) {
  const std::string line = read_text_file(format("/proc/{0}/task/{0}/stat", thread)).value_or("");
  const std::size_t name_end = line.rfind(") ");
  return name_end == std::string::npos ? "" : line.substr(name_end + 2);
}

/// One line of the caller's status, after its name. Empty if there is none.
std::string own_status(std::string_view name) {
  const std::string status = read_text_file("/proc/self/status").value_or("");
  for (const std::string_view line : lines(status)) {
    if (cut(line, ':').first == name) return std::string(trim(cut(line, ':').second));
  }
  return {};
}

Fd open_cgroup_folder(const std::string& path) {
  Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct statfs system {};
  if (!folder || fstatfs(folder.get(), &system) != 0) return {};
  if (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC) return folder;
  return {};
}

}  // namespace

Result<void> check_proc() {
  // NSpid has one id for each namespace, from that of /proc down to the caller's.
  if (!own_status("Pid").empty() && own_status("NSpid").find('\t') == std::string::npos) return {};
  return fail(ErrorKind::unsupported,
              "/proc is missing or belongs to another PID namespace, so its ids are not ours",
              "mount this namespace's own, as `unshare --mount-proc` does");
}

std::optional<int> newest_task() {
  const std::string line = read_text_file("/proc/sys/kernel/ns_last_pid").value_or("");
  const std::optional<std::uint64_t> id = parse_unsigned(trim(line), 10);
  return id ? std::optional(static_cast<int>(*id)) : std::nullopt;
}

Result<std::multimap<int, int>> processes_by_parent() {
  std::multimap<int, int> children;
  for (const int process : PMUKIT_TRY(all_processes())) {
    // The process's own file would add up all its threads.
    const std::string fields = fields_after_name(process);
    const std::vector<std::string_view> words = split(fields, ' ');
    if (words.size() < 2 || words[0] == "Z") continue;
    children.emplace(static_cast<int>(parse_unsigned(words[1], 10).value_or(0)), process);
  }
  return children;
}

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
      return fail(ErrorKind::usage, format("{} has no id after it", flag), "give ids such as 4711,4712");
    for (const std::string_view word : words) {
      const std::optional<std::uint64_t> id = parse_unsigned(word, 10);
      if (!id || *id == 0 || *id > INT_MAX) {
        return fail(ErrorKind::usage, format("{} has '{}', which is not a task's id", flag, word),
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
  const std::string fields = fields_after_name(thread);
  return fields.empty() || fields[0] == 'Z' || fields[0] == 'X';
}

std::size_t open_descriptors() {
  const auto entries = list_folder("/proc/self/fd");
  return entries ? entries->size() - 1 : 3;  // The listing holds one itself.
}

std::uint64_t own_peak_memory() {
  const std::string kibibytes = own_status("VmHWM");
  return parse_unsigned(cut(kibibytes, ' ').first, 10).value_or(UINT32_MAX) * 1024;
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

std::optional<std::uint64_t> folder_inode(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return std::nullopt;
  return status.st_ino;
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
