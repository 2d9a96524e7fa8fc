// What counting many cgroups costs with BPF and with descriptors: the exporter's CPU for a scrape, and the
// time of a context switch between two cgroups. The events are the kernel's own, so no PMU is read.
#include <sched.h>
#include <sys/resource.h>

#include <filesystem>

#include "collect/background.hpp"
#include "harness/bench.hpp"
#include "monitor.hpp"
#include "support/cgroups.hpp"

namespace pmukit::bench {
namespace {

void join_cgroup(const std::string& folder) {
  const Fd procs(open((folder + "/cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC));
  if (!write_all(procs.get(), "0", folder)) std::abort();
}

/// Two processes on one CPU, each in a cgroup of its own, that wake each other. Seconds for each switch.
double switch_time(const test::Cgroups& cgroups) {
  std::array<int, 2> there{}, back{}, answer{};
  if (pipe(there.data()) != 0 || pipe(back.data()) != 0 || pipe(answer.data()) != 0)
    throw std::runtime_error("can't make pipes");
  const std::array<Fd, 6> ends = {Fd(there[0]), Fd(there[1]),  Fd(back[0]),
                                  Fd(back[1]),  Fd(answer[0]), Fd(answer[1])};
  const int cpu = sched_getcpu();
  const auto spawn = [&](const char* job, const std::function<void()>& work) {
    if (const int pid = fork(); pid != 0) return pid;
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(cpu), &one);
    sched_setaffinity(0, sizeof one, &one);
    join_cgroup(cgroups.folder(job));
    work();
    _exit(0);
  };
  char byte = 0;
  const int echo = spawn("job_0", [&] {
    while (read(there[0], &byte, 1) == 1) keep(write(back[1], &byte, 1));
  });
  const int timer = spawn("job_1", [&] {
    const Loop round_trip = loop([&] {
      keep(write(there[1], &byte, 1));
      keep(read(back[0], &byte, 1));
    });
    const double seconds = time_loops({round_trip})[0];
    keep(write(answer[1], &seconds, sizeof seconds));
  });
  double seconds = 0;
  keep(read(answer[0], &seconds, sizeof seconds));
  kill(echo, SIGKILL);
  for (const int pid : {echo, timer}) waitpid(pid, nullptr, 0);
  return seconds / 2;
}

struct CgroupCosts {
  double scrape = 0;
  double context_switch = 0;
  double resident = 0;
};

CgroupCosts costs_of(const test::Cgroups& cgroups, int jobs, const char* way) {
  const std::string folder = build_path("bench/cgroups.tmp");
  std::filesystem::create_directories(folder);
  const test::Exporter exporter(build_path("bin/pmukit"), folder,
                                {way, "--no-defaults", "-G", cgroups.parent + "/job_*", "-e",
                                 "cpu-clock,page-faults,context-switches,cpu-migrations"});
  // So that every job has counts to write.
  const int visitor = fork();
  for (int job = 0; visitor == 0 && job < jobs; ++job) join_cgroup(cgroups.folder(format("job_{}", job)));
  if (visitor == 0) _exit(0);
  waitpid(visitor, nullptr, 0);

  const test::Connection connection(exporter.port);
  if (connection.get("/metrics").find("_error") != std::string::npos)
    throw std::runtime_error(exporter.log());
  return {cpu_each(exporter.pid(), jobs / 2 + 50, [&] { connection.get("/metrics"); }), switch_time(cgroups),
          test::status_bytes(exporter.pid(), "VmRSS")};
}

}  // namespace

void run_cgroups() {
  const test::Cgroups cgroups;
  if (geteuid() != 0 || !exists(build_path("libexec/pmukit/pmukit-bpf")) || !cgroups.make())
    return report_skipped("Cgroups", "it needs root, a cgroup of its own, and a build with BPF");
  const auto cpus = static_cast<std::uint64_t>(sysconf(_SC_NPROCESSORS_ONLN));
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  for (const int jobs : {20, 200, 2000}) {
    const std::string some = format("{} cgroups of 4 events", jobs == 2000 ? "2,000" : std::to_string(jobs));
    if (static_cast<std::uint64_t>(jobs) * 4 * cpus + 100 > limit.rlim_max)
      return report_skipped(some, "it needs a higher descriptor limit");
    for (int job = 0; job < jobs; ++job) cgroups.make(format("job_{}", job));
    const double uncounted = switch_time(cgroups);
    const CgroupCosts ours = costs_of(cgroups, jobs, "--bpf-counters");
    const CgroupCosts peer = costs_of(cgroups, jobs, "--no-bpf-counters");
    report({format("scrape, {}, CPU", some),
            Unit::seconds,
            ours.scrape,
            "descriptors",
            peer.scrape,
            {},
            jobs == 2000 ? times_better(10) : Target()});
    report({format("context switch, {}", some), Unit::seconds, ours.context_switch, "descriptors",
            peer.context_switch, uncounted});
    report(
        {format("exporter, {}, resident", some), Unit::bytes, ours.resident, "descriptors", peer.resident});
  }
}

}  // namespace pmukit::bench
