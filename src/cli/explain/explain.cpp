#include "tools/browse/explain.hpp"

#include <unistd.h>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/explain/metric.hpp"
#include "cli/explain/sheet.hpp"
#include "cli/shared/command.hpp"
#include "cli/shared/json.hpp"
#include "events/encode/encode.hpp"
#include "tools/browse/diagram.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kExplainSummary =
    "Show what an event or a metric means, and whether it works here";

std::string words_of(const Config& config) {
  return hex(config[0]) + (config[1] != 0 ? format(", config1 {}", hex(config[1])) : "");
}

std::string explanation_text(const browse::Explanation& about) {
  const Event& event = about.event;
  const bool mapped = about.mapping.support == GenericSupport::mapped;
  ExplainSheet sheet;
  sheet.add_line("Event", event.name);
  sheet.add_prose("Meaning", about.description);
  sheet.add_prose("", about.details);
  sheet.add_prose("PMU", join(about.boxes, " "));
  if (mapped || !about.natives.empty()) {
    sheet.add_prose("Native",
                    format("{} ({})", about.natives.empty() ? "no table names it" : join(about.natives, ", "),
                           words_of(mapped ? about.mapping.config : event.config)));
  }
  for (const auto& [title, note] : about.notes) sheet.add_prose(title, note);
  if (mapped || event.kind == EventKind::native)
    sheet.add_lines("Bits", browse::bit_diagram(*event.pmu, mapped ? about.mapping.config : event.config));
  if (event.kind != EventKind::native && event.type)
    sheet.add_line("Opened as", format("type {}, config {}", *event.type, words_of(event.config)));
  if (event.scale != 1 || !event.unit.empty())
    sheet.add_line("Each count", format("{} {}", event.scale, event.unit));
  sheet.add_prose("Counters", join(about.counters, " "));

  std::vector<std::string> lines;
  lines.reserve(about.spellings.size());
  for (const auto& [dialect, spelling] : about.spellings)
    lines.push_back(format("{:<8} {}", to_string(dialect),
                           spelling ? *spelling : format("({})", spelling.error().cause)));
  sheet.add_lines("Spellings", lines);
  lines.clear();
  for (const browse::SourceValue& source : about.sources) {
    lines.push_back(format("{}: {}{}{}", source.source, words_of(source.config),
                           source.differs ? ", which differs" : "",
                           source.place.empty() ? "" : format("  ({})", source.place)));
  }
  sheet.add_lines("Sources", lines);
  const char* verdict = about.works == browse::Works::yes  ? "yes"
                        : about.works == browse::Works::no ? "no"
                                                           : "not tried";
  sheet.add_prose("Works here", about.reason.empty() ? verdict : format("{}: {}", verdict, about.reason));
  return sheet.text;
}

void add_explanation(cli::RowWriter& rows, const browse::Explanation& about) {
  const Event& event = about.event;
  const bool mapped = about.mapping.support == GenericSupport::mapped;
  auto fields = cli::NestedBuilder::object();
  auto spellings = cli::NestedBuilder::object();
  auto natives = cli::NestedBuilder::array();
  auto counters = cli::NestedBuilder::array();
  auto notes = cli::NestedBuilder::array();
  auto sources = cli::NestedBuilder::array();
  if (mapped || event.kind == EventKind::native) {
    for (const FieldValue& field :
         browse::set_fields(*event.pmu, mapped ? about.mapping.config : event.config))
      fields.add(field.name, hex(field.value));
  }
  for (const auto& [dialect, spelling] : about.spellings) {
    if (spelling) spellings.add(to_string(dialect), *spelling);
  }
  for (const std::string_view name : about.natives) natives.add(name);
  for (const std::string& counter : about.counters) counters.add(counter);
  for (const auto& [title, note] : about.notes) notes.add(format("{}: {}", title, note));
  for (const browse::SourceValue& source : about.sources) {
    auto entry = cli::NestedBuilder::object();
    entry.add("source", source.source);
    entry.add("config", hex(source.config[0]));
    entry.add("config1", hex(source.config[1]));
    entry.add("place", source.place);
    sources.add(entry);
  }
  rows.add({event.label, event.name, event.pmu->family, about.description, about.details,
            cli::Code{event.config[0]}, cli::Code{event.config[1]},
            mapped ? cli::Cell(cli::Code{about.mapping.config[0]}) : cli::Absent{}, natives.cell(),
            fields.cell(), counters.cell(), notes.cell(), spellings.cell(), sources.cell(),
            about.works == browse::Works::unchecked ? cli::Cell(nullptr) : about.works == browse::Works::yes,
            about.reason});
}

Result<int> run_explain(cli::Arguments arguments) {
  cli::Options options("explain", kExplainSummary,
                       "pmukit explain cache-misses\n"
                       "pmukit explain --cpu bonnell dTLB-stores\n"
                       "pmukit explain --cpu skylake tma_frontend_bound\n"
                       "pmukit explain --cpu haswell L2_RQSTS.DEMAND_DATA_RD_HIT");
  cli::CommonFlags common;
  std::vector<std::string> specs;
  options.option("spec", "SPEC", specs, "Events in any dialect, or metrics");
  common.add_platform(options);
  common.add_dialect(options);
  common.add_format(options);
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;
  if (specs.empty())
    return fail(ErrorKind::usage, "no event or metric is named", "write `pmukit explain SPEC`");
  const Dialect dialect = PMUKIT_TRY(common.dialect());
  const cli::Format style = PMUKIT_TRY(common.format());
  const Platform platform = PMUKIT_TRY(common.platform());

  cli::RowWriter rows(STDOUT_FILENO, style,
                      {{"spec"},
                       {"name"},
                       {"pmu"},
                       {"description"},
                       {"details"},
                       {"config"},
                       {"config1"},
                       {"native_config"},
                       {"native_names"},
                       {"fields"},
                       {"counters"},
                       {"notes"},
                       {"spellings"},
                       {"sources"},
                       {"works"},
                       {"reason"}});
  cli::RowWriter metric_rows = metric_writer(style);
  std::vector<std::string> pages;
  bool has_events = false;
  bool has_metrics = false;
  int status = 0;
  for (const std::string& spec : specs) {
    const Result<Events> events = encode(platform, spec, dialect);
    if (!events) {
      if (const auto metrics = browse::explain_metric(platform, spec); !metrics.empty()) {
        for (const browse::MetricExplanation& about : metrics)
          style == cli::Format::table ? pages.push_back(metric_text(about)) : add_metric(metric_rows, about);
        has_metrics = true;
        continue;
      }
      cli::say(events.error().message());
      status = cli::kExitFindings;
      continue;
    }
    has_events = true;
    for (const browse::Explanation& about : browse::explain(platform, *events))
      style == cli::Format::table ? pages.push_back(explanation_text(about)) : add_explanation(rows, about);
  }
  PMUKIT_TRY(cli::print(join(pages, "\n")));
  // Events and metrics have different columns, so each kind has a heading only if it has rows.
  if (has_events) PMUKIT_TRY(rows.flush());
  if (has_metrics) PMUKIT_TRY(metric_rows.flush());
  return status;
}

}  // namespace

extern const cli::Command explain_command{"explain", kExplainSummary, run_explain};

}  // namespace pmukit::commands
