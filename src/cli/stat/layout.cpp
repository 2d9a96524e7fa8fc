#include "layout.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::commands {

std::optional<double> StatLayout::Row::number() const {
  return subject.is_clock && value.value ? *value.value / 1e6 : value.value;
}

std::optional<std::uint64_t> StatLayout::Row::whole() const {
  return value.count && static_cast<double>(*value.count) == number() && !subject.is_clock ? value.count
                                                                                           : std::nullopt;
}

std::optional<Ratio> StatLayout::Row::ratio() const {
  if (!value.ratio || value.ratio->unit != "/sec") return value.ratio;
  const double rate = value.ratio->value;
  if (rate >= 1e9) return Ratio{rate / 1e9, "G/sec"};
  if (rate >= 1e6) return Ratio{rate / 1e6, "M/sec"};
  return rate >= 1e3 ? Ratio{rate / 1e3, "K/sec"} : value.ratio;
}

bool StatLayout::shows(const Row& row) const {
  const Value& value = row.value;
  if (!value.applies || (style_.times_only && style_.format == cli::Format::table)) return false;
  if (style_.metrics_only && (!query_.metrics.empty() || query_.topdown_level != 0)) return row.is_metric();
  // Most of a system's threads sleep.
  const bool idle = query_.target && query_.target->every_thread && value.running == 0;
  return !(idle && value.status != Status::unsupported && value.value.value_or(0) == 0);
}

bool StatLayout::counts_cpus() const {
  const Aggregation per = query_.aggregation;
  return per != Aggregation::all && per != Aggregation::cpu && per != Aggregation::thread;
}

std::size_t StatLayout::index_in_perf_order(const Results& results, std::size_t i) const {
  if (query_.aggregation != Aggregation::cpu && query_.aggregation != Aggregation::thread) return i;
  const std::size_t aggregates = results.aggregates.size();
  return i % aggregates * results.subjects.size() + i / aggregates;
}

std::string StatLayout::target() const {
  if (!query_.target) return "'" + join(query_.command, " ") + "'";
  const Target& target = *query_.target;
  if (target.every_thread) return "every thread";
  if (!target.follows_tasks())
    return target.cpus.empty() ? "the whole system" : "CPU " + format_cpu_list(target.cpus);
  std::vector<std::string> tasks;
  for (const int process : target.processes) tasks.push_back(format("process {}", process));
  for (const int thread : target.threads) tasks.push_back(format("thread {}", thread));
  return join(tasks, ", ") + (target.tree ? ", with descendants" : "");
}

std::string_view StatLayout::unit_of(const Subject& subject) {
  return subject.is_clock ? "msec" : std::string_view(subject.unit);
}

std::string StatLayout::name_of(const Subject& subject) {
  std::string name = subject.name;
  if (subject.user_only) name += name.ends_with('/') && subject.kind != Subject::Kind::metric ? "u" : ":u";
  if (!subject.pmu.empty()) append(name, " [{}]", subject.pmu);
  return name;
}

std::string StatLayout::group_digits(std::string number, std::string_view separator) {
  const std::size_t sign = number.starts_with('-') ? 1 : 0;
  for (std::size_t at = std::min(number.find_first_not_of("0123456789", sign), number.size()); at > sign + 3;)
    number.insert(at -= 3, separator);
  return number;
}

double StatLayout::spread_percent(double mean, double stddev, std::size_t runs) {
  return mean == 0 ? 0 : 100 * stddev / std::sqrt(static_cast<double>(runs)) / std::abs(mean);
}

std::string StatLayout::list_runs(const Results& results, int decimals) {
  constexpr double kSharePerMark = 0.05;
  constexpr double kLongestBar = 60;
  const double mean = results.times.elapsed;
  const std::string indent(format("{:18.{}f}", mean, decimals).find_first_not_of(' '), ' ');
  std::string text = indent + "# Table of individual measurements:\n";
  for (const Times& run : results.runs) {
    const double marks = run.elapsed > 0 ? std::abs(run.elapsed - mean) / run.elapsed / kSharePerMark : 0;
    append(text, "{0:18.{2}f} ({1:+.{2}f}) {3}\n", run.elapsed, run.elapsed - mean, decimals,
           std::string(static_cast<std::size_t>(std::min(1 + marks, kLongestBar)), '#'));
  }
  return format("{}\n{}# Final result:\n", text, indent);
}

std::string StatLayout::describe_differences(const Results& results) {
  std::string text = format("the counts come from {} runs, which differed by", results.turns);
  for (const RunDifference& difference : results.differences) {
    append(text, "{} {:.2f}% in {}", &difference == results.differences.data() ? "" : ",",
           100 * difference.share(), difference.name);
  }
  return text;
}

}  // namespace pmukit::commands
