// `pmukit lint`. It is a program of its own so that `pmukit` doesn't load the parsers.
#include <unistd.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/shared/command.hpp"
#include "cli/shared/json.hpp"
#include "events/catalog/writer.hpp"
#include "tools/import/import.hpp"
#include "tools/lint/lint.hpp"

namespace pmukit::commands {
namespace {

using catalog::Catalog;

/// A compiled catalog, or tables as they stand, with no correction. `model` names those that are lone.
Result<Catalog::Pointer> load(const std::vector<std::string>& paths, const Catalog& installed,
                              const std::string& model) {
  if (paths.size() == 1 && import::is_catalog_file(paths.front())) return Catalog::open(paths.front());
  const catalog::Draft draft =
      PMUKIT_TRY(import::import_paths(paths, installed, {.model = model, .correct = false}));
  for (const std::string& note : import::first_notes(draft)) cli::say("note: " + note);
  return Catalog::from_bytes(PMUKIT_TRY(catalog::write(draft)), join(paths, ", "));
}

/// The one model that has a table, if there is just one.
std::string only_model(const Catalog& file) {
  std::string_view model;
  for (const catalog::Table table : file.tables()) {
    if (!model.empty() && !table.model().empty() && table.model() != model) return {};
    if (model.empty()) model = table.model();
  }
  return std::string(model);
}

Result<void> print_lines(const std::vector<lint::Finding>& findings) {
  const cli::Palette paint(STDOUT_FILENO);
  std::string out;
  for (const lint::Finding& finding : findings) {
    if (!finding.place.empty()) cli::append_printable(out, finding.place + ": ");
    out += paint(finding.severity == lint::Severity::error ? cli::Palette::red : cli::Palette::yellow,
                 to_string(finding.severity));
    const std::string subject(trim(format("{} {}", finding.cpu, join(finding.events, ", "))));
    cli::append_printable(out, format(": {}: {} [{}]", subject, finding.message, to_string(finding.rule)));
    out += '\n';
  }
  return cli::print(out);
}

Result<void> print_rows(const std::vector<lint::Finding>& findings, cli::Format style) {
  cli::RowWriter rows(STDOUT_FILENO, style,
                      {{"rule"}, {"severity"}, {"cpu"}, {"events"}, {"message"}, {"place"}});
  for (const lint::Finding& finding : findings) {
    auto names = cli::NestedBuilder::array();
    for (const std::string& name : finding.events) names.add(name);
    rows.add({to_string(finding.rule), to_string(finding.severity), finding.cpu, names.cell(),
              finding.message, finding.place});
  }
  return rows.flush();
}

std::string counted(std::size_t count, std::string_view noun) {
  return format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Result<int> run_lint(cli::Arguments arguments) {
  cli::Options options("lint", "Find faults in event tables",
                       "pmukit lint --cpu haswell\n"
                       "pmukit lint ~/src/linux --cpu power8\n"
                       "pmukit lint ~/src/linux --against perfmon/BDX\n"
                       "pmukit lint my-cpu.toml --format json");
  std::vector<std::string> paths;
  std::vector<std::string> against;
  lint::Request request;
  bool strict = false;
  bool quiet = false;
  cli::CommonFlags common;
  options.option("path", "PATH", paths,
                 "Tables that `catalog import` reads, or a catalog; by default, the installed one");
  options.option("--catalog", "FILE", paths, "The same as PATH");
  options.option("--cpu", "MODEL", request.cpu, "Check only this CPU; a lone table is taken to be for it");
  options.option("--against", "PATH", against, "Compare each event with this second source's");
  options.flag("--strict", strict, "Exit with 1 for warnings too");
  options.flag("-q,--quiet", quiet, "Show only errors");
  common.add_format(options);
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;
  const cli::Format style = PMUKIT_TRY(common.format());

  request.installed = PMUKIT_TRY(Catalog::installed());
  if (!request.cpu.empty())
    request.cpu = resolve_model({request.installed}, request.cpu).value_or(request.cpu);
  request.subject =
      paths.empty() ? request.installed : PMUKIT_TRY(load(paths, *request.installed, request.cpu));
  if (!against.empty()) {
    const std::string model = request.cpu.empty() ? only_model(*request.subject) : request.cpu;
    request.against = PMUKIT_TRY(load(against, *request.installed, model));
  }
  lint::Report report = PMUKIT_TRY(lint::check(request));
  if (report.models + report.events + report.metrics == 0) {
    return fail(ErrorKind::bad_input,
                format("there is no table or descriptor of {} to check",
                       request.cpu.empty() ? "any CPU" : request.cpu),
                {}, request.subject->name());
  }

  const auto errors = static_cast<std::size_t>(
      std::ranges::count(report.findings, lint::Severity::error, &lint::Finding::severity));
  const std::size_t warnings = report.findings.size() - errors;
  if (quiet)
    std::erase_if(report.findings,
                  [](const auto& finding) { return finding.severity != lint::Severity::error; });
  PMUKIT_TRY(style == cli::Format::table ? print_lines(report.findings) : print_rows(report.findings, style));
  if (style == cli::Format::table) {
    PMUKIT_TRY(cli::print(format("{} and {} in {} and {} of {}{}\n", counted(errors, "error"),
                                 counted(warnings, "warning"), counted(report.events, "event"),
                                 counted(report.metrics, "metric"), counted(report.models, "CPU"),
                                 request.against ? format("; {} compared", report.compared) : "")));
  }
  return errors > 0 || (strict && warnings > 0) ? cli::kExitFindings : 0;
}

}  // namespace

extern const cli::Command lint_helper = {.name = "lint", .run = run_lint};

}  // namespace pmukit::commands
