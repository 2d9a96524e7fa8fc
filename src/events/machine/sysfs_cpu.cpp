#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <tuple>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/sysfs.hpp"

namespace pmukit::sysfs {
namespace {

constexpr std::size_t kLargestValueFile = 1 << 20;

/// The value on the first "key : value" line with that key.
std::string_view first_value(std::string_view text, std::string_view key) {
  while (!text.empty()) {
    const auto [line, rest] = cut(text, '\n');
    const auto [name, value] = cut(line, ':');
    if (trim(name) == key) return trim(value);
    text = rest;
  }
  return {};
}

/// The start of a file, in one read: the kernel works out /proc/cpuinfo one CPU at a time.
std::string read_start(const std::string& path) {
  std::string text(3072, '\0');
  const Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const ssize_t got = fd ? read(fd.get(), text.data(), text.size()) : 0;
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

/// "IBM,3931,704,A01,3.7,002f", as s390's map file expects it.
std::string read_s390_id(const std::string& root) {
  const std::string sysinfo = read_start(root + "/proc/sysinfo");
  const std::string levels = read_start(root + "/proc/service_levels");
  std::string id = format("{},{},{}", first_value(sysinfo, "Manufacturer"), first_value(sysinfo, "Type"),
                          join(split(first_value(sysinfo, "Model"), ' '), ","));
  for (const std::string_view word : split(first_value(levels, "CPU-MF"), ' ')) {
    const auto [key, value] = cut(word, '=');
    if (key == "version" || key == "authorization") append(id, ",{}", value);
  }
  return id;
}

std::optional<int> read_integer(const std::string& path) {
  const std::string text = read_value(path).value_or("");
  int value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

Result<CpuList> read_cpu_list(const std::string& path) {
  Result<CpuList> cpus = parse_cpu_list(PMUKIT_TRY(read_text_file(path, kLargestValueFile)));
  if (!cpus) return fail(ErrorKind::bad_input, cpus.error().cause, cpus.error().remedy, path);
  return cpus;
}

Result<void> assign_nodes(const std::string& root, Topology& topology) {
  const std::string folder = root + std::string(kNodeFolder);
  for (const std::string& name : list_folder(folder).value_or(std::vector<std::string>{})) {
    const auto node = name.starts_with("node") ? parse_unsigned(name.substr(4), 10) : std::nullopt;
    if (!node) continue;
    const CpuList cpus = PMUKIT_TRY(read_cpu_list(format("{}/{}/cpulist", folder, name)));
    for (CpuPlace& place : topology.places) {
      if (has_cpu(cpus, place.cpu)) place.node = static_cast<int>(*node);
    }
  }
  return {};
}

int read_cache(const std::string& root, int cpu) {
  for (int index = kLastCacheIndex; index >= 0; --index) {
    const auto list =
        read_value(format("{}{}/cpu{}/cache/index{}/shared_cpu_list", root, kCpuFolder, cpu, index));
    if (const Result<CpuList> cpus = parse_cpu_list(list.value_or("")); cpus && !cpus->empty())
      return cpus->front();
  }
  return 0;
}

/// Arm's device trees number the cores of each cluster from 0. They are then numbered through, in CPU order.
void separate_clusters(Topology& topology) {
  std::map<std::tuple<int, int, int, int>, int> numbers;
  for (const CpuPlace& place : topology.places)
    numbers.try_emplace({place.package, place.die, place.cluster, place.core},
                        static_cast<int>(numbers.size()));
  if (std::ssize(numbers) == topology.cores()) return;
  for (CpuPlace& place : topology.places)
    place.core = numbers[{place.package, place.die, place.cluster, place.core}];
}

}  // namespace

std::optional<std::string> read_value(const std::string& path) {
  const Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!fd) return std::nullopt;
  const Result<std::string> text = read_text(fd.get(), path, kLargestValueFile);
  if (!text) return std::nullopt;
  // Linux's events_hybrid_sysfs_show pads one core type's text with NULs.
  return std::string(trim(cut(*text, '\0').first));
}

CpuIdentity parse_cpuinfo(std::string_view text) {
  const auto value = [&](std::string_view key) { return first_value(text, key); };
  const auto number = [&](std::string_view key) { return parse_unsigned(value(key)); };
  CpuIdentity cpu{.brand = std::string(value("model name"))};
  if (number("cpu family") && number("model")) {
    cpu.id = format("{}-{}-{:X}", value("vendor_id"), *number("cpu family"), *number("model"));
    if (const auto stepping = number("stepping")) append(cpu.id, "-{:X}", *stepping);
    cpu.hypervisor = value("flags").find("hypervisor") != std::string_view::npos;
  } else if (number("CPU implementer") && number("CPU part")) {
    cpu.id =
        format("0x{:016x}", *number("CPU implementer") << 24 | number("CPU variant").value_or(0) << 20 |
                                0xfU << 16 | *number("CPU part") << 4 | number("CPU revision").value_or(0));
  } else if (const auto pvr = split(cut(cut(value("revision"), '(').second, ')').first, ' ');
             pvr.size() == 3) {
    cpu.id = format("0x{}{}", pvr[1], pvr[2]);  // "2.1 (pvr 004b 0201)"
    cpu.brand = value("cpu");
  } else if (!value("mvendorid").empty()) {
    cpu.id = format("{}-{}-{}", value("mvendorid"), value("marchid"), value("mimpid"));
    cpu.brand = value("uarch");
  }
  return cpu;
}

std::string identifying_lines(std::string_view cpuinfo) {
  std::string out;
  for (const std::string_view key :
       {"vendor_id", "cpu family", "model name", "stepping", "CPU implementer", "CPU variant", "CPU part",
        "CPU revision", "cpu", "revision", "mvendorid", "marchid", "mimpid", "uarch"}) {
    if (const auto value = first_value(cpuinfo, key); !value.empty()) append(out, "{}\t: {}\n", key, value);
  }
  // Off x86, "model" is the machine's and may hold a serial number.
  if (const auto model = parse_unsigned(first_value(cpuinfo, "model"))) append(out, "model\t: {}\n", *model);
  return out + (parse_cpuinfo(cpuinfo).hypervisor ? "flags\t: hypervisor\n" : "");
}

CpuIdentity read_identity(const std::string& root) {
  const std::string cpuinfo = read_start(root + "/proc/cpuinfo");
  if (first_value(cpuinfo, "vendor_id") == "IBM/S390") return {.id = read_s390_id(root)};
  CpuIdentity cpu = parse_cpuinfo(cpuinfo);
  if (cpu.id.empty()) {
    cpu.id = read_value(format("{}{}/cpu0/regs/identification/midr_el1", root, kCpuFolder)).value_or("");
  }
  return cpu;
}

Result<CpuList> read_online(const std::string& root) {
  const std::string path = format("{}{}/online", root, kCpuFolder);
  CpuList online = PMUKIT_TRY(read_cpu_list(path));
  if (online.empty()) return fail(ErrorKind::bad_input, "no CPU is online", "write a list such as 0-3", path);
  return online;
}

Result<Topology> read_topology(const std::string& root, const CpuList& online) {
  Topology topology;
  for (const int cpu : online) {
    const std::string folder = format("{}{}/cpu{}/topology/", root, kCpuFolder, cpu);
    const auto package = read_integer(folder + "physical_package_id");
    const auto core = read_integer(folder + "core_id");
    if (!package || !core) {
      return fail(ErrorKind::bad_input,
                  format("can't tell the {} of CPU {}", package ? "core" : "package", cpu),
                  "the file should hold a number; `pmukit snapshot` saves a whole sysroot",
                  folder + (package ? "core_id" : "physical_package_id"));
    }
    // The kernel writes -1 where the platform doesn't say.
    const int die = std::max(read_integer(folder + "die_id").value_or(0), 0);
    topology.places.push_back({.cpu = cpu,
                               .package = std::max(*package, 0),
                               .die = die,
                               .core = *core < 0 ? cpu : *core,
                               .cluster = std::max(read_integer(folder + "cluster_id").value_or(0), 0),
                               .cache = read_cache(root, cpu)});
  }
  separate_clusters(topology);
  PMUKIT_TRY(assign_nodes(root, topology));
  for (const int cpu : read_cpu_list(format("{}{}/present", root, kCpuFolder)).value_or(CpuList{})) {
    if (!has_cpu(online, cpu)) topology.offline.push_back(cpu);
  }
  return topology;
}

KernelSettings read_settings(const std::string& root) {
  KernelSettings settings{.paranoid = read_integer(root + "/proc/sys/kernel/perf_event_paranoid"),
                          .nmi_watchdog = read_integer(root + "/proc/sys/kernel/nmi_watchdog") == 1};
  if (const auto active = read_integer(format("{}{}/smt/active", root, kCpuFolder))) {
    settings.smt = *active == 1;
  } else if (const auto online = read_online(root)) {
    const auto topology = read_topology(root, *online);
    settings.smt = topology && topology->cores() < static_cast<int>(online->size());
  }
  return settings;
}

}  // namespace pmukit::sysfs
