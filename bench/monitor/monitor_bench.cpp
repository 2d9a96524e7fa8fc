// The CPU that a PCP fetch or a Prometheus scrape costs the process that answers it. Every event is
// page-faults, on every CPU.
#include <pcp/pmapi.h>

#include <ctime>
#include <filesystem>
#include <fstream>

#include "collect/pcp.hpp"
#include "events/machine/machine.hpp"
#include "harness/bench.hpp"
#include "monitor.hpp"
#include "os/kernel/affinity.hpp"
#include "os/kernel/kernel.hpp"

namespace pmukit::bench {

double cpu_each(int pid, int events, const std::function<void()>& work) {
  clockid_t clock = 0;
  clock_getcpuclockid(pid, &clock);
  const auto now = [&] {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  };
  const int calls = 10000 / events;
  double least = 1e9;
  for (int batch = 0; batch < 10; ++batch) {
    const double start = now();
    for (int call = 0; call < calls; ++call) work();
    least = std::min(least, (now() - start) / calls);
  }
  return least;
}

namespace {

constexpr int kGroup = 4;

/// Reads of groups of `size` alone, on each counter's own CPU. None without the permission.
std::optional<double> floor_of(const CpuList& cpus, int events, int size = kGroup) {
  std::vector<kernel::Handle> handles;
  kernel::Attr attr;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_PAGE_FAULTS;
  attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  for (const int cpu : cpus) {
    for (int i = 0; i < events; ++i) {
      const kernel::Handle* leader = i % size == 0 ? nullptr : &*(handles.end() - i % size);
      auto handle = kernel::Handle::open(kernel::live(), attr, kernel::Target::on_cpu(cpu), leader);
      if (!handle) return std::nullopt;
      handles.push_back(std::move(*handle));
    }
  }
  std::array<std::uint64_t, 3 + kGroup> words{};
  return cpu_each(getpid(), events, [&] {
    kernel::CpuVisit visit;
    auto leader = handles.begin();
    for (const int cpu : cpus) {
      visit.go_to(cpu);
      for (int i = 0; i < events; i += size, leader += size) keep(leader->read(words));
    }
  });
}

/// pmdaperfevent needs a name for each event, and takes any mix of letter cases.
std::string spelling(int number) {
  std::string name = "page-faults";
  for (char& c : name) {
    if (c != '-' && std::exchange(number, number / 2) % 2 != 0) c = static_cast<char>(c - 'a' + 'A');
  }
  return name;
}

struct Figures {
  double cpu = 0;
  double resident = 0;
};

class MonitorBench {
 public:
  MonitorBench() { std::filesystem::remove_all(folder_); }

  void run() {
    const std::optional<double> floor = floor_of(cpus_, 200);
    if (!floor) return report_skipped("Scrape or PCP fetch", "it needs permission to count on every CPU");
    if (std::system(format("'{}/tools/unpack-deb' '{}' pcp", PMUKIT_SOURCE_DIR, package_).c_str()) != 0) {
      return report_skipped("Scrape or PCP fetch", "Debian's pcp can't be downloaded");
    }
    std::vector<std::string> names(200);
    for (int i = 0; i < 200; ++i) names[static_cast<std::size_t>(i)] = spelling(i);
    const std::string conf = "[perf]\n" + join(names, "\n") + "\n";
    const Figures peer = fetch(package_ + "/usr/lib/pcp/pmdas/perfevent/pmdaperfevent", conf, names);
    const auto row = [&](const char* work, double ours, std::optional<double> least) {
      report({work, Unit::seconds, ours, "pmdaperfevent", peer.cpu, least, times_better(2)});
    };
    const Figures fetched = fetch_boxes(200), scraped = scrape_boxes(200);
    row("PCP fetch, 200 events each alone, CPU", fetched.cpu, floor_of(cpus_, 200, 1));
    row("PCP fetch, 200 events in one group, CPU", fetch(agent_, conf, names).cpu, {});
    report({"scrape, 200 events in groups of 4, CPU", Unit::seconds, scraped.cpu, "pmdaperfevent", peer.cpu,
            floor, near_floor(50)});
    row("scrape, 200 events in one group, CPU", scrape({"-e", join(names, ",")}, 200).cpu, {});
    report({"PCP agent, 200 events, resident",
            Unit::bytes,
            fetched.resident,
            "pmdaperfevent",
            peer.resident,
            {},
            at_most(10e6)});
    report({"exporter, 200 events, resident", Unit::bytes, scraped.resident, {}, {}, {}, at_most(10e6)});
    const std::optional<double> large_floor = floor_of(cpus_, 2000);
    if (!large_floor) return report_skipped("2,000 events", "it needs a higher descriptor limit");
    report({"PCP fetch, 2,000 events each alone, CPU",
            Unit::seconds,
            fetch_boxes(2000).cpu,
            {},
            {},
            floor_of(cpus_, 2000, 1)});
    report({"scrape, 2,000 events in groups of 4, CPU",
            Unit::seconds,
            scrape_boxes(2000).cpu,
            {},
            {},
            large_floor});
  }

