// `pmukit serve`, run as a user would, on the real kernel.
#include <sys/stat.h>

#include <deque>

#include "background.hpp"
#include "events/machine/tasks.hpp"
#include "scrape.hpp"
#include "scripted/sysroot.hpp"
#include "support/cgroups.hpp"
#include "tools.hpp"

namespace pmukit::monitor {
namespace {

using test::eventually;

class Serve : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string why = test::MadeUpSysroot::obstacle(); !why.empty()) GTEST_SKIP() << why;
  }
  test::Exporter start(const std::vector<std::string>& flags) const {
    return {test::build_path("bin/pmukit"), scratch.path(), flags};
  }

  test::Scratch scratch;
  const std::string clock = R"(pmukit_event_seconds_total{event="cpu-clock"})";
  const std::vector<std::string> one_clock = {"--no-defaults", "-e", "cpu-clock", "--per",
                                              "machine",       "-C", "0"};
};

TEST_F(Serve, ReloadsOnHangupAndKeepsAGoodConfiguration) {
  const std::string good = "[serve]\ndefaults = false\n[collect.a]\nper = 'machine'\nevents = 'cpu-clock";
  const test::Exporter exporter = start({"--config", scratch.write("c.toml", good + "'")});
  const double first = Scrape{exporter.page()}[clock];

  scratch.write("c.toml", good + "'\nper = 'cpu'");
  exporter.send(SIGHUP);
  EXPECT_THAT(exporter.await("the old configuration stays"), HasSubstr("c.toml:6"));
  const Scrape kept{exporter.page()};
  EXPECT_GT(kept[clock], first);
  EXPECT_EQ(kept["pmukit_config_last_reload_successful"], 0);

  scratch.write("c.toml", good + ",page-faults'");
  exporter.send(SIGHUP);
  exporter.await("reloaded");
  const Scrape reloaded{exporter.page()};
  EXPECT_GT(reloaded[clock], kept[clock]);
  EXPECT_TRUE(reloaded.has(R"(pmukit_event_total{event="page-faults"})"));
  EXPECT_EQ(reloaded["pmukit_config_last_reload_successful"], 1);
}

TEST_F(Serve, ClosesItsCountersWhileAUserBorrowsThem) {
  const test::Exporter exporter = start(one_clock);
  const std::string count_counters = format("ls -l /proc/{}/fd | grep -c perf_event; exit 7", exporter.pid());
  EXPECT_EQ(test::run_shell(count_counters).out, "1\n");
  const auto borrowed = test::run_pmukit(
      {"serve", "--lock", scratch.path("lock"), "--release", "--", "sh", "-c", count_counters});
  EXPECT_EQ(borrowed.out, "0\n") << borrowed.err;
  EXPECT_EQ(borrowed.status, 7);
  EXPECT_TRUE(eventually([&] { return Scrape{exporter.page()}.has(clock); }));
}

TEST_F(Serve, StalledClientsBlockNobodyAndAreBounded) {
  const test::Exporter exporter = start(one_clock);
  const std::size_t idle = test::descriptors_of(exporter.pid());
  std::deque<test::Connection> stalled;
  for (int i = 0; i < 100; ++i) stalled.emplace_back(exporter.port).write(i % 2 == 0 ? "GET /metr" : "");
  std::string unread;
  for (int i = 0; i < 100; ++i) unread += "GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n";
  stalled.emplace_back(exporter.port).write(unread);
  EXPECT_TRUE(Scrape{exporter.page()}.has(clock));
  EXPECT_LE(test::descriptors_of(exporter.pid()), idle + 32);
}

TEST_F(Serve, RefusesWhatIsNoScrape) {
  const test::Exporter exporter = start(one_clock);
  const auto answer = [&](const std::string& request) {
    const test::Connection connection(exporter.port);
    connection.write(request);
    return connection.response();
  };
  EXPECT_THAT(answer("GET /other HTTP/1.1\r\nHost: x\r\n\r\n"), testing::StartsWith("HTTP/1.1 404"));
  EXPECT_THAT(answer("POST /metrics HTTP/1.1\r\nHost: x\r\nContent-Length: 999999999\r\n\r\n"),
              testing::StartsWith("HTTP/1.1 405"));
  EXPECT_THAT(answer("GET /metrics HTTP/1.1\r\nHost: " + std::string(100000, 'x') + "\r\n\r\n"),
              Not(HasSubstr(" 200 ")));
  EXPECT_THAT(answer("\x16\x03\x01 nonsense\r\n\r\n"), Not(HasSubstr(" 200 ")));
  EXPECT_THAT(answer("GET /metrics?x=1 HTTP/1.0\r\n\r\n"), HasSubstr(clock));

  const auto second = test::run_pmukit(
      {"serve", "--listen", format("127.0.0.1:{}", exporter.port), "--lock", scratch.path("lock")});
  EXPECT_EQ(second.status, 2);
  EXPECT_THAT(second.err, HasSubstr("choose another address"));
}

