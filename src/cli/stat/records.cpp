// pmukit's own CSV and JSON: one record for each event or metric, in each interval and aggregate.
#include "layout.hpp"

namespace pmukit::commands {
namespace {

template <class T>
cli::Cell cell_if(bool present, T value) {
  return present ? cli::Cell(value) : cli::Cell();
}
cli::Cell cell_of(std::optional<double> value) { return value ? cli::Cell(*value) : cli::Cell(); }
cli::Cell cell_of(std::string_view text) { return cell_if(!text.empty(), text); }
cli::Cell mark_if(bool set) { return cell_if(set, true); }

class StatRecords final : public StatLayout {
 public:
  StatRecords(int fd, const stat::Request& request, const StatStyle& style)
      : StatLayout(fd, request, style), writer_(fd, style.format, {{"time"},      {"cpu"},
                                                                   {"core"},      {"die"},
                                                                   {"socket"},    {"node"},
                                                                   {"thread"},    {"comm"},
                                                                   {"cpus"},      {"cgroup"},
                                                                   {"event"},     {"metric"},
                                                                   {"pmu"},       {"value"},
                                                                   {"unit"},      {"status"},
                                                                   {"coverage"},  {"reason"},
                                                                   {"error"},     {"stddev"},
                                                                   {"runs"},      {"run_difference"},
                                                                   {"user_only"}, {"system_wide"},
                                                                   {"level"},     {"over_threshold"},
                                                                   {"bottleneck"}}) {}

  Result<void> write(const stat::Report& report) override {
    for (const stat::Row& row : report.rows) {
      if (shows(row)) add(report, row);
    }
    return writer_.flush();
  }

 private:
  static cli::Cell value_of(const stat::Row& row) {
    if (row.whole) return *row.whole;
    return row.value ? cli::Cell(*row.value) : cli::Cell(nullptr);
  }

  static std::string_view reason_of(const stat::Row& row) {
    if (!row.reason.empty()) return row.reason;
    if (row.subject->user_only) return "kernel mode is left out, for lack of permission";
    return row.subject->system_wide ? "system-wide: it counts the work of every task" : "";
  }

  void add(const stat::Report& report, const stat::Row& row) {
    const stat::Subject& subject = *row.subject;
    const stat::Aggregate& aggregate = *row.aggregate;
    const count::Bucket& bucket = aggregate.bucket;
    const auto id = [](int number) { return cell_if(number >= 0, std::int64_t{number}); };
    const bool metric = subject.kind == stat::Subject::Kind::metric;
    const std::string_view label = subject.label;
    const std::string_view reason = reason_of(row);
    const std::uint64_t runs = report.repeats * report.turns;
    writer_.add(
        {cell_of(report.time),
         id(bucket.cpu),
         id(bucket.core),
         id(bucket.die),
         id(bucket.socket),
         id(bucket.node),
         id(bucket.thread),
         cell_if(bucket.thread >= 0, std::string_view(aggregate.label).substr(0, aggregate.label.rfind('-'))),
         cell_if(counts_cpus(), std::uint64_t{aggregate.cpus}),
         cell_of(std::string_view(aggregate.cgroup)),
         cell_if(!metric, label),
         cell_if(metric, label),
         cell_of(std::string_view(subject.pmu)),
         value_of(row),
         std::string_view(subject.unit),
         to_string(row.status),
         row.coverage,
         reason.empty() ? cli::Cell(nullptr) : cli::Cell(reason),
         cell_of(row.error),
         cell_of(row.stddev),
         cell_if(runs > 1, runs),
         report.differences.empty() ? cli::Cell() : cli::Cell(report.differences.front().share()),
         mark_if(subject.user_only),
         mark_if(subject.system_wide),
         cell_if(subject.level > 0, std::int64_t{subject.level}),
         mark_if(row.over_threshold),
         cell_if(subject.level > 0, row.bottleneck)});
  }

  cli::RowWriter writer_;
};

}  // namespace

std::unique_ptr<StatLayout> make_stat_records(int fd, const stat::Request& request, const StatStyle& style) {
  return std::make_unique<StatRecords>(fd, request, style);
}

}  // namespace pmukit::commands
