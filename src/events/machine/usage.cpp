#include "events/machine/usage.hpp"

#include <dirent.h>

#include <climits>
#include <ctime>
#include <memory>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit::usage {
namespace {

std::uint64_t number_at(const std::vector<std::string_view>& words, std::size_t index) {
  return index < words.size() ? parse_unsigned(words[index], 10).value_or(0) : 0;
}

/// A cgroup has scores of files, so only what the listing calls a folder is looked at.
std::vector<std::string> folders_in(const std::string& path) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(path.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (entry->d_type == DT_DIR && name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

}  // namespace

std::map<int, CpuTimes> parse_cpu_times(std::string_view text) {
  std::map<int, CpuTimes> times;
  for (const std::string_view line : lines(text)) {
    if (!line.starts_with("cpu")) continue;
    // "cpuN USER NICE SYSTEM IDLE IOWAIT IRQ SOFTIRQ STEAL ..."
    const std::vector<std::string_view> words = split(line, ' ');
    const std::optional<std::uint64_t> cpu = parse_unsigned(words[0].substr(3), 10);
    if (!cpu || *cpu > INT_MAX) continue;
    times[static_cast<int>(*cpu)] = {
        .user = number_at(words, 1) + number_at(words, 2),
        .system = number_at(words, 3) + number_at(words, 6) + number_at(words, 7),
        .steal = number_at(words, 8),
        .idle = number_at(words, 4) + number_at(words, 5)};
  }
  return times;
}

std::map<int, CpuTimes> of_cpus(const Machine& machine) {
  const std::optional<std::string>& root = machine.root();
  return parse_cpu_times(root ? read_text_file(*root + "/proc/stat").value_or("") : "");
}

std::optional<Process> parse_process(std::string_view stat) {
  // "PID (NAME) STATE ...", where the name may hold anything.
  const std::size_t name_start = stat.find('(');
  const std::size_t name_end = stat.rfind(") ");
  if (name_end == std::string_view::npos || name_start >= name_end) return std::nullopt;
  const std::vector<std::string_view> words = split(stat.substr(name_end + 2), ' ');
  constexpr std::size_t kState = 3;  // Fields are numbered as in proc(5).
  constexpr std::size_t kStartStack = 28;
  if (words.size() <= kStartStack - kState) return std::nullopt;
  const auto field = [&](std::size_t number) { return number_at(words, number - kState); };
  return Process{.name = std::string(stat.substr(name_start + 1, name_end - name_start - 1)),
                 .parent = static_cast<int>(field(4)),
                 .threads = field(20),
                 .faults = field(10) + field(12),
                 .major_faults = field(12),
                 .user_ticks = field(14),
                 .system_ticks = field(15),
                 .resident_pages = field(24),
                 .start_time = field(22),
                 .start_stack = field(kStartStack),
                 .has_ended = (words[0] == "Z" || words[0] == "X") && field(20) <= 1};
}

std::optional<Process> of_process(int process) {
  return parse_process(read_text_file(format("/proc/{}/stat", process)).value_or(""));
}

std::optional<std::uint64_t> cpu_time_of(int process) {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0) return std::nullopt;
  return static_cast<std::uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_nsec);
}

std::optional<Cgroup> of_cgroup(const std::string& folder) {
  const std::optional<std::uint64_t> inode = tasks::folder_inode(folder);
  if (!inode) return std::nullopt;
  Cgroup cgroup{*inode};
  const std::string times = read_text_file(folder + "/cpu.stat").value_or("");
  for (const std::string_view line : lines(times)) {
    const auto [name, value] = cut(line, ' ');
    if (name == "usage_usec") cgroup.cpu_microseconds = parse_unsigned(value, 10);
    if (name == "system_usec") cgroup.system_microseconds = parse_unsigned(value, 10);
  }
  cgroup.memory_bytes = parse_unsigned(trim(read_text_file(folder + "/memory.current").value_or("")), 10);
  return cgroup;
}

std::map<std::string, Cgroup> of_cgroups(const std::string& mount) {
  std::map<std::string, Cgroup> cgroups;
  for (std::vector<std::string> unread = {""}; !unread.empty();) {
    const std::string path = std::move(unread.back());
    unread.pop_back();
    if (const std::optional<Cgroup> cgroup = of_cgroup(mount + path))
      cgroups[path.empty() ? "/" : path] = *cgroup;
    for (const std::string& name : folders_in(mount + path)) unread.push_back(format("{}/{}", path, name));
  }
  return cgroups;
}

}  // namespace pmukit::usage