TEST_F(Serve, OnlyItsOwnerMayPauseIt) {
  // As an earlier run may have left it.
  chmod(scratch.write("lock", "").c_str(), 0644);
  const test::Exporter exporter = start(one_clock);
  struct stat status {};
  ASSERT_EQ(stat(scratch.path("lock").c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & S_IRWXO, 0U);

  const auto on_data = test::run_pmukit({"serve", "--listen", "0", "--lock", scratch.write("data", "kept")});
  EXPECT_THAT(on_data.err, HasSubstr("not an empty file"));
  EXPECT_EQ(must(read_text_file(scratch.path("data"))), "kept");
}

class ServeCgroups : public Serve, protected test::Cgroups {
 protected:
  void SetUp() override {
    Serve::SetUp();
    if (!IsSkipped() && !make()) GTEST_SKIP() << "it needs to make a cgroup";
  }
};

TEST_F(ServeCgroups, WithTooFewDescriptorsItSkipsCgroupsAndKeepsItsTotals) {
  for (int job = 0; job < 300; ++job) make(format("job_{:03}", job));
  const std::string limited = scratch.write(
      "limited", format("#!/bin/sh\nulimit -n 256; exec {} \"$@\"", test::build_path("bin/pmukit")));
  chmod(limited.c_str(), 0755);
  const test::Exporter exporter(
      limited, scratch.path(),
      {"--no-defaults", "--no-bpf-counters", "-e", "page-faults", "-G", parent + "/job_*"});
  ASSERT_EQ(test::run_shell(format("echo $$ >'{}/cgroup.procs' && exec ls /", folder("job_000"))).status, 0);
  const std::string series =
      format(R"(pmukit_cgroup_event_total{{event="page-faults",cgroup="/{}/job_000"}})", parent);
  const double before = Scrape{exporter.page()}[series];
  EXPECT_GT(before, 20);

  std::deque<test::Connection> idle;
  while (idle.size() < 40) idle.emplace_back(exporter.port);
  const Scrape page{exporter.page()};
  EXPECT_EQ(page[series], before);
  EXPECT_GT(page["pmukit_skipped_cgroups"], 0);
  EXPECT_THAT(page.text, HasSubstr("descriptors"));
}

TEST_F(ServeCgroups, FollowsAJobAsItComesAndGoes) {
  const test::Exporter exporter = start({"--no-defaults", "-e", "page-faults", "-G", parent + "/job_*"});
  const auto faults = [&](const std::string& job) {
    return Scrape{exporter.page()}[format(
        R"(pmukit_cgroup_event_total{{event="page-faults",cgroup="/{}/{}"}})", parent, job)];
  };
  for (const char* job : {"job_1", "job_\"2", "other"}) mkdir(folder(job).c_str(), 0755);
  EXPECT_EQ(faults("job_1"), 0);
  EXPECT_TRUE(std::isnan(faults("other")));
  ASSERT_EQ(test::run_shell(format("echo $$ >'{}/cgroup.procs' && exec ls /", folder("job_1"))).status, 0);
  EXPECT_GT(faults("job_1"), 20);
  EXPECT_EQ(faults("job_\\\"2"), 0);

  // A new job of the same name, between two scrapes.
  ASSERT_TRUE(eventually([&] { return rmdir(folder("job_1").c_str()) == 0; }));
  mkdir(folder("job_1").c_str(), 0755);
  EXPECT_EQ(faults("job_1"), 0);
  rmdir(folder("job_1").c_str());
  EXPECT_TRUE(std::isnan(faults("job_1")));
}

// PMUKIT_SCRAPES=100000 makes this the endurance run.
TEST_F(ServeCgroups, MemoryAndDescriptorsStayFlatAsCgroupsChurn) {
  const char* asked = std::getenv("PMUKIT_SCRAPES");
  const int scrapes = asked != nullptr ? std::stoi(asked) : 1500;
  const std::string jobs = scratch.write(
      "c.toml", format("[collect.a]\ncgroups = '{}/job_*'\nevents = 'cpu-clock,page-faults'", parent));
  const test::Exporter exporter = start({"--config", jobs});
  const test::Connection connection(exporter.port);
  int done = 0;
  const auto churn_until = [&](int end) {
    for (; done < end; ++done) {
      if (done % 10 == 0) {
        mkdir(folder(format("job_{}", done / 10 + 4)).c_str(), 0755);
        rmdir(folder(format("job_{}", done / 10)).c_str());
      }
      connection.get("/metrics");
    }
    return std::pair(test::status_bytes(exporter.pid(), "RssAnon"), test::descriptors_of(exporter.pid()));
  };
  const auto [early_bytes, early_descriptors] = churn_until(300);
  const auto [late_bytes, late_descriptors] = churn_until(scrapes);
  RecordProperty("bytes", format("{} to {}", early_bytes, late_bytes));
  EXPECT_EQ(late_descriptors, early_descriptors);
#if !PMUKIT_SANITIZED  // AddressSanitizer holds freed memory back.
  EXPECT_LE(late_bytes, early_bytes + 65536);
#endif
}

}  // namespace
}  // namespace pmukit::monitor
