// Jobs in cgroups that come and go, counted with BPF and with descriptors on the real kernel. A job's work is
// a known number of getppid calls. An exporter that is stopped stands for one that is slow to hear of a job.
#include <linux/bpf.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <atomic>
#include <cstring>
#include <random>

#include "background.hpp"
#include "pcp.hpp"
#include "scrape.hpp"
#include "support/cgroups.hpp"
#include "support/probe.hpp"
#include "support/scratch.hpp"
#include "tools.hpp"
#include "tools/monitor/prometheus.hpp"

namespace pmukit::monitor {
namespace {

constexpr const char* kCalls = "syscalls:sys_enter_getppid";
constexpr const char* kWithBpf = "--bpf-counters";
constexpr const char* kWithDescriptors = "--no-bpf-counters";

/// Why BPF can't be used here; empty if it can.
std::string bpf_obstacle() {
  if (!exists(test::build_path("libexec/pmukit/pmukit-bpf"))) return "it was built without BPF";
  const std::array<bpf_insn, 2> nothing = {{{.code = BPF_ALU64 | BPF_MOV}, {.code = BPF_JMP | BPF_EXIT}}};
  bpf_attr attr;
  std::memset(&attr, 0, sizeof attr);
  attr.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
  attr.insn_cnt = nothing.size();
  attr.insns = reinterpret_cast<std::uintptr_t>(nothing.data());
  attr.license = reinterpret_cast<std::uintptr_t>("GPL");
  const Fd program(static_cast<int>(syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof attr)));
  return program && exists("/sys/kernel/btf/vmlinux") ? "" : "it needs to load a BPF program, with BTF";
}

class Jobs : public testing::Test, protected test::Cgroups {
 protected:
  struct Step {
    std::string job;
    int calls = 0;
  };

  void SetUp() override {
    PMUKIT_NEEDS(tracepoints);
    PMUKIT_NEEDS(cgroups);
    if (!make()) GTEST_SKIP() << "it needs to make a cgroup";
    if (const std::string why = bpf_obstacle(); !why.empty()) GTEST_SKIP() << why;
  }
  void TearDown() override {
    for (const char* job : {"a/x", "a/y"}) rmdir(folder(job).c_str());
  }

  test::Exporter start(const char* way, const std::string& glob = "job_*", const std::string& settings = {}) {
    const std::string own = format("exporter{}", ++exporters_);
    const std::string config = scratch.write(
        own + "/c.toml", format("[serve]\ndefaults = false\n{}\n[collect.a]\ncgroups = '{}/{}'\n"
                                "events = '{},page-faults,context-switches'",
                                settings, parent, glob, kCalls));
    return {test::build_path("bin/pmukit"), scratch.path(own), {"--config", config, way}};
  }

