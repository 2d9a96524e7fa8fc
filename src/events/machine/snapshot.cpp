#include "events/machine/snapshot.hpp"

#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <map>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/sysfs.hpp"

namespace pmukit {
namespace {

/// Paths below the root, and their text.
using SavedFiles = std::map<std::string, std::string>;

class Gatherer {
 public:
  explicit Gatherer(std::string root) : root_(std::move(root)) {}

  void copy(const std::string& path) {
    if (const auto value = sysfs::read_value(root_ + path)) files[path] = *value + '\n';
  }
  void copy(const std::string& folder, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) copy(format("{}/{}", folder, name));
  }
  void copy_all(const std::string& folder) {
    for (const std::string& name : entries(folder)) copy(format("{}/{}", folder, name));
  }
  /// Keeps the "key: value" lines with these keys.
  void copy_lines(const std::string& path, std::initializer_list<std::string_view> keys) {
    const std::string text = read_text_file(root_ + path).value_or("");
    for (const std::string_view line : lines(text)) {
      if (std::find(keys.begin(), keys.end(), cut(line, ':').first) != keys.end())
        append(files[path], "{}\n", line);
    }
  }
  [[nodiscard]] std::vector<std::string> entries(const std::string& folder) const {
    return list_folder(root_ + folder).value_or(std::vector<std::string>{});
  }

  SavedFiles files;

 private:
  std::string root_;
};

Result<SavedFiles> gather(const Machine& machine, const std::string& root) {
  Gatherer from(root);
  from.files["/proc/cpuinfo"] = sysfs::identifying_lines(read_text_file(root + "/proc/cpuinfo").value_or(""));
  from.copy_lines("/proc/sysinfo", {"Manufacturer", "Type", "Model"});
  from.copy_lines("/proc/service_levels", {"CPU-MF"});
  from.copy("/proc/sys/kernel", {"perf_event_paranoid", "nmi_watchdog", "perf_user_access",
                                 "perf_event_max_sample_rate", "perf_event_mlock_kb", "kptr_restrict"});

  const std::string cpus(sysfs::kCpuFolder);
  from.copy(cpus, {"online", "offline", "present", "possible", "smt/active"});
  for (const int cpu : PMUKIT_TRY(Result<CpuList>(machine.online()))) {
    from.copy(format("{}/cpu{}", cpus, cpu),
              {"topology/physical_package_id", "topology/die_id", "topology/core_id", "topology/cluster_id",
               "topology/thread_siblings_list", "regs/identification/midr_el1"});
    for (int index = 0; index <= sysfs::kLastCacheIndex; ++index)
      from.copy(format("{}/cpu{}/cache/index{}/shared_cpu_list", cpus, cpu, index));
  }
  for (const std::string& node : from.entries(std::string(sysfs::kNodeFolder)))
    from.copy(format("{}/{}/cpulist", sysfs::kNodeFolder, node));
  for (const std::string& name : machine.pmu_names()) {
    const std::string pmu = format("{}/{}", sysfs::kPmuFolder, name);
    from.copy(pmu, {"type", "cpumask", "cpus", "identifier", "rdpmc", "perf_event_mux_interval_ms"});
    for (const char* part : {"/format", "/events", "/caps"}) from.copy_all(pmu + part);
  }
  return std::move(from.files);
}

Result<void> write_files(const SavedFiles& files, const std::string& folder) {
  for (const auto& [relative, text] : files) {
    const std::string path = folder + relative;
    for (std::size_t end = folder.size(); (end = path.find('/', end + 1)) != std::string::npos;) {
      const std::string parent = path.substr(0, end);
      if (mkdir(parent.c_str(), 0777) != 0 && errno != EEXIST) return fail_errno(errno, "create", parent);
    }
    const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file) return fail_errno(errno, "create", path);
    PMUKIT_TRY(write_all(file.get(), text, path));
  }
  return {};
}

}  // namespace

Result<void> save_snapshot(const Machine& machine, const std::string& folder) {
  const std::optional<std::string>& root = machine.root();
  if (!root) return fail(ErrorKind::usage, "a described CPU has no files to save");
  const std::string target = folder.substr(0, folder.find_last_not_of('/') + 1);
  const auto present = list_folder(folder);
  if (exists(folder) && (!present || !present->empty()))
    return fail(ErrorKind::usage, "it exists already, and is not an empty folder", "name a new folder",
                folder);
  const SavedFiles files = PMUKIT_TRY(gather(machine, *root));

  const std::string draft = format("{}.partial{}", target, getpid());
  if (mkdir(draft.c_str(), 0777) != 0) return fail_errno(errno, "create", folder);
  Result<void> saved = write_files(files, draft);
  if (saved && rename(draft.c_str(), target.c_str()) != 0) saved = fail_errno(errno, "create", folder);
  if (!saved) {
    constexpr int kOpenFolders = 16;
    nftw(
        draft.c_str(), [](const char* path, const struct stat*, int, FTW*) { return std::remove(path); },
        kOpenFolders, FTW_DEPTH | FTW_PHYS);
  }
  return saved;
}

}  // namespace pmukit
