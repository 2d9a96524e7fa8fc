// Every front end gives the same verdict on the same request.
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "collect/background.hpp"
#include "pmukit/pmukit.hpp"
#include "scripted/sysroot.hpp"
#include "support/paths.hpp"
#include "support/probe.hpp"
#include "support/process.hpp"
#include "support/rows.hpp"

namespace pmukit::test {
namespace {

using Words = std::vector<std::string>;
/// Whether each event and metric counts.
using Verdicts = std::map<std::string, bool>;

Words words_of(std::string_view cell) {
  const std::vector<std::string_view> pieces = split(cell, ' ');
  return {pieces.begin(), pieces.end()};
}

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<nlohmann::json> json_lines(const std::string& text) {
  std::vector<nlohmann::json> objects;
  for (const std::string_view line : lines(text)) {
    if (line.starts_with('{')) objects.push_back(nlohmann::json::parse(line));
  }
  return objects;
}

struct Request {
  explicit Request(const Row& row)
      : place(row.place),
        events(words_of(row["events"])),
        metrics(words_of(row["metrics"])),
        cpus(row["cpus"]),
        has_unknown(!row["unknown"].empty()) {
    for (const std::string& spec : events) {
      if (!spec.starts_with('{')) {
        expected[spec] = true;
        continue;
      }
      for (const std::string_view member : split(std::string_view(spec).substr(1, spec.size() - 2), ','))
        expected[std::string(member)] = true;
    }
    for (const std::string& metric : metrics) expected[std::string(cut(metric, '=').first)] = true;
    for (const std::string& name : words_of(row["refused"])) expected.at(name) = false;
  }

  [[nodiscard]] Words selection() const {
    Words flags;
    for (const std::string& spec : events) flags = flags + Words{"-e", spec};
    for (const std::string& metric : metrics) flags = flags + Words{"-M", metric};
    return flags;
  }
  [[nodiscard]] Words scope() const {
    return cpus.empty() ? Words() : cpus == "all" ? Words{"-a"} : Words{"-C", cpus};
  }
  [[nodiscard]] bool has_some_cpus() const { return !cpus.empty() && cpus != "all"; }
  [[nodiscard]] bool all_count() const {
    return std::ranges::all_of(expected, &Verdicts::value_type::second);
  }

  /// The verdict on each name, given those that a front end has counted.
  [[nodiscard]] Verdicts verdicts(const Words& counted) const {
    Verdicts found;
    for (const auto& [name, counts] : expected) found[name] = std::ranges::count(counted, name) > 0;
    return found;
  }

  std::string place;
  Words events;
  Words metrics;
  std::string cpus;
  bool has_unknown;
  Verdicts expected;
};

class Agreement : public testing::Test {
 protected:
  void SetUp() override {
    PMUKIT_NEEDS(two_cpus);
    machine.make_broadwell_ep();
    for (const Row& row : read_rows("tests/agreement/requests.tsv")) requests.emplace_back(row);
  }

  [[nodiscard]] Outcome run_on_machine(const std::string& command, const Words& flags) const {
    return run_pmukit(Words{command, "--sysroot", machine.path()} + flags);
  }

  MadeUpSysroot machine;
  Scratch folder;
  std::vector<Request> requests;
};

TEST_F(Agreement, Plan) {
  for (const Request& request : requests) {
    if (request.has_some_cpus()) continue;  // `plan` has no -C.
    const Outcome outcome =
        run_on_machine("plan", request.selection() + request.scope() + Words{"--format", "json"});
    Words planned;
    for (const nlohmann::json& group : json_lines(outcome.out)) {
      for (const nlohmann::json& event : group["events"]) planned.push_back(event["spec"]);
      for (const nlohmann::json& metric : group.value("metrics", nlohmann::json::array()))
        planned.push_back(metric["name"]);
    }
    EXPECT_EQ(request.verdicts(planned), request.expected) << request.place << '\n' << outcome.err;
    EXPECT_EQ(outcome.status, request.all_count() ? 0 : 1) << request.place << '\n' << outcome.err;
  }
}

TEST_F(Agreement, Stat) {
  for (const Request& request : requests) {
    const Words flags = request.selection() + request.scope() + Words{"--format", "json"};
    const Outcome outcome = run_on_machine("stat", flags + Words{"true"});
    Words counted;
    for (const nlohmann::json& record : json_lines(outcome.err)) {
      if (record["value"].is_number()) counted.push_back(record.value("event", record.value("metric", "")));
      EXPECT_TRUE(record["value"].is_number() || record["reason"].is_string()) << request.place;
    }
    EXPECT_EQ(request.verdicts(counted), request.expected) << request.place << '\n' << outcome.err;
    EXPECT_EQ(run_on_machine("stat", flags + Words{"--strict", "true"}).status, request.all_count() ? 0 : 125)
        << request.place;
  }
}

TEST_F(Agreement, Record) {
  for (const Request& request : requests) {
    // It has no metrics, and an uncore takes no samples.
    if (!request.metrics.empty() || request.events.front().starts_with("power/")) continue;
    const Outcome outcome = run_on_machine(
        "record", request.selection() + request.scope() + Words{"-c", "1000000", "-o", "/dev/null", "true"});
    EXPECT_EQ(outcome.status, request.all_count() ? 0 : 125) << request.place << '\n' << outcome.err;
  }
}

TEST_F(Agreement, Serve) {
  for (const Request& request : requests) {
    const Words flags = {"--sysroot", machine.path(), "--no-defaults", "--per", "machine"};
    const Exporter exporter(
        build_path("bin/pmukit"), folder.path(),
        flags + request.selection() + (request.has_some_cpus() ? request.scope() : Words()));
    const std::string page = exporter.page();
    Words exported;
    Words explained;
    for (const std::string_view line : lines(page)) {
      const auto [series, labels] = cut(line, '{');
      if (series.ends_with("_duty_cycle_ratio")) continue;
      const std::string_view name = cut(cut(labels, '"').second, '"').first;
      (series.ends_with("_error") ? explained : exported).emplace_back(name);
    }
    EXPECT_EQ(request.verdicts(exported), request.expected) << request.place << '\n' << page;
    for (const auto& [name, counts] : request.expected)
      EXPECT_EQ(request.verdicts(explained)[name], !counts) << request.place << '\n' << page;
  }
}

TEST_F(Agreement, Library) {
  for (const Request& request : requests) {
    if (request.has_some_cpus()) continue;  // Its scopes are a thread, a process and the system.
    Result<Counters> counters = Counters::open(
        join(request.events, ","), {.sysroot = machine.path(),
                                    .metrics = request.metrics,
                                    .scope = request.cpus.empty() ? Scope::thread : Scope::system});
    EXPECT_EQ(counters.has_value(), !request.has_unknown) << request.place << '\n'
                                                          << (counters ? "" : counters.error().message());
    if (!counters) continue;
    counters->start();
    const Report report = counters->report();
    Words counted;
    for (const Measurement& measurement : report.measurements) {
      if (measurement.value) counted.push_back(measurement.name);
      EXPECT_TRUE(measurement.value || !measurement.reason.empty()) << request.place;
    }
    EXPECT_EQ(request.verdicts(counted), request.expected) << request.place << '\n' << report.text();
  }
}

}  // namespace
}  // namespace pmukit::test
