// The ways in which `stat` writes its reports.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/shared/output.hpp"
#include "stat/report.hpp"
#include "stat/request.hpp"

namespace pmukit::commands {

struct StatStyle {
  cli::Format format = cli::Format::table;
  std::string separator;  // Set for perf's -x layout.
  bool perf_json = false;
  bool metrics_only = false;
  bool plain_numbers = false;
  bool verbose = false;
  bool hide_idle = false;  // Leaves out threads that never ran.
};

/// Writes each report with as few system calls as it can, so that intervals stay whole and cheap.
class StatLayout {
 public:
  StatLayout(int fd, const stat::Request& request, const StatStyle& style)
      : fd_(fd), request_(request), style_(style) {}
  virtual ~StatLayout() = default;
  virtual Result<void> write(const stat::Report& report) = 0;

 protected:
  [[nodiscard]] bool shows(const stat::Row& row) const;
  [[nodiscard]] bool has_cgroups() const { return request_.scope && !request_.scope->cgroups.empty(); }
  /// Whether an aggregate is several CPUs, whose number is then shown.
  [[nodiscard]] bool counts_cpus() const;
  /// What JSON calls the aggregate: "cpu", "socket".
  [[nodiscard]] std::string_view aggregate_key() const;

  /// The subject's name as perf shows it, with its box and with ":u" if kernel mode was left out.
  static void append_name(std::string& out, const stat::Subject& subject);
  /// As perf's "+-": the standard error of the mean, in percent of it.
  [[nodiscard]] static double spread_percent(double mean, double stddev, std::uint64_t runs);
  /// One line on how far the runs of an exact count differed.
  [[nodiscard]] static std::string describe_differences(const stat::Report& report);

  const int fd_;
  const stat::Request& request_;
  const StatStyle& style_;
};

/// For people.
std::unique_ptr<StatLayout> make_stat_table(int fd, const stat::Request& request, const StatStyle& style);
/// Our own CSV and JSON.
std::unique_ptr<StatLayout> make_stat_records(int fd, const stat::Request& request, const StatStyle& style);
/// perf's -x and -j.
std::unique_ptr<StatLayout> make_stat_perf(int fd, const stat::Request& request, const StatStyle& style);

}  // namespace pmukit::commands
