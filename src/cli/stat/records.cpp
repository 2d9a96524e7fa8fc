// pmukit's own CSV and JSON: one record for each event or metric, in each interval and aggregate.
#include "base/text.hpp"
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
  explicit StatRecords(const Context& context)
      : StatLayout(context), writer_(fd_, style_.format, columns()) {}

  Result<void> write(const Results& results) override {
    for (std::size_t i = 0; i < results.values.size(); ++i) {
      if (const Row row(results, i); shows(row)) add(results, row);
    }
    return writer_.flush();
  }

  [[nodiscard]] bool has_regions() const override { return true; }

 private:
  /// Scripts may read CSV by position, so new columns go at the end.
  static std::vector<cli::Column> columns() {
    std::vector<cli::Column> columns;
    for (const std::string_view name : split(
             "time cpu core die socket node thread comm cpus cgroup event metric pmu value unit status "
             "coverage "
             "reason error stddev runs run_difference user_only system_wide level over_threshold bottleneck "
             "partial time_share out_of_range cluster cache elapsed "
             "rank ranks min mean max imbalance min_rank max_rank "
             "region calls threads seconds process min_thread max_thread",
             ' ')) {
      columns.push_back({name});
    }
    return columns;
  }

  static cli::Cell value_of(const Value& value) {
    if (value.count && static_cast<double>(*value.count) == value.value) return *value.count;
    return value.value ? cli::Cell(*value.value) : cli::Cell(nullptr);
  }

  static std::string_view reason_of(const Row& row) {
    if (!row.value.reason.empty()) return row.value.reason;
    if (row.subject.user_only) return "kernel mode is left out, for lack of permission";
    return row.subject.system_wide ? "system-wide: it counts the work of every task" : "";
  }

  void add(const Results& results, const Row& row) {
    const auto& [subject, aggregate, value] = row;
    const auto id = [](int number) { return cell_if(number >= 0, std::int64_t{number}); };
    const std::string_view reason = reason_of(row);
    const std::uint64_t runs = results.runs.size() * results.turns;
    const bool has_spread = value.spread.has_value();
    const bool of_ranks = has_spread && results.ranks != 0;
    const bool of_threads = has_spread && !of_ranks;
    const bool of_region = !aggregate.region.empty();
    const Spread spread = value.spread.value_or(Spread());
    writer_.add({cell_of(results.time),
                 id(aggregate.cpu),
                 id(aggregate.core),
                 id(aggregate.die),
                 id(aggregate.socket),
                 id(aggregate.node),
                 id(aggregate.thread),
                 cell_if(aggregate.thread >= 0, std::string_view(aggregate.comm)),
                 cell_if(counts_cpus(), std::uint64_t{aggregate.cpus}),
                 cell_of(std::string_view(aggregate.cgroup)),
                 cell_if(!row.is_metric(), std::string_view(subject.name)),
                 cell_if(row.is_metric(), std::string_view(subject.name)),
                 cell_of(std::string_view(subject.pmu)),
                 value_of(value),
                 std::string_view(subject.unit),
                 to_string(value.status),
                 value.coverage,
                 reason.empty() ? cli::Cell(nullptr) : cli::Cell(reason),
                 cell_of(value.error),
                 cell_of(value.stddev),
                 cell_if(runs > 1 || schedule_.repeats != 1, runs),
                 results.differences.empty() ? cli::Cell() : cli::Cell(results.differences.front().share()),
                 mark_if(subject.user_only),
                 mark_if(subject.system_wide),
                 cell_if(subject.level > 0, std::int64_t{subject.level}),
                 mark_if(value.over_threshold),
                 cell_if(subject.level > 0, value.bottleneck),
                 mark_if(value.partial),
                 cell_of(value.time_share),
                 mark_if(value.out_of_range),
                 id(aggregate.cluster),
                 id(aggregate.cache),
                 results.times.elapsed,
                 id(std::max(aggregate.rank, style_.rank)),
                 cell_if(of_ranks, std::uint64_t{spread.size}),
                 cell_if(has_spread, spread.min),
                 cell_if(has_spread, spread.mean),
                 cell_if(has_spread, spread.max),
                 cell_if(has_spread, spread.imbalance()),
                 id(of_ranks ? spread.min_at : -1),
                 id(of_ranks ? spread.max_at : -1),
                 cell_of(std::string_view(aggregate.region)),
                 cell_if(of_region, aggregate.calls),
                 cell_if(of_region, std::uint64_t{aggregate.threads}),
                 cell_if(of_region, aggregate.seconds),
                 id(aggregate.process),
                 id(of_threads ? spread.min_at : -1),
                 id(of_threads ? spread.max_at : -1)});
  }

  cli::RowWriter writer_;
};

}  // namespace

std::unique_ptr<StatLayout> make_stat_records(const StatLayout::Context& context) {
  return std::make_unique<StatRecords>(context);
}

}  // namespace pmukit::commands
