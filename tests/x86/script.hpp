// Commands for one boot of an x86 guest, each with the check of what it printed.
#pragma once

#include <cstdlib>
#include <functional>

#include "base/format.hpp"
#include "guest/harness/guest.hpp"
#include "model.hpp"
#include "stat/records.hpp"

#define PMUKIT_NEEDS_ALL_MODELS()                  \
  if (std::getenv("PMUKIT_ALL_MODELS") == nullptr) \
  GTEST_SKIP() << "set PMUKIT_ALL_MODELS, or run ./dev test-x86"

namespace pmukit::x86 {

using test::Record;
using testing::HasSubstr;
using testing::Not;

/// Whether the guests run a later kernel than Debian 12's, which knows more models.
inline bool has_later_linux() { return std::getenv("PMUKIT_X86_LINUX") != nullptr; }

/// Its records are the lines of JSON on either stream.
struct Output : test::StatOutput {
  explicit Output(const test::Outcome& outcome)
      : StatOutput({.status = outcome.status, .out = outcome.out, .err = outcome.err + outcome.out}) {}

  /// The records that have this value in a field.
  [[nodiscard]] std::vector<Record> where(const std::string& field, const Record& wanted) const {
    std::vector<Record> found;
    for (const Record& record : records) {
      if (record.value(field, Record()) == wanted) found.push_back(record);
    }
    return found;
  }
};

class Script {
 public:
  using Check = std::function<void(const Output&)>;

  explicit Script(const std::string& model, int cpus = 1, const guest::Topology& topology = {})
      : guest_{.machine = guest::x86(model, topology),
               .cpus = cpus,
               .programs = {"pmukit", "loop", "steps"},
               .sysctls = {{"kernel.perf_event_paranoid", "2"}, {"kernel.randomize_va_space", "0"}},
               .timeout_seconds = 1500} {}

  /// More programs for the guest.
  void install(const std::vector<std::string>& programs) {
    guest_.programs.insert(guest_.programs.end(), programs.begin(), programs.end());
  }
  void write(const std::string& path, const std::string& contents) { guest_.files[path] = contents; }

  /// In the command, `$STAT` is `pmukit stat --format json`, and `$SCRAPE` prints the exporter's page.
  void run(const std::string& command, Check check = succeeds) {
    guest_.commands.push_back(
        "export STAT='pmukit stat --format json' SCRAPE='wget -qO- http://127.0.0.1:9489/metrics'\n" +
        command);
    checks_.push_back(std::move(check));
  }
  void set_watchdog(bool on) { run(format("sysctl kernel.nmi_watchdog={}", on ? 1 : 0)); }

  /// Boots and checks, or marks the test as skipped.
  void play() {
    run("dmesg", [](const Output& log) { EXPECT_THAT(log.out, Not(HasSubstr("Call Trace"))); });
    const auto results = PMUKIT_BOOT(guest_);
    for (std::size_t i = 0; i < checks_.size(); ++i) {
      const Output output(results.commands[i]);
      const std::string& command = guest_.commands[i];
      SCOPED_TRACE(command.substr(command.find('\n') + 1, kLongestTrace) + "\n" +
                   output.err.substr(0, kLongestTrace));
      EXPECT_NO_THROW(checks_[i](output));
    }
  }

 private:
  static constexpr std::size_t kLongestTrace = 3000;
  static void succeeds(const Output& output) { EXPECT_EQ(output.status, 0); }

  guest::Guest guest_;
  std::vector<Check> checks_;
};

/// Starting a program, and interrupts, add up to 3% to the loops of these tests.
constexpr double kOverhead = 0.03;

inline void expect_near(double value, double truth, double tolerance = kOverhead) {
  EXPECT_NEAR(value, truth, std::abs(truth) * tolerance);
}

inline void expect_value(const Record& record, double truth, double tolerance = kOverhead) {
  SCOPED_TRACE(record.dump());
  ASSERT_TRUE(record.at("value").is_number());
  expect_near(record["value"], truth, tolerance);
}

inline void expect_exact(const Record& record, double truth, double tolerance = kOverhead) {
  EXPECT_EQ(record.at("status"), "exact") << record;
  expect_value(record, truth, tolerance);
}

inline void expect_no_value(const Record& record) {
  EXPECT_TRUE(record.at("value").is_null()) << record;
  EXPECT_NE(record.at("status"), "exact") << record;
  EXPECT_TRUE(record.at("reason").is_string()) << record;
}

/// The sum of the exporter's series that begin so, on each of the pages that "--" lines part.
inline std::vector<double> series_sums(std::string_view pages, std::string_view start) {
  std::vector<double> sums(1);
  for (const std::string_view line : lines(pages)) {
    if (line == "--") sums.push_back(0);
    if (line.starts_with(start)) sums.back() += std::stod(std::string(line.substr(line.rfind(' '))));
  }
  return sums;
}

/// How much they grew from the first page to the second.
inline double growth(std::string_view pages, std::string_view start) {
  const std::vector<double> sums = series_sums(pages, start);
  return sums.at(1) - sums.at(0);
}

/// A script that prints the exporter's page before and after some work.
inline std::string scrapes_around(const std::string& flags, const std::string& work) {
  return format("pmukit serve {} & sleep 2; $SCRAPE; echo --; {}; $SCRAPE; kill $!; wait", flags, work);
}

}  // namespace pmukit::x86
