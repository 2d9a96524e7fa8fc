#include "count/regions/collector.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/format.hpp"

namespace pmukit::count {
namespace {

/// The command may change its folder before it marks a region.
void make_absolute(std::string& path) {
  std::array<char, PATH_MAX> folder{};
  if (!path.empty() && !path.starts_with('/') && getcwd(folder.data(), folder.size()) != nullptr)
    path = format("{}/{}", folder.data(), path);
}

void make_paths_absolute(MarkerRequest& request) {
  make_absolute(request.platform.sysroot);
  std::ranges::for_each(request.platform.catalogs, make_absolute);
  std::vector<std::string> selections;
  for (const std::string& list : request.query.metrics) {
    for (const std::string_view selection : metrics::split_selections(list)) {
      std::string& added = selections.emplace_back(selection);
      if (metrics::kind_of(selection) == metrics::SelectionKind::file) make_absolute(added);
    }
  }
  request.query.metrics = std::move(selections);
}

/// The heaviest thread may be another in each run, so each run's own extremes are averaged.
Spread mean_of_spreads(std::span<const Spread> runs) {
  if (runs.size() == 1) return runs.front();
  Spread mean{.size = runs.back().size};
  for (const Spread& run : runs) {
    for (const auto figure : {&Spread::min, &Spread::mean, &Spread::max})
      mean.*figure += run.*figure / static_cast<double>(runs.size());
  }
  return mean;
}

void mark_partial(RegionValues& counts) {
  for (Value& value : counts.values) {
    if (!value.value) continue;
    value.status = Status::estimated;
    value.partial = true;
    value.coverage = 0;
    value.reason = "some threads' counts had no room";
    value.spread.reset();
  }
}

}  // namespace

void RegionCollector::offer(const Platform& platform, MarkerRequest request, const Schedule& schedule) {
  const Query& query = request.query;
  if (query.command.empty() || query.target || query.simulate) return;
  if (schedule.exact) request.refusal = "their counters would spoil an exact count";
  make_paths_absolute(request);
  platform_ = &platform;
  request_ = std::move(request);
  // Most commands mark nothing, so a machine that refuses the file is no reason to stop, or even to speak.
  if (Result<MarkerFile> file = MarkerFile::create(request_)) file_ = std::move(*file);
}

launch::Variables RegionCollector::environment() const {
  if (!file_) return {};
  return {format("{}={}", kMarkerVariable, file_->address())};
}

void RegionCollector::note(Error note) {
  if (std::ranges::count(notes_, note.cause, &Error::cause) == 0) notes_.push_back(std::move(note));
}

Result<void> RegionCollector::end_run() {
  if (!file_) return {};
  ++runs_;
  const std::vector<std::uint64_t> records = PMUKIT_TRY(file_->take_records());
  const bool overflowed = file_->overflowed();
  if (overflowed) {
    note({ErrorKind::limit, "the regions' counts outgrew their file, so some are missing",
          "mark fewer regions, or use fewer threads or runs"});
  }
  if (records.empty()) return {};
  if (!resolved_) {
    resolved_ = PMUKIT_TRY(request_.resolve(*platform_));
    if (resolved_->scale) add_proportions(*resolved_);
  }
  const Resolved& resolved = *resolved_;
  MarkerContents contents = parse_marker_records(records, resolved);
  for (std::string& text : contents.notes) note({ErrorKind::unsupported, std::move(text)});

  std::vector<OutputIndex> outputs;
  subjects_.clear();
  for (const Output& output : resolved.outputs) {
    if (output.hidden) continue;
    outputs.push_back(resolved.outputs.index_of(output));
    subjects_.push_back(contents.findings.subject_of(output));
  }
  std::vector<RegionIndex> around = {kNoRegion};
  for (RegionSummary& summary : summarize(resolved, contents.findings, outputs, std::move(contents.names),
                                          std::move(contents.threads))) {
    around.resize(summary.depth + 1);
    around.push_back(names_.add(around.back(), summary.name));
    if (overflowed) mark_partial(summary.all);
    add_region(std::move(summary), around.back());
  }
  return {};
}

void RegionCollector::add_region(RegionSummary summary, RegionIndex region) {
  if (summary.per_thread.size() == 1) summary.per_thread.clear();
  RegionSeries& series = regions_[region];
  series.resize(std::max(series.size(), 1 + summary.per_thread.size()));
  add_run(series.front(), {.region = summary.path}, std::move(summary.all));
  auto next = series.begin();
  for (auto& [who, own] : summary.per_thread) {
    add_run(*++next,
            {.thread = who.thread,
             .comm = who.comm,
             .process = who.process,
             .rank = who.rank,
             .region = summary.path},
            std::move(own));
  }
}

void RegionCollector::add_run(Series& series, Aggregate aggregate, RegionValues run) {
  series.aggregate = std::move(aggregate);
  series.aggregate.threads = run.threads;
  series.calls += run.calls;
  series.spreads.resize(run.values.size());
  for (std::size_t i = 0; i < run.values.size(); ++i) {
    if (const std::optional<Spread> spread = std::exchange(run.values[i].spread, {}))
      series.spreads[i].push_back(*spread);
  }
  series.repeats.add({.subjects = std::vector<Subject>(run.values.size()),
                      .aggregates = {{}},
                      .values = std::move(run.values),
                      .times = {run.seconds}});
}

void RegionCollector::list_inside(RegionIndex outer, Results& results) {
  for (const RegionIndex region : names_[outer].children) {
    for (Series& series : regions_[region]) {
      const std::size_t runs = series.repeats.size();
      Results mean = std::move(series.repeats).mean();
      Aggregate& aggregate = results.aggregates.emplace_back(std::move(series.aggregate));
      aggregate.calls = (series.calls + runs / 2) / runs;
      aggregate.seconds = mean.times.elapsed;
      for (std::size_t i = 0; i < mean.values.size(); ++i) {
        Value& value = results.values.emplace_back(std::move(mean.values[i]));
        if (!series.spreads[i].empty()) value.spread = mean_of_spreads(series.spreads[i]);
        if (runs == runs_ || !value.value) continue;
        value.status = weakest(value.status, Status::estimated);
        value.reason = format("it was entered in only {} of {} runs", runs, runs_);
      }
    }
    list_inside(region, results);
  }
}

std::optional<Results> RegionCollector::take_results(const Results& totals) {
  if (regions_.empty()) return std::nullopt;
  Results results{.subjects = subjects_, .times = totals.times, .runs = totals.runs};
  list_inside(kNoRegion, results);
  regions_.clear();
  return results;
}

}  // namespace pmukit::count
