#include "layout.hpp"

#include <cmath>

#include "base/format.hpp"

namespace pmukit::commands {

bool StatLayout::shows(const stat::Row& row) const {
  if (!row.applies) return false;
  const bool has_metrics = !request_.metrics.empty() || request_.topdown_level != 0;
  if (style_.metrics_only && has_metrics) return row.subject->kind == stat::Subject::Kind::metric;
  // Most of a system's threads sleep.
  const bool idle = style_.hide_idle && row.running == 0;
  return !(idle && row.status == Status::exact && row.value.value_or(0) == 0);
}

bool StatLayout::counts_cpus() const {
  return request_.per != count::Per::all && request_.per != count::Per::cpu &&
         request_.per != count::Per::thread;
}

std::string_view StatLayout::aggregate_key() const {
  switch (request_.per) {
    case count::Per::cpu:
      return "cpu";
    case count::Per::core:
      return "core";
    case count::Per::die:
      return "die";
    case count::Per::socket:
      return "socket";
    case count::Per::node:
      return "node";
    case count::Per::thread:
      return "thread";
    case count::Per::all:
      break;
  }
  return {};
}

void StatLayout::append_name(std::string& out, const stat::Subject& subject) {
  out += subject.label;
  if (subject.user_only)
    out += subject.label.ends_with('/') && subject.kind != stat::Subject::Kind::metric ? "u" : ":u";
  if (!subject.pmu.empty()) append(out, " [{}]", subject.pmu);
}

double StatLayout::spread_percent(double mean, double stddev, std::uint64_t runs) {
  return mean == 0 ? 0 : 100 * stddev / std::sqrt(static_cast<double>(runs)) / std::abs(mean);
}

std::string StatLayout::describe_differences(const stat::Report& report) {
  std::string text = format("the counts come from {} runs, which differed by", report.turns);
  for (const stat::Difference& difference : report.differences) {
    append(text, "{} {:.2f}% in {}", &difference == report.differences.data() ? "" : ",",
           100 * difference.share(), difference.label);
  }
  return text;
}

}  // namespace pmukit::commands