 private:
  void write(const std::string& relative, std::string_view text) const {
    const std::filesystem::path path = folder_ + "/" + relative;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }

  /// Makes a sysroot whose PMUs have four events each, as hardware's would, and returns "pmu.event" for each.
  /// The planner doesn't know their counters, so it groups only what is written in braces.
  [[nodiscard]] std::vector<std::string> make_boxes(int events) const {
    std::filesystem::remove_all(folder_ + "/sys");
    write("sys/devices/system/cpu/online", format_cpu_list(cpus_));
    std::vector<std::string> names;
    for (int i = 0; i < events; ++i) {
      const std::string pmu = format("sys/bus/event_source/devices/box_{}/", i / kGroup);
      write(pmu + "type", "1");
      write(pmu + "cpumask", format_cpu_list(cpus_));
      write(format("{}events/e{}", pmu, i % kGroup), format("config=2,config1={}", i % kGroup));
      names.push_back(format("box_{}.e{}", i / kGroup, i % kGroup));
    }
    return names;
  }

  [[nodiscard]] Figures fetch(const std::string& agent, const std::string& conf,
                              const std::vector<std::string>& events) const {
    write("perfevent/perfevent.conf", conf);
    const test::Pmcd pmcd(package_, folder_, agent);
    const int context = pmNewContext(PM_CONTEXT_HOST, pmcd.address().c_str());
    std::vector<pmID> ids;
    for (std::string event : events) {
      std::replace(event.begin(), event.end(), '-', '_');
      for (const char* leaf : {"value", "dutycycle"}) {
        const std::string name = format("perfevent.hwcounters.{}.{}", event, leaf);
        const char* text = name.c_str();
        if (pmLookupName(1, &text, &ids.emplace_back()) != 1) throw std::runtime_error(name + " is unknown");
      }
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(300));  // pmdaperfevent starts its counters late.
    const double cpu = cpu_each(pmcd.agent_pid(), static_cast<int>(events.size()), [&] {
      pmResult* result = nullptr;
      if (pmFetch(static_cast<int>(ids.size()), ids.data(), &result) < 0 ||
          result->vset[0]->numval != std::ssize(cpus_)) {
        throw std::runtime_error("a fetch failed: " + pmcd.agent_log());
      }
      pmFreeResult(result);
    });
    pmDestroyContext(context);
    return {cpu, test::status_bytes(pmcd.agent_pid(), "VmRSS")};
  }

  [[nodiscard]] Figures fetch_boxes(int events) const {
    const std::vector<std::string> names = make_boxes(events);
    return fetch(agent_ + " --sysroot " + folder_, "[dynamic]\n" + join(names, "\n"), names);
  }

  [[nodiscard]] Figures scrape(std::vector<std::string> flags, int events) const {
    flags.insert(flags.end(), {"--no-defaults", "--per", "cpu"});
    const test::Exporter exporter(build_path("bin/pmukit"), folder_, flags);
    const test::Connection connection(exporter.port);
    if (const std::string page = connection.get("/metrics"); page.find("_error") != std::string::npos)
      throw std::runtime_error(exporter.log());
    return {cpu_each(exporter.pid(), events, [&] { connection.get("/metrics"); }),
            test::status_bytes(exporter.pid(), "VmRSS")};
  }

  [[nodiscard]] Figures scrape_boxes(int events) const {
    std::vector<std::string> specs = make_boxes(events);
    for (std::size_t i = 0; i < specs.size(); ++i) {
      specs[i].replace(specs[i].find('.'), 1, "/");
      specs[i] = format("{}{}/{}", i % kGroup == 0 ? "{" : "", specs[i], (i + 1) % kGroup == 0 ? "}" : "");
    }
    return scrape({"--sysroot", folder_, "-e", join(specs, ",")}, events);
  }

  const CpuList cpus_ = must(Result<CpuList>(Machine::live().online()));
  const std::string folder_ = build_path("bench/monitor.tmp");
  const std::string package_ = build_path("tools/pcp");
  const std::string agent_ = build_path("libexec/pmukit/pmukit-pmda") + " --no-defaults";
};

}  // namespace

void run() {
  MonitorBench().run();
  run_cgroups();
}

}  // namespace pmukit::bench
