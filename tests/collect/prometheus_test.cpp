// The exporter, the rules and the dashboard, with Debian's Prometheus.
#include <sys/stat.h>

#include <deque>

#include "background.hpp"
#include "scrape.hpp"
#include "scripted/sysroot.hpp"
#include "tools.hpp"

namespace pmukit::monitor {
namespace {

/// Every piece of `text` between `start` and the next quote that no backslash escapes, without the
/// backslashes.
std::vector<std::string> quoted_after(const std::string& text, const std::string& start) {
  std::vector<std::string> pieces;
  for (std::size_t at = 0; (at = text.find(start, at)) != std::string::npos;) {
    std::string& piece = pieces.emplace_back();
    for (at += start.size(); text.at(at) != '"'; ++at) piece += text.at(text[at] == '\\' ? ++at : at);
  }
  return pieces;
}

class Fleet : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string why = test::MadeUpSysroot::obstacle(); !why.empty()) GTEST_SKIP() << why;
    programs = unpacked("prometheus");
    if (programs.empty()) GTEST_SKIP() << "Debian's prometheus can't be downloaded";
    programs += "/usr/bin/";
  }

  void add_exporter(const std::vector<std::string>& flags) {
    const std::string folder = scratch.path(std::to_string(exporters.size()));
    mkdir(folder.c_str(), 0755);
    exporters.emplace_back(test::build_path("bin/pmukit"), folder, flags);
  }

  void start_prometheus() {
    std::string targets;
    for (const test::Exporter& exporter : exporters) append(targets, "'127.0.0.1:{}', ", exporter.port);
    const std::string config =
        scratch.write("prometheus.yml", format(R"(
global: {{scrape_interval: 1s, evaluation_interval: 1s}}
rule_files: ['{}']
scrape_configs: [{{job_name: fleet, static_configs: [{{targets: [{}]}}]}}]
)",
                                               test::source_path("monitoring/rules.yml"), targets));
    prometheus.emplace(std::vector<std::string>{programs + "prometheus", "--config.file=" + config,
                                                "--web.listen-address=127.0.0.1:0",
                                                "--storage.tsdb.path=" + scratch.path("data")},
                       scratch.path("log"));
    prometheus->await("Server is ready");
    port = std::stoi(prometheus->await("msg=\"Listening on\" address=127.0.0.1:"));
  }

  [[nodiscard]] std::vector<double> query(std::string_view expression) const {
    std::string path = "/api/v1/query?query=";
    for (const char c : expression) append(path, "%{:02x}", c);
    const test::Connection connection(port);
    connection.write(format("GET {} HTTP/1.0\r\n\r\n", path));
    const std::string answer = connection.response();
    EXPECT_THAT(answer, HasSubstr(R"("status":"success")")) << expression;
    std::vector<double> values;
    for (std::size_t at = 0; (at = answer.find("\"value\":[", at + 1)) != std::string::npos;) {
      values.push_back(std::stod(answer.substr(answer.find(",\"", at) + 2)));
    }
    return values;
  }

  test::Scratch scratch;
  std::string programs;
  std::deque<test::Exporter> exporters;
  std::optional<test::Background> prometheus;
  int port = 0;
};

TEST_F(Fleet, OneConfigurationServesThreeMachines) {
  test::MadeUpSysroot server, hybrid;
  server.make_broadwell_ep();
  hybrid.make_hybrid();
  // Generic events would go to the host's own PMU, so native ones stand in under their names.
  const std::string config = scratch.write("fleet.toml", R"(
[serve]
leave_free = 0
[collect.cores]
events = ["cpu/event=0xc0,name=instructions/", "cpu/event=0x3c,name=cycles/", 'no"such\event']
metrics = ["memory_bandwidth", "power", "flop_count"]
[collect.root]
cgroups = "/"
events = "cpu-clock"
)");
  add_exporter({"--config", config, "--sysroot", server.path()});
  add_exporter({"--config", config, "--sysroot", hybrid.path()});
  add_exporter({"--config", config});
  for (const test::Exporter& exporter : exporters) {
    const auto checked = test::run({programs + "promtool", "check", "metrics"}, exporter.page());
    EXPECT_EQ(checked.status, 0) << checked.out << checked.err;
  }
  start_prometheus();
  using std::chrono::milliseconds;
  ASSERT_TRUE(test::eventually([&] { return query("count_over_time(pmukit_released[1m]) >= 4").size() == 3; },
                               milliseconds(500)))
      << prometheus->log();
  EXPECT_THAT(query("up"), testing::ElementsAre(1, 1, 1));

  // Each of 4 boxes counts a read and a write of 64 bytes every nanosecond, and each socket draws 1 W. The
  // margin is for the delay between Prometheus's timestamp and the read, on a busy machine.
  const std::string on_server = format("instance='127.0.0.1:{}'", exporters[0].port);
  const auto near = [](double value) { return testing::DoubleNear(value, value * 0.2); };
  const auto slope = [&](const std::string& family, const std::string& metric) {
    return query(format("deriv({}{{metric='{}',{}}}[1m])", family, metric, on_server));
  };
  EXPECT_THAT(slope("pmukit_metric_bytes_total", "memory_bytes"),
              testing::ElementsAre(near(512e9), near(512e9)));
  EXPECT_THAT(slope("pmukit_metric_joules_total", "package_energy"), testing::ElementsAre(near(1), near(1)));
  EXPECT_THAT(query(format(
                  "instance:pmukit_memory_bytes:rate2m{{{0}}} / instance:pmukit_package_joules:rate2m{{{0}}}",
                  on_server)),
              testing::ElementsAre(testing::DoubleNear(512e9, 512e9 * 0.05)));
  EXPECT_THAT(query(format("instance:pmukit_instructions_per_cycle:ratio_rate2m{{{}}}", on_server)),
              testing::ElementsAre(testing::DoubleNear(1, 0.05)));

  const auto panels =
      quoted_after(must(read_text_file(test::source_path("monitoring/dashboard.json"))), R"("expr": ")");
  EXPECT_GE(panels.size(), 10U);
  for (std::string expression : panels) {
    for (std::size_t at = 0; (at = expression.find("$instance")) != std::string::npos;)
      expression.replace(at, 9, ".*");
    const std::size_t series = query(expression).size();
    // The others need a PMU, a DRAM set or a cgroup hierarchy that this host may lack.
    const auto reads = [&](const char* word) { return expression.find(word) != std::string::npos; };
    EXPECT_TRUE(series != 0 || reads("miss_rate") || reads("dram") || reads("cgroup")) << expression;
  }
}

}  // namespace
}  // namespace pmukit::monitor
