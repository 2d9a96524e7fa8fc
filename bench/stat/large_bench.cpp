// `stat` at ten times the usual size: many events, many threads, and a large machine.
#include "large.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <latch>
#include <thread>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "count/run/run.hpp"
#include "harness/bench.hpp"
#include "os/kernel/kernel.hpp"

namespace pmukit::bench {
namespace {

constexpr int kLargeCount = 1000;
constexpr int kLargeCpus = 512;
constexpr int kLargeSockets = 4;
constexpr int kMemoryBoxes = 12;
constexpr int kCacheBoxes = 88;

/// Runs `stat` with the same arguments as ours and as perf's, and then the floor.
void compare(const std::string& work, const Command& arguments, const Command& floor) {
  std::vector<Command> commands = {{build_path("bin/pmukit"), "stat"}, {"perf", "stat"}};
  for (Command& command : commands) command.insert(command.end(), arguments.begin(), arguments.end());
  commands.push_back(floor);
  const std::vector<Cost> costs = time_commands(commands, 9);
  report({work, Unit::seconds, costs[0].wall, "perf", costs[1].wall, costs[2].wall, times_better(1)});
}

/// A Sapphire Rapids server. Its PMUs have the software PMU's type and ignore their fields, so that the real
/// kernel opens their events.
class LargeSysroot {
 public:
  LargeSysroot() {
    write("proc/cpuinfo", "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 143\nstepping\t: 8");
    write("sys/devices/system/cpu/online", format("0-{}", kLargeCpus - 1));
    write("sys/devices/system/cpu/smt/active", "1");
    constexpr int kEach = kLargeCpus / kLargeSockets;
    for (int cpu = 0; cpu < kLargeCpus; ++cpu) {
      const std::string topology = format("sys/devices/system/cpu/cpu{}/topology/", cpu);
      write(topology + "physical_package_id", std::to_string(cpu / kEach));
      write(topology + "die_id", "0");
      write(topology + "core_id", std::to_string(cpu % kEach / 2));
      write(topology + "thread_siblings_list", format("{}-{}", cpu & ~1, cpu | 1));
      if (cpu % kEach == 0)
        write(format("sys/devices/system/node/node{}/cpulist", cpu / kEach),
              format("{}-{}", cpu, cpu + kEach - 1));
    }
    write("sys/bus/event_source/devices/software/type", "1");
    add_pmu("cpu", false);
    for (int box = 0; box < kMemoryBoxes; ++box) add_pmu(format("uncore_imc_{}", box), true);
    for (int box = 0; box < kCacheBoxes; ++box) add_pmu(format("uncore_cha_{}", box), true);
  }
  LargeSysroot(const LargeSysroot&) = delete;
  LargeSysroot& operator=(const LargeSysroot&) = delete;
  ~LargeSysroot() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  const std::string path = build_path("bench/stat_sysroot");

 private:
  void write(const std::string& name, const std::string& text) const {
    const std::filesystem::path file = path + "/" + name;
    std::filesystem::create_directories(file.parent_path());
    const Fd fd(open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    must(write_all(fd.get(), text + "\n", name));
  }

  void add_pmu(const std::string& name, bool uncore) const {
    const std::string folder = format("sys/bus/event_source/devices/{}/", name);
    write(folder + "type", "1");
    write(folder + "format/event", "config1:0-7");
    write(folder + "format/umask", uncore ? "config1:8-15,32-63" : "config1:8-15");
    write(folder + "format/edge", "config1:18");
    write(folder + "format/inv", "config1:23");
    write(folder + (uncore ? "format/thresh" : "format/cmask"), "config1:24-31");
    if (uncore) write(folder + "cpumask", "0,128,256,384");
  }
};

/// Opens anything, and reads at once, so that what is timed is all our own work.
class InstantKernel final : public kernel::Kernel {
 public:
  int open(const kernel::Attr& /*attr*/, const kernel::Target& /*target*/, int leader) override {
    if (leader >= 0) ++groups_[static_cast<std::size_t>(leader)].size;
    groups_.emplace_back();
    return static_cast<int>(groups_.size() - 1);
  }
  long read(int fd, std::span<std::uint64_t> words) override {
    Group& group = groups_[static_cast<std::size_t>(fd)];
    group.time += 1'000'000'000;
    const std::size_t size = std::min(words.size(), group.size + 3);
    std::ranges::fill(words.first(size), group.time);
    return static_cast<long>(size * sizeof group.time);
  }
  int ioctl(int /*fd*/, unsigned long /*request*/, unsigned long /*argument*/) override { return 0; }
  kernel::OrErrno<Mapping> map(int /*fd*/, std::size_t /*bytes*/, bool /*writable*/) override {
    return tl::unexpected(ENOMEM);
  }
  void close(int /*fd*/) override {}

 private:
  struct Group {
    std::size_t size = 1;
    std::uint64_t time = 0;
  };
  std::vector<Group> groups_;
};

class Discard final : public count::Observer {
  void note(const Error& note) override { throw std::runtime_error(note.message()); }
  Result<void> report(const Results& report) override {
    keep(report);
    return {};
  }
};

}  // namespace

void time_many_events() {
  const std::vector<std::string> events(kLargeCount, "page-faults");
  compare("stat true, 1,000 events, wall", {"-e", join(events, ","), "true"},
          {build_path("bench/stat_floor"), "true", std::to_string(kLargeCount)});
}

void time_many_threads() {
  std::latch done(1);
  std::vector<std::jthread> threads;
  for (int i = 1; i < kLargeCount; ++i) threads.emplace_back([&] { done.wait(); });
  const std::string self = std::to_string(getpid());
  try {
    compare("stat -p, 1,000 threads, 2 events, wall", {"-e", "task-clock,page-faults", "-p", self, "true"},
            {build_path("bench/stat_floor"), "-p", self});
  } catch (const std::runtime_error&) {
    report_skipped("stat -p, 1,000 threads", "it needs permission to attach");
  }
  done.count_down();
}

void time_large_machine() {
  const LargeSysroot root;
  const std::string events =
      "INST_RETIRED.ANY_P,BR_INST_RETIRED.ALL_BRANCHES,UNC_M_CAS_COUNT.RD,UNC_M_CAS_COUNT.WR,"
      "UNC_CHA_CLOCKTICKS,UNC_CHA_REQUESTS.READS";
  const Query query{.events = {events},
                    .metrics = {"ipc,memory_bandwidth"},
                    .target = pmukit::Target(),
                    .aggregation = Aggregation::core};
  const auto session = [&] {
    InstantKernel kernel;
    Discard observer;
    launch::Launcher launcher;
    must(count::run(kernel, launcher, must(Platform::open({.sysroot = root.path, .counting = true})), query,
                    {.timeout = std::chrono::nanoseconds(1)}, observer));
  };
  report(
      {"stat -a, 512 CPUs, 100 boxes, less the kernel", Unit::seconds, time_loops({loop(session)}).front()});

  const std::vector<Cost> costs = time_commands({{build_path("bin/pmukit"), "stat", "--sysroot", root.path,
                                                  "-C", "0", "--per-socket", "-e", events, "true"}},
                                                9);
  report({"stat -C 0 true, 512 CPUs, 100 boxes, wall", Unit::seconds, costs[0].wall});
}

}  // namespace pmukit::bench