  bool join(const std::string& job, int pid) const {
    const Fd procs(open((folder(job) + "/cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC));
    return write_all(procs.get(), std::to_string(pid), {}).has_value();
  }
  /// One process moves from job to job, and sleeps a little in each.
  int launch(const std::vector<Step>& steps) const {
    const int pid = fork();
    if (pid != 0) return pid;
    for (const Step& step : steps) {
      if (!join(step.job, 0)) _exit(1);
      for (int call = 0; call < step.calls; ++call) syscall(SYS_getppid);
      usleep(100);
    }
    _exit(0);
  }
  static void await(int pid) {
    int status = -1;
    waitpid(pid, &status, 0);
    EXPECT_EQ(status, 0);
  }
  void remove(const std::string& job) const {
    EXPECT_TRUE(
        test::eventually([&] { return rmdir(folder(job).c_str()) == 0; }, std::chrono::milliseconds(1)));
  }
  void run_whole_job(const std::string& job, int calls) const {
    make(job);
    await(launch({{job, calls}}));
    remove(job);
  }
  template <class Work>
  static void while_stopped(const test::Exporter& exporter, Work work) {
    exporter.send(SIGSTOP);
    waitpid(exporter.pid(), nullptr, WUNTRACED);
    work();
    exporter.send(SIGCONT);
  }

  [[nodiscard]] std::string labels(const std::string& job, const std::string& event = kCalls) const {
    return format(R"({{event="{}",cgroup="/{}/{}"}})", event, parent, job);
  }
  [[nodiscard]] std::string total(const std::string& job, const std::string& event = kCalls) const {
    return "pmukit_cgroup_event_total" + labels(job, event);
  }
  [[nodiscard]] std::string duty(const std::string& job) const {
    return "pmukit_cgroup_event_duty_cycle_ratio" + labels(job);
  }
  static Scrape scrape_as(const test::Exporter& exporter, const char* agent) {
    const test::Connection connection(exporter.port);
    connection.write(format("GET /metrics HTTP/1.1\r\nHost: x\r\nUser-Agent: {}\r\n\r\n", agent));
    return {connection.response()};
  }

  test::Scratch scratch;

 private:
  int exporters_ = 0;
};

TEST_F(Jobs, BothWaysAgreeWithNestingAndMigration) {
  for (const char* job : {"a", "a/x", "a/y", "b"}) make(job);
  const test::Exporter bpf = start(kWithBpf, "{?,a/x}");
  const test::Exporter descriptors = start(kWithDescriptors, "{?,a/x}");
  const int first = launch({{"a/x", 1000}, {"b", 300}, {"a", 20}, {"", 7}, {"a/x", 4000}});
  const int second = launch({{"b", 50'000}, {"a/y", 600'000}});
  await(first);
  await(second);

  const Scrape ours{bpf.page()}, kernels{descriptors.page()};
  for (const auto& [job, calls] : {Step{"a", 605'020}, Step{"a/x", 5000}, Step{"b", 50'300}}) {
    EXPECT_EQ(ours[total(job)], calls) << job;
    EXPECT_EQ(kernels[total(job)], calls) << job;
    EXPECT_EQ(ours[duty(job)], 1) << job;
    EXPECT_EQ(ours[total(job, "page-faults")], kernels[total(job, "page-faults")]) << job;
    // A process is reaped before its last switch, which one scrape may thus have and not the other.
    EXPECT_NEAR(ours[total(job, "context-switches")], kernels[total(job, "context-switches")], 2) << job;
  }
  EXPECT_FALSE(ours.has("/a/y"));
}

TEST_F(Jobs, ATaskThatIsMovedAsItRunsIsCountedWhereItWas) {
  for (const char* job : {"job_1", "job_2"}) make(job);
  const test::Exporter bpf = start(kWithBpf);
  auto* shared = static_cast<std::atomic<int>*>(
      mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  std::atomic<int>&asked = shared[0], &done = shared[1];
  constexpr int kRounds = 10;
  // It never sleeps, so on an idle machine no context switch shows the move.
  const int pid = fork();
  for (int round = 1; pid == 0 && round <= kRounds; done = round++) {
    while (asked != round) {
    }
    for (int call = 0; call < round; ++call) syscall(SYS_getppid);
  }
  if (pid == 0) _exit(0);
  for (int round = 1; round <= kRounds; ++round) {
    EXPECT_TRUE(join(round % 2 != 0 ? "job_1" : "job_2", pid));
    asked = round;
    EXPECT_TRUE(test::eventually([&] { return done == round; }, std::chrono::milliseconds(1)));
  }
  await(pid);
  munmap(shared, 4096);
  const Scrape page{bpf.page()};
  EXPECT_EQ(page[total("job_1")], 1 + 3 + 5 + 7 + 9);
  EXPECT_EQ(page[total("job_2")], 2 + 4 + 6 + 8 + 10);
}

TEST_F(Jobs, WithBpfAShortJobIsCountedWholeAndExportedBeforeItGoes) {
  const test::Exporter exporter = start(kWithBpf);
  while_stopped(exporter, [&] { run_whole_job("job_1", 1000); });
  const Scrape last{exporter.page()};
  EXPECT_EQ(last[total("job_1")], 1000);
  EXPECT_EQ(last[duty("job_1")], 1);
  EXPECT_EQ(last["pmukit_missed_cgroups_total"], 0);
  EXPECT_FALSE(Scrape{exporter.page()}.has("job_1"));
}

TEST_F(Jobs, WithDescriptorsTheDutyCycleShowsWhatWasMissed) {
  const test::Exporter exporter = start(kWithDescriptors);
  while_stopped(exporter, [&] {
    run_whole_job("job_gone", 1000);
    for (const char* job : {"job_begun", "job_idle"}) make(job);
    await(launch({{"job_begun", 100'000}}));
  });
  const Scrape page{exporter.page()};
  for (const char* job : {"job_gone", "job_begun"}) {
    EXPECT_FALSE(page.has(total(job))) << "0 would pass for a count";
    EXPECT_EQ(page[duty(job)], 0) << job;
  }
  EXPECT_EQ(page["pmukit_missed_cgroups_total"], 1);

  await(launch({{"job_idle", 1000}}));
  remove("job_idle");
  const Scrape last{exporter.page()};
  EXPECT_EQ(last[total("job_idle")], 1000);
  EXPECT_EQ(last[duty("job_idle")], 1);
  EXPECT_FALSE(last.has("job_gone"));
}

TEST_F(Jobs, DescriptorsAreOpenedOnNoticeAndAHalfSeenJobSaysSo) {
  Collector collector({.platform = [] { return Platform::open(); }});
  Config config{.bpf_counters = BpfCounters::never};
  add_events(config.selections.emplace_back(Selection{.per = Per::machine, .cgroups = {parent + "/job_*"}}),
             kCalls, Dialect::perf, {});
  must(collector.configure([&](const Platform&) { return config; }));
  pollfd notices{.fd = collector.cgroup_notices()[0], .events = POLLIN};
  EXPECT_EQ(poll(&notices, 1, 0), 0);
  make("job_1");
  EXPECT_EQ(poll(&notices, 1, 0), 1);
  await(launch({{"job_1", 100'000}}));
  EXPECT_TRUE(collector.follow_cgroups());
  await(launch({{"job_1", 100'000}}));
  collector.read();
  const Scrape page{std::string(Exposition().render(collector, true))};
  EXPECT_EQ(page[total("job_1")], 100'000);
  EXPECT_THAT(page[duty("job_1")], testing::AllOf(testing::Gt(0), testing::Lt(1)));
}

TEST_F(Jobs, NoCallIsLostOrCountedTwiceUnderChurn) {
  // The room is for fewer cgroups than are made, so slots must be used again.
  const test::Exporter exporter = start(kWithBpf, "job_*", "max_series = 1000\nlinger = 3600");
  const std::size_t descriptors = test::descriptors_of(exporter.pid());
  const test::Connection connection(exporter.port);
  std::mt19937 random(19);
  std::map<std::string, int> expected;
  for (int round = 0; round < 60; ++round) {
    const std::string one = format("job_{}", random() % 20), other = format("job_x{}", random() % 20);
    const int calls = static_cast<int>(random() % 2000) + 1;
    for (const std::string& job : {one, other, std::string("unwanted")}) make(job);
    const int pid = launch({{one, calls}, {"unwanted", 5}, {other, 2 * calls}});
    await(launch({{other, 3}}));
    await(pid);
    expected[one] += calls;
    expected[other] += 2 * calls + 3;
    for (const std::string& job : {one, other, std::string("unwanted")}) remove(job);
    for (int burst = 0; burst < 25; ++burst) {
      make("job_empty");
      remove("job_empty");
    }
    if (round % 4 == 0) connection.get("/metrics");
  }
  const Scrape page{connection.get("/metrics")};
  for (const auto& [job, calls] : expected) EXPECT_EQ(page[total(job)], calls) << job;
  EXPECT_EQ(page["pmukit_missed_cgroups_total"], 0);
  EXPECT_FALSE(page.has("unwanted"));

  for (int job = 0; job < 100; ++job) make(format("job_{}", job));
  EXPECT_EQ(Scrape{connection.get("/metrics")}[total("job_99")], 0);
  EXPECT_EQ(test::descriptors_of(exporter.pid()), descriptors + 1);
}

TEST_F(Jobs, AFinalTotalWaitsForEveryScraper) {
  const test::Exporter exporter = start(kWithBpf);
  for (const char* agent : {"one", "other"}) scrape_as(exporter, agent);
  run_whole_job("job_1", 1000);
  for (const char* agent : {"one", "one", "other"})
    EXPECT_EQ(scrape_as(exporter, agent)[total("job_1")], 1000);
  EXPECT_FALSE(scrape_as(exporter, "one").has("job_1"));
}

TEST_F(Jobs, TotalsOutliveAReloadEvenOfAJobThatHasEnded) {
  make("job_1");
  for (const char* way : {kWithBpf, kWithDescriptors}) {
    make("job_2");
    const test::Exporter exporter = start(way);
    await(launch({{"job_1", 100}, {"job_2", 200}}));
    remove("job_2");
    exporter.send(SIGHUP);
    exporter.await("reloaded");
    await(launch({{"job_1", 1}}));
    const Scrape page{exporter.page()};
    EXPECT_EQ(page[total("job_1")], 101) << way;
    EXPECT_EQ(page[total("job_2")], 200) << way;
    EXPECT_LT(page[duty("job_1")], 1) << "the counters were closed for a moment";
  }
}

TEST_F(Jobs, AtTheLimitOfSeriesTheOldestFinalTotalsGiveWayAndAreCounted) {
  const test::Exporter exporter = start(kWithBpf, "job_*", "max_series = 12");
  for (const char* job : {"job_3", "job_2", "job_1"}) run_whole_job(job, 10);
  make("job_4");
  const Scrape page{exporter.page()};
  EXPECT_EQ(page[total("job_4")], 0);
  EXPECT_EQ(page[total("job_1")], 10);
  EXPECT_EQ(page["pmukit_missed_cgroups_total"], 2);
}

TEST_F(Jobs, StatCountsACgroupThatIsMadeAgainWithoutAGap) {
  make("job_1");
  const std::string work = format(
      "sh -c 'echo $$ >{}/cgroup.procs; exec dd if=/dev/zero of=/dev/null "
      "count=500 status=none'",
      folder("job_1"));
  const std::string script = scratch.write(
      "twice", format("{0}; until rmdir {1}; do :; done 2>/dev/null; mkdir {1}; {0}", work, folder("job_1")));
  const test::Outcome counted =
      test::run_pmukit({"stat", kWithBpf, "--format=json", "-e", "syscalls:sys_enter_write", "-G",
                        parent + "/job_1", "--", "sh", script});
  EXPECT_THAT(counted.err + counted.out, testing::AllOf(HasSubstr(R"("value":1000,)"), HasSubstr("exact")));
}

TEST_F(Jobs, ThePcpAgentHasAnInstanceForEachJob) {
  const std::string package = unpacked("pcp");
  if (package.empty()) GTEST_SKIP() << "Debian's pcp can't be downloaded";
  scratch.write("perfevent/perfevent.conf", format("[cgroups]\n/{}/job*\n{}\nno-such\n", parent, kCalls));
  const test::Pmcd pmcd(package, scratch.path(), test::build_path("libexec/pmukit/pmukit-pmda"));
  const auto fetch = [&](const std::string& name) {
    return test::run(pmcd.client("pminfo", {"-f", "perfevent.hwcounters.cgroup." + name})).out;
  };
  EXPECT_THAT(fetch("no_such.error"), HasSubstr("perfevent.conf:4"));
  run_whole_job("job 1", 1000);
  run_whole_job("job 2", 20);
  for (int time = 0; time < 2; ++time) {
    const std::string values = fetch("syscalls_sys_enter_getppid.value");
    EXPECT_THAT(values, HasSubstr(format("\"/{}/job\\x201\"] value 1000\n", parent))) << pmcd.agent_log();
    EXPECT_THAT(values, HasSubstr(format("\"/{}/job\\x202\"] value 20\n", parent)));
  }
}

}  // namespace
}  // namespace pmukit::monitor
