// The command on real kernels: this machine's, and a guest's with QEMU's PMU.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "guest/harness/guest.hpp"
#include "support/probe.hpp"
#include "support/process.hpp"

namespace pmukit::verify {
namespace {

using testing::AnyOf;
using testing::HasSubstr;

class Report {
 public:
  explicit Report(const test::Outcome& outcome) : text_(outcome.out + outcome.err) {
    for (const std::string_view line : split(outcome.out, '\n')) rows_.push_back(nlohmann::json::parse(line));
  }

  [[nodiscard]] nlohmann::json row(const std::string& event, const std::string& check = "counts") const {
    for (const nlohmann::json& row : rows_) {
      if (row.at("event") == event && row.at("check") == check) return row;
    }
    throw std::runtime_error("no " + check + " row for " + event + " in:\n" + text_);
  }
  [[nodiscard]] std::string verdict(const std::string& event, const std::string& check = "counts") const {
    return row(event, check).at("verdict");
  }

 private:
  std::string text_;
  std::vector<nlohmann::json> rows_;
};

TEST(VerifyCommand, SoftwareEventsPassHere) {
  PMUKIT_NEEDS(counting);
  const test::Outcome outcome =
      test::run_pmukit({"verify", "-e", "page-faults,task-clock,major-faults", "--format", "json"});
  const Report report(outcome);
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  const auto faults = report.row("page-faults");
  // A sanitizer's shadow memory, or NUMA balancing, can add a fault to a run.
  EXPECT_THAT(faults.at("verdict"), AnyOf("exact", "within_tolerance"));
  EXPECT_EQ(faults.at("expected"), 1);
  EXPECT_EQ(faults.at("config"), "0x2");
  EXPECT_THAT(faults.at("kernel").get<std::string>(), HasSubstr(trim(test::run({"uname", "-r"}).out)));
  EXPECT_EQ(report.verdict("task-clock"), "within_tolerance");
  EXPECT_EQ(report.verdict("major-faults"), "no_test");
}

TEST(VerifyCommand, NothingTestedIsNoPass) {
  for (const char* event : {"no-such-event", "duration_time"}) {
    const test::Outcome outcome = test::run_pmukit({"verify", "-e", event});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out, HasSubstr("FAILED"));
  }
}

TEST(VerifyCommand, FindsWhatQemuCountsAndWhatItDoesNot) {
  const auto run = PMUKIT_BOOT({
      .programs = {"pmukit"},
      .sysctls = {{"kernel.perf_event_paranoid", "2"}},
      .commands = {"pmukit verify --all --format json",
                   "su nobody -c 'pmukit verify -e instructions,page-faults'",
                   "su nobody -c 'pmukit verify -e context-switches'"},
  });
  EXPECT_EQ(run.commands[0].status, 1);
  const Report report(run.commands[0]);
  for (const char* event :
       {"instructions", "INST_RETIRED", "page-faults", "context-switches", "raw_syscalls:sys_enter"}) {
    EXPECT_EQ(report.verdict(event), "exact") << report.row(event);
  }
  for (const char* event :
       {"STALL_FRONTEND", "STALL_BACKEND", "stalled-cycles-frontend", "stalled-cycles-backend"}) {
    EXPECT_EQ(report.verdict(event), "dead") << report.row(event);
  }
  EXPECT_EQ(report.verdict("branches"), "unavailable");
  EXPECT_EQ(report.verdict("cycles", "fixed"), "exact");
  EXPECT_EQ(report.verdict("instructions", "generic"), "exact");
  EXPECT_EQ(report.verdict("cycles", "distinct"), "aliased");  // Under -icount, a cycle is an instruction.
  EXPECT_EQ(report.verdict("L1D_CACHE", "opens"), "opens");

  EXPECT_EQ(run.commands[1].status, 0) << run.commands[1].out;
  EXPECT_THAT(run.commands[1].out, HasSubstr("Passed: 3 exact"));
  EXPECT_EQ(run.commands[2].status, 1);
  EXPECT_THAT(run.commands[2].out, HasSubstr("no permission"));
}

}  // namespace
}  // namespace pmukit::verify
