// The library beside PAPI and libpfm4, on software events, which every machine has.
#include <linux/perf_event.h>
#include <papi.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <latch>
#include <memory>
#include <thread>

#include "harness/bench.hpp"
#include "pmukit/pmukit.h"
#include "pmukit/pmukit.hpp"

namespace pmukit::bench {
namespace {

constexpr const char* kNames = "task-clock,page-faults:u,minor-faults:u,major-faults:u";
constexpr std::array kPapiNames = {"perf::TASK-CLOCK", "perf::PAGE-FAULTS", "perf::MINOR-FAULTS",
                                   "perf::MAJOR-FAULTS"};
constexpr std::array kConfigs = {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_PAGE_FAULTS,
                                 PERF_COUNT_SW_PAGE_FAULTS_MIN, PERF_COUNT_SW_PAGE_FAULTS_MAJ};

/// The same events with nothing but system calls. Returns the group's leader.
int open_bare_group() {
  int leader = -1;
  for (const auto config : kConfigs) {
    perf_event_attr attr{.type = PERF_TYPE_SOFTWARE, .size = sizeof attr, .config = config};
    attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.exclude_kernel = attr.exclude_hv = 1;
    const auto fd = static_cast<int>(syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0));
    if (fd < 0) throw std::runtime_error("software events can't be opened: see `pmukit doctor`");
    if (leader < 0) leader = fd;
  }
  return leader;
}

void check_papi(int status) {
  if (status < PAPI_OK) throw std::runtime_error(std::string("PAPI: ") + PAPI_strerror(status));
}

int open_papi() {
  check_papi(PAPI_library_init(PAPI_VER_CURRENT));
  int set = PAPI_NULL;
  check_papi(PAPI_create_eventset(&set));
  for (const char* name : kPapiNames) check_papi(PAPI_add_named_event(set, name));
  return set;
}

/// Seconds for each repetition of a statement about the Counters `c`: its best batch.
double time_in_python(const std::string& statement) {
  const std::string command = "PYTHONPATH='" + build_path("python") +
                              "' python3 -Bc 'import pmukit, timeit; c = pmukit.Counters(\"" + kNames +
                              "\"); print(min(timeit.repeat(\"" + statement +
                              "\", globals=globals(), number=1000, repeat=200)) / 1000)'";
  // NOLINTNEXTLINE(cert-env33-c): the command is our own.
  const std::unique_ptr<FILE, int (*)(FILE*)> python(popen(command.c_str(), "r"), pclose);
  std::array<char, 64> line{};
  if (!python || std::fgets(line.data(), line.size(), python.get()) == nullptr)
    throw std::runtime_error("Python can't run the package");
  return std::stod(line.data());
}

void time_python(double from_c) {
  if (!has_program("python3") || access(build_path("python/pmukit").c_str(), F_OK) != 0)
    return report_skipped("start + stop, from Python", "the package isn't built");
  const double calls = time_in_python("c.start(); c.stop()");
  report({"the same, from Python", Unit::seconds, calls, "our C API", from_c});
  report({"what Python adds to start + stop",
          Unit::seconds,
          std::max(calls - from_c, 0.0),
          "",
          {},
          {},
          at_most(1e-6)});
  report({"the same, as a `with` block",
          Unit::seconds,
          std::max(time_in_python("with c: pass") - from_c, 0.0),
          "",
          {},
          {},
          at_most(1e-6)});
}

void time_counting() {
  Counters counters = must(Counters::open(kNames));
  Regions regions = must(Regions::open(kNames));
  Snapshot snapshot = counters.read();
  const std::unique_ptr<pmukit_counters, decltype(&pmukit_counters_close)> from_c(
      pmukit_counters_open(kNames, nullptr, nullptr), pmukit_counters_close);
  const int papi = open_papi();
  const int leader = open_bare_group();
  std::array<long long, 3 + kConfigs.size()> words{};
  const auto bare_read = [&] { keep(read(leader, words.data(), sizeof words)); };

  const auto spans = time_loops(
      {loop([&] { counters.start(), counters.stop(); }),
       loop([&] { check_papi(PAPI_start(papi)), check_papi(PAPI_stop(papi, words.data())); }),
       loop([&] { bare_read(), bare_read(); }), loop([&] { const Region region(regions, "work"); }),
       loop([&] { pmukit_counters_start(from_c.get()), pmukit_counters_stop(from_c.get()); })});
  report({"region start + stop, 4 events", Unit::seconds, spans[0], "PAPI", spans[1], spans[2],
          times_better(2.5)});
  report({"the same, from C", Unit::seconds, spans[4], "PAPI", spans[1], spans[2], times_better(2.5)});
  time_python(spans[4]);
  report({"named region, enter + leave", Unit::seconds, spans[3], "PAPI", spans[1], spans[2]});

  check_papi(PAPI_start(papi));
  const auto reads = time_loops({loop([&] { counters.read(snapshot); }),
                                 loop([&] { check_papi(PAPI_read(papi, words.data())); }), loop(bare_read)});
  report(
      {"read by system call, 4 events", Unit::seconds, reads[0], "PAPI", reads[1], reads[2], near_floor(5)});
}

void time_queries() {
  const Cpu cpu = must(Cpu::open({.cpu = "cascadelakex"}));
  const auto times = time_loops({loop([&] { keep(must(cpu.encode("L2_RQSTS.MISS:u"))); }),
                                 loop([&] { keep(must(cpu.plan("ipc,L1D_PEND_MISS.PENDING"))); }),
                                 loop([&] { keep(must(cpu.events("l2 miss"))); })});
  report({"Cpu::encode, 1 event", Unit::seconds, times[0]});
  report({"Cpu::plan, a metric and an event", Unit::seconds, times[1]});
  report({"Cpu::events, a search of the largest model", Unit::seconds, times[2]});
}

void time_registers() {
  const std::string work = "read in user space, this machine";
  Counters by_register = must(Counters::open("instructions:u"));
  Counters by_call = must(Counters::open("instructions:u", {.user_reads = false}));
  if (!by_register.reads_in_user_space()) return report_skipped(work, "no counter can be read so here");
  Snapshot first;
  Snapshot second;
  const auto reads =
      time_loops({loop([&] { by_register.read(first); }), loop([&] { by_call.read(second); })});
  report({work, Unit::seconds, reads[0], "read(2)", reads[1]});
}

void time_threads(int count) {
  const std::string among = ", " + std::to_string(count) + " threads";
  Regions regions = must(Regions::open(kNames));
  std::latch entered(count);
  std::latch measured(1);
  std::vector<std::jthread> threads(static_cast<std::size_t>(count));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (const char* name : {"a", "b", "c", "d"}) const Region region(regions, name);
      entered.count_down();
      measured.wait();
    });
  }
  entered.wait();
  const auto open = [] { return Counters::open(kNames, {.scope = Scope::process}); };
  if (Result<Counters> process = open()) {
    Snapshot snapshot;
    const auto times = time_loops({loop([&] { keep(open()); }), loop([&] { process->read(snapshot); }),
                                   loop([&] { keep(regions.report()); })});
    report({"open + close 4 events" + among, Unit::seconds, times[0]});
    report({"read 4 events" + among, Unit::seconds, times[1]});
    report({"report 4 regions" + among, Unit::seconds, times[2]});
  } else {
    report_skipped("the whole process" + among, process.error().message());
  }
  measured.count_down();
}

