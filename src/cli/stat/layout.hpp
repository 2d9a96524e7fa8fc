// The ways in which `stat` writes its results.
#pragma once

#include <memory>
#include <string>

#include "cli/shared/output.hpp"
#include "pmukit/results.hpp"

namespace pmukit::commands {

struct StatStyle {
  cli::Format format = cli::Format::table;
  std::string separator;  // Set for perf's -x layout.
  bool perf_json = false;
  bool plots = false;  // One HTML page.
  bool summary = false;
  bool marks_summary = true;  // Under -x, the totals have "summary" where intervals have their time.
  bool times_only = false;    // No event was asked for.
  bool lists_runs = false;    // The table has each run's elapsed time.
  bool metrics_only = false;
  bool plain_numbers = false;
  bool verbose = false;
  int rank = -1;       // Of the process that counted, in a parallel job.
  std::string source;  // The file of another tool's counts, which doesn't say what they are of.
};

/// Writes results with as few system calls as it can, so that intervals stay whole and cheap.
class StatLayout {
 public:
  /// All must outlive the layout.
  struct Context {
    int fd;
    const Query& query;
    const Schedule& schedule;
    const StatStyle& style;
  };

  explicit StatLayout(const Context& context)
      : fd_(context.fd), query_(context.query), schedule_(context.schedule), style_(context.style) {}
  virtual ~StatLayout() = default;

  virtual Result<void> write(const Results& results) = 0;
  /// Other tools' layouts have no place for regions.
  [[nodiscard]] virtual bool has_regions() const { return false; }
  virtual Result<void> write_regions(const Results& regions) { return write(regions); }

 protected:
  /// One value, with what it is of.
  struct Row {
    const Subject& subject;
    const Aggregate& aggregate;
    const Value& value;

    Row(const Results& results, std::size_t index)
        : subject(results.subjects[index % results.subjects.size()]),
          aggregate(results.aggregates[index / results.subjects.size()]),
          value(results.values[index]) {}

    [[nodiscard]] bool is_metric() const { return subject.kind == Subject::Kind::metric; }

    // As the table and perf's layouts show them: clocks are in milliseconds, and rates have a prefix.
    [[nodiscard]] std::optional<double> number() const;
    /// The number without rounding, where it is a plain count.
    [[nodiscard]] std::optional<std::uint64_t> whole() const;
    [[nodiscard]] std::optional<Ratio> ratio() const;
  };

  [[nodiscard]] bool shows(const Row& row) const;
  [[nodiscard]] bool has_cgroups() const { return query_.target && !query_.target->cgroups.empty(); }
  /// Whether an aggregate is several CPUs, whose number is then shown.
  [[nodiscard]] bool counts_cpus() const;
  /// perf lists CPUs and threads within each event, and events within any other aggregate.
  [[nodiscard]] std::size_t index_in_perf_order(const Results& results, std::size_t i) const;
  /// What was counted, for a title.
  [[nodiscard]] std::string target() const;

  [[nodiscard]] static std::string_view unit_of(const Subject& subject);
  /// The subject's name as perf shows it, with its box and with ":u" if kernel mode was left out.
  [[nodiscard]] static std::string name_of(const Subject& subject);
  /// Puts `separator` between the thousands of a number that is written out.
  [[nodiscard]] static std::string group_digits(std::string number, std::string_view separator);
  /// As perf's "+-": the standard error of the mean, in percent of it.
  [[nodiscard]] static double spread_percent(double mean, double stddev, std::size_t runs);
  /// perf's --table: each run's elapsed time, with a bar for its distance from the mean.
  [[nodiscard]] static std::string list_runs(const Results& results, int decimals);
  /// One line on how far the runs of an exact count differed.
  [[nodiscard]] static std::string describe_differences(const Results& results);

  const int fd_;
  const Query& query_;
  const Schedule& schedule_;
  const StatStyle& style_;
};

/// For people.
std::unique_ptr<StatLayout> make_stat_table(const StatLayout::Context& context);
/// Our own CSV and JSON.
std::unique_ptr<StatLayout> make_stat_records(const StatLayout::Context& context);
/// perf's -x and -j.
std::unique_ptr<StatLayout> make_stat_perf(const StatLayout::Context& context);

}  // namespace pmukit::commands
