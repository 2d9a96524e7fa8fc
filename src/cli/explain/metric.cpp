#include "cli/explain/metric.hpp"

#include "cli/explain/sheet.hpp"
#include "cli/shared/json.hpp"

namespace pmukit::commands {

std::string metric_text(const browse::MetricExplanation& about) {
  const metrics::Metric& metric = about.metric;
  ExplainSheet sheet;
  sheet.add_line("Metric", metric.label);
  sheet.add_prose("Meaning", metric.meaning);
  sheet.add_prose("Unit", metric.unit);
  sheet.add_prose("Formula", metric.formula);
  sheet.add_prose("Threshold", metric.threshold);
  sheet.add_prose("Method", metric.method);
  std::string_view title = "Events";
  for (const auto& [spec, description] : about.events)
    sheet.add_prose(std::exchange(title, ""),
                    description.empty() ? spec : format("{}: {}", spec, description));
  if (!metric.sample_events.empty())
    sheet.add_line("To find it",
                   format("pmukit record -g -e {} -- COMMAND", join(metric.sample_events, ",")));
  if (metric.missing) sheet.add_prose("Dropped", metric.missing->message());
  return sheet.text;
}

cli::RowWriter metric_writer(cli::Format style) {
  return {STDOUT_FILENO,
          style,
          {{"metric"},
           {"pmu"},
           {"description"},
           {"meaning"},
           {"unit"},
           {"formula"},
           {"threshold"},
           {"method"},
           {"events"},
           {"sample_events"},
           {"dropped"}}};
}

void add_metric(cli::RowWriter& rows, const browse::MetricExplanation& about) {
  const metrics::Metric& metric = about.metric;
  auto events = cli::NestedBuilder::array();
  auto samples = cli::NestedBuilder::array();
  for (const auto& event : about.events) events.add(event.spec);
  for (const std::string& spec : metric.sample_events) samples.add(spec);
  const std::string dropped = metric.missing ? metric.missing->message() : "";
  rows.add({metric.name, metric.pmu, metric.description, metric.meaning, metric.unit, metric.formula,
            metric.threshold, metric.method, events.cell(), samples.cell(),
            metric.missing ? cli::Cell(dropped) : cli::Absent{}});
}

}  // namespace pmukit::commands
