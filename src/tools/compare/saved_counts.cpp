#include "tools/compare/saved_counts.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "count/saved/replay.hpp"
#include "events/spec/list.hpp"
#include "tools/compare/series.hpp"

namespace pmukit::compare {
namespace {

struct SavedSeries {
  Subject subject;
  Series series;
};

/// One file's runs.
struct Batch {
  std::string name;
  std::size_t runs = 0;
  bool simulated = false;
  std::vector<SavedSeries> all;

  [[nodiscard]] const SavedSeries* find(const Subject& subject) const {
    const auto found = std::ranges::find_if(all, [&](const SavedSeries& each) {
      return same_name(each.subject.name, subject.name) && each.subject.pmu == subject.pmu;
    });
    return found != all.end() ? &*found : nullptr;
  }
};

Batch batch_of(std::string name, const Results& totals) {
  Batch batch{.name = std::move(name),
              .runs = totals.runs.size(),
              .simulated = std::ranges::count(totals.values, Status::simulated, &Value::status) != 0};
  if (!batch.simulated &&
      std::ranges::none_of(totals.runs, [](const Times& run) { return std::isnan(run.elapsed); })) {
    Series& times = batch.all.emplace_back(SavedSeries{elapsed_time()}).series;
    for (const Times& run : totals.runs) times.add({.value = run.elapsed * 1e9, .status = Status::exact});
  }
  for (std::size_t i = 0; i < totals.subjects.size(); ++i) {
    if (batch.find(totals.subjects[i]) != nullptr) continue;
    Series& series = batch.all.emplace_back(SavedSeries{totals.subjects[i]}).series;
    const Value& mean = totals.at(0, i);
    for (const std::optional<double> run : mean.runs)
      series.add({.value = run, .status = mean.status, .reason = mean.reason, .partial = mean.partial});
  }
  return batch;
}

Result<Batch> load_batch(const std::string& path, saved::Reevaluation& metrics, bool ignore_failure) {
  const saved::Counts counts = PMUKIT_TRY(saved::load(path, &metrics));
  if (!counts.totals || counts.totals->aggregates.size() != 1) {
    return fail(ErrorKind::bad_input, "it doesn't have one total for each event",
                "save whole runs, with no -A or --per flag", counts.name);
  }
  if (const int status = counts.totals->exit_status; status != 0 && !ignore_failure) {
    return fail(ErrorKind::bad_input, format("its command ended with status {}", status),
                "if that status is no failure, add --ignore-failure", counts.name);
  }
  return batch_of(counts.name, *counts.totals);
}

/// The baseline's rows, as yet without values.
Result<std::vector<Row>> choose_rows(const Batch& baseline, const Query& query) {
  std::vector<std::string_view> events;
  for (const std::string& list : query.events)
    std::ranges::copy(split_specs(list, PMUKIT_TRY(parse_dialect(query.dialect))),
                      std::back_inserter(events));
  for (const std::string_view event : events) {
    if (std::ranges::none_of(baseline.all,
                             [&](const SavedSeries& each) { return same_name(each.subject.name, event); }))
      return fail(ErrorKind::bad_input, format("it has no '{}'", event),
                  "write the name as `pmukit stat report` shows it", baseline.name);
  }
  const bool takes_all = events.empty() && query.metrics.empty();
  std::vector<Row> rows;
  for (const SavedSeries& each : baseline.all) {
    const Subject& subject = each.subject;
    const bool named =
        (subject.kind == Subject::Kind::metric && !query.metrics.empty()) ||
        std::ranges::any_of(events, [&](std::string_view event) { return same_name(event, subject.name); });
    const bool is_main = baseline.simulated ? takes_all && subject.name == "instructions"
                                            : subject.name == elapsed_time().name;
    if (named || is_main ||
        (takes_all && subject.kind != Subject::Kind::input && each.series.status != Status::unsupported))
      rows.push_back({.subject = subject, .chosen = named || is_main});
  }
  if (rows.empty()) return fail(ErrorKind::bad_input, "it has no value to compare", {}, baseline.name);
  return rows;
}

void judge_batches(Row& row, const Batch& baseline, const Batch& own, double risk) {
  const SavedSeries* const other = own.find(row.subject);
  row.status = Status::not_counted;
  if (other == nullptr) {
    row.reason = format("{} doesn't have it", own.name);
  } else if (other->subject.user_only != row.subject.user_only) {
    row.reason = "only one of the files includes kernel mode";
  } else if (other->subject.unit != row.subject.unit) {
    row.reason = "the files have it in different units";
  } else {
    judge(row, baseline.find(row.subject)->series, other->series,
          [&](auto first, auto second) { return change_between_batches(first, second, risk); });
  }
}

}  // namespace

Result<Comparison> compare_saved(std::span<const std::string> paths, const Query& query,
                                 const PlatformOptions& platform, bool ignore_failure) {
  saved::Reevaluation metrics({.metrics = query.metrics, .dialect = query.dialect, .platform = platform});
  const Batch baseline = PMUKIT_TRY(load_batch(paths[0], metrics, ignore_failure));
  const std::vector<Row> rows = PMUKIT_TRY(choose_rows(baseline, query));
  const double risk = kFalseAlarms / static_cast<double>((paths.size() - 1) * rows.size());
  Comparison comparison{.runs = {baseline.runs}};
  for (std::size_t file = 1; file < paths.size(); ++file) {
    const Batch own = PMUKIT_TRY(load_batch(paths[file], metrics, ignore_failure));
    if (own.simulated != baseline.simulated) {
      return fail(ErrorKind::bad_input,
                  format("only one of {} and {} was simulated", baseline.name, own.name),
                  "count both in the same way");
    }
    comparison.runs.push_back(own.runs);
    for (Row row : rows) {
      row.command = file;
      judge_batches(row, baseline, own, risk);
      comparison.rows.push_back(std::move(row));
    }
  }
  note_few_simulated_runs(comparison);
  if (!baseline.simulated) {
    comparison.notes.push_back({ErrorKind::ambiguous,
                                "saved runs were not interleaved, so a difference may be the machine's",
                                "to rule that out, compare the commands themselves"});
  }
  return comparison;
}

}  // namespace pmukit::compare