void time_first_encode(const std::string& work, Command ours, Command theirs, Target target) {
  ours.insert(ours.begin(), build_path("bench/first_encode"));
  theirs.insert(theirs.begin(), build_path("bench/first_encode_libpfm"));
  const auto costs = time_commands({ours, theirs, {build_path("bench/first_encode_floor")}}, 200);
  report({work, Unit::seconds, costs[0].wall, "libpfm4", costs[1].wall, costs[2].wall, target});
}

}  // namespace

void run() {
  time_first_encode("start and encode a generic name", {"cycles"}, {"cycles"}, times_better(2));
  time_first_encode("start and encode a Haswell name", {"L2_RQSTS.MISS", "haswell"},
                    {"hsw::L2_RQSTS.MISS", "LIBPFM_ENCODE_INACTIVE=1"}, times_better(2));
  // Forced, libpfm4 skips the CPUID instructions that a virtual machine makes slow.
  time_first_encode("the same, libpfm4 told its PMU", {"L2_RQSTS.MISS", "haswell"},
                    {"L2_RQSTS.MISS", "LIBPFM_FORCE_PMU=hsw"}, {});
  time_counting();
  time_registers();
  time_queries();

  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
  time_threads(100);
  time_threads(1000);
}

}  // namespace pmukit::bench
