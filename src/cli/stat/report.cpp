#include "report.hpp"

#include "count/saved/ranks.hpp"
#include "printer.hpp"

namespace pmukit::commands {
namespace {

saved::MetricChoice choice_of(const StatInvocation& invocation) {
  const Query& query = invocation.query;
  return {
      .metrics = query.metrics,
      .topdown_level = query.topdown_level,
      .dialect = query.dialect,
      .keeps_saved = query.topdown_level == 0 && query.metrics.size() == invocation.gate.conditions.size(),
      .platform = invocation.common.platform_options(),
      .smt = invocation.smt};
}

/// The layouts go by the query that was counted, with the metrics that are shown.
void take_header(StatInvocation& invocation, const saved::Header& header, const saved::MetricChoice& choice,
                 const std::string& name) {
  Query& query = invocation.query = header.query;
  query.metrics.insert(query.metrics.end(), choice.metrics.begin(), choice.metrics.end());
  if (!choice.keeps_saved) query.topdown_level = choice.topdown_level;
  invocation.schedule = header.schedule;
  invocation.style.rank = header.rank ? header.rank->number : -1;
  if (header.from_perf) invocation.style.source = name;
}

Result<saved::Counts> merge_ranks(saved::Source& first, std::span<const std::string> others,
                                  saved::Reevaluation& metrics) {
  saved::RankMerger merger;
  PMUKIT_TRY(merger.add(PMUKIT_TRY(saved::load(first, &metrics))));
  for (const std::string& path : others) PMUKIT_TRY(merger.add(PMUKIT_TRY(saved::load(path, &metrics))));
  return std::move(merger).finish();
}

}  // namespace

Result<int> report_saved_counts(StatInvocation invocation, StatFrontEnd& front_end) {
  const std::vector<std::string> paths = PMUKIT_TRY(expand_input_names(invocation.inputs));
  saved::Reevaluation metrics(choice_of(invocation));
  std::optional<OutputFile> file =
      PMUKIT_TRY(claim_stat_output(invocation, invocation.output, {.inputs = paths}));
  const std::unique_ptr<saved::Source> source = PMUKIT_TRY(saved::open_counts(paths[0]));
  // A name that stands for a job's files asks for the job, even if only one rank left its own.
  if (paths.size() == 1 && (paths == invocation.inputs || !source->header().rank)) {
    take_header(invocation, source->header(), metrics.choice(), source->name());
    StatPrinter printer(invocation, front_end, std::move(file));
    PMUKIT_TRY(saved::replay(*source, &metrics, printer));
    return printer.finish(0);
  }
  const saved::Counts merged = PMUKIT_TRY(merge_ranks(*source, std::span(paths).subspan(1), metrics));
  take_header(invocation, merged.header, metrics.choice(), merged.name + " and the others");
  StatPrinter printer(invocation, front_end, std::move(file));
  for (const Error& note : merged.notes) printer.note(note);
  if (merged.totals) PMUKIT_TRY(printer.report(*merged.totals));
  if (merged.regions) PMUKIT_TRY(printer.report(*merged.regions));
  return printer.finish(0);
}

}  // namespace pmukit::commands
