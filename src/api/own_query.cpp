#include "api/own_query.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "count/resolver.hpp"
#include "events/spec/list.hpp"

namespace pmukit::api {
namespace {

/// Formulas are left to Options::metrics, since their slashes and commas can't be told from an event's.
bool is_metric_name(const Setting& setting, std::string_view name) {
  Events unused;
  return name.find('=') == std::string_view::npos &&
         metrics::MetricSet::resolve(unused, setting.platform, {.selections = {std::string(name)}});
}

/// Adds the events that `names` has, and returns the rest, which are metrics.
Result<std::vector<std::string>> add_names(count::Resolver& resolver, const Setting& setting,
                                           std::string_view names) {
  std::vector<std::string> metrics;
  if (trim(names).empty()) return metrics;
  for (const std::string_view name : split_specs(names, setting.dialect)) {
    const Result<void> added = resolver.add_event(name, setting.dialect);
    const std::optional<Error> failure = added ? resolver.outputs().back().failure : added.error();
    if (!failure) continue;
    if (is_metric_name(setting, name)) {
      if (added) resolver.outputs().pop_back();
      metrics.emplace_back(name);
    } else if (!added || failure->kind == ErrorKind::unknown_event) {
      return fail(*failure);
    }
  }
  return metrics;
}

Target target_of(Scope scope) {
  if (scope == Scope::thread) return Target::calling_thread();
  return scope == Scope::process ? Target{.processes = {0}, .inherit = Inherit::threads} : Target();
}

}  // namespace

Result<Setting> Setting::open(const Options& options, bool counting) {
  const Dialect dialect = PMUKIT_TRY(parse_dialect(options.dialect));
  return Setting{PMUKIT_TRY(Platform::open({options.cpu, options.sysroot, options.catalogs, counting})),
                 dialect};
}

Result<OwnQuery> OwnQuery::make(const Setting& setting, std::string_view names, const Options& options) {
  OwnQuery query{.target = target_of(options.scope), .user_reads = options.user_reads};
  count::Resolver resolver(setting.platform, {.target = query.target});
  std::vector<std::string> metrics = PMUKIT_TRY(add_names(resolver, setting, names));
  metrics.insert(metrics.end(), options.metrics.begin(), options.metrics.end());
  PMUKIT_TRY(resolver.add_metrics({.selections = std::move(metrics), .dialect = setting.dialect}));
  if (resolver.outputs().empty())
    return fail(ErrorKind::usage, "there is nothing to count",
                "name events or metrics, such as \"cycles,ipc\"");

  query.resolved = std::make_shared<const count::Resolved>(PMUKIT_TRY(std::move(resolver).finish()));
  for (const count::Output& output : query.resolved->outputs) {
    if (output.subject.kind != Subject::Kind::input)
      query.reported.push_back(query.resolved->outputs.index_of(output));
  }
  return query;
}

Result<count::Session> OwnQuery::open(kernel::Kernel& kernel, bool timed) const {
  count::Session session(kernel, resolved);
  PMUKIT_TRY(session.open_own(target, user_reads, timed));
  PMUKIT_TRY(session.add_view(Aggregation::all, reported));
  return session;
}

Report OwnQuery::report(std::span<const Value> values) const {
  Report report;
  report.measurements.reserve(reported.size());
  for (std::size_t i = 0; i < reported.size(); ++i) {
    const Subject& subject = resolved->outputs[reported[i]].subject;
    const Value& value = values[i];
    report.measurements.push_back({.name = subject.name,
                                   .value = value.value,
                                   .count = value.count,
                                   .unit = subject.unit,
                                   .status = value.status,
                                   .coverage = value.coverage,
                                   .reason = value.reason,
                                   .is_metric = subject.kind == Subject::Kind::metric});
  }
  return report;
}

Report OwnQuery::blank_report(std::string_view reason) const {
  return report(std::vector(reported.size(), Value{.reason = std::string(reason)}));
}

std::vector<std::string> OwnQuery::notes(const count::Session& session) const {
  std::vector<std::string> notes;
  for (const Error& note : session.notes()) notes.push_back(note.message());
  for (const count::Output& output : resolved->outputs) {
    if (!output.metric && session.findings().subject_of(output).system_wide)
      notes.push_back(format("{} counts the whole machine's work", output.subject.name));
  }
  return notes;
}

}  // namespace pmukit::api
