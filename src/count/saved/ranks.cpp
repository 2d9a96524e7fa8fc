#include "count/saved/ranks.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"

namespace pmukit::saved {
namespace {

constexpr std::string_view kElapsedEvent = "duration_time";

/// Ranks that count the same CPUs of one node count the same work. Files of no job are separate runs.
std::string node_of(const Header& header, int rank) {
  if (!header.rank) return format("file {}", rank);
  return format("{} {}", header.host, header.query.target ? format_cpu_list(header.query.target->cpus) : "");
}

/// The spread of the ranks' times is the first thing to know, so it is always there.
Results with_elapsed_time(Results results) {
  const double elapsed = std::round(results.times.elapsed * 1e9);
  auto subject = std::ranges::find(results.subjects, kElapsedEvent, &Subject::name);
  if (subject == results.subjects.end() && !std::isnan(elapsed)) {
    std::vector<Value> values;
    for (std::size_t aggregate = 0; aggregate < results.aggregates.size(); ++aggregate) {
      values.push_back({.value = elapsed, .status = Status::exact, .coverage = 1, .applies = aggregate == 0});
      for (std::size_t i = 0; i < results.subjects.size(); ++i) values.push_back(results.at(aggregate, i));
    }
    results.values = std::move(values);
    subject =
        results.subjects.insert(results.subjects.begin(), {.name = std::string(kElapsedEvent), .unit = "ns"});
  }
  if (subject != results.subjects.end()) subject->adds_up = false;
  return results;
}

void mark_if_short(Value& value, std::size_t present, std::size_t expected, std::string_view what) {
  if (!value.value || present >= expected) return;
  value.status = weakest(value.status, Status::estimated);
  value.partial = true;
  value.coverage *= static_cast<double>(present) / static_cast<double>(expected);
  value.reason = format("only {} of {} {}", present, expected, what);
}

std::optional<double> sum_of_times(std::optional<double> a, std::optional<double> b) {
  return a && b ? std::optional(*a + *b) : std::nullopt;
}

}  // namespace

void RankMerger::Table::take(Cell& cell, const Value& value, int rank) {
  const Value& known = cell.weakest;
  const bool is_weaker =
      weakest(value.status, known.status) != known.status || (value.partial && !known.partial);
  const bool partial = known.partial || value.partial;
  if (cell.seen++ == 0 || (value.value && (!known.value || is_weaker))) {
    const Status status = known.value ? weakest(known.status, value.status) : value.status;
    cell.weakest = value;
    cell.weakest.status = status;
    cell.weakest.partial = partial;
  }
  if (!value.value) return;
  cell.spread.add(*value.value, rank);
  cell.sum += *value.value;
  const bool is_whole = cell.count && value.count && static_cast<double>(*value.count) == value.value &&
                        *value.count <= UINT64_MAX - *cell.count;
  cell.count = is_whole ? std::optional(*cell.count + *value.count) : std::nullopt;
  cell.coverage = std::min(cell.coverage, value.coverage);
  cell.running += static_cast<double>(value.running);
  cell.squared_errors += std::pow(value.error.value_or(0), 2);
  cell.over_threshold += value.over_threshold ? 1 : 0;
  cell.bottleneck += value.bottleneck ? 1 : 0;
  cell.out_of_range = cell.out_of_range || value.out_of_range;
}

void RankMerger::Table::add(const Results& results, const Header& header, int rank) {
  merged_.aggregation = results.aggregation;
  std::vector<std::size_t> columns;
  std::map<std::string, int> copies;
  for (const Subject& subject : results.subjects) {
    std::string key = format("{} {} {}\n{}\n{}", subject.kind == Subject::Kind::metric, subject.user_only,
                             subject.unit, subject.name, subject.pmu);
    append(key, "\n{}", copies[key]++);
    const auto [entry, is_new] = subjects_.try_emplace(std::move(key), subjects_.size());
    if (is_new) merged_.subjects.push_back(subject);
    merged_.subjects[entry->second].system_wide |= subject.system_wide;
    columns.push_back(entry->second);
  }
  const std::string node = node_of(header, rank);
  for (std::size_t i = 0; i < results.aggregates.size(); ++i) {
    Aggregate at = results.aggregates[i];
    if (!at.region.empty() && at.thread >= 0) continue;  // The region's own row adds its threads up.
    at.process = -1;
    at.rank = at.thread >= 0 ? rank : -1;
    const auto [entry, is_new] = aggregates_.try_emplace(
        format("{} {} {} {} {} {} {} {} {}\n{}\n{}", at.node, at.socket, at.die, at.cache, at.cluster,
               at.core, at.cpu, at.thread, at.rank, at.cgroup, at.region),
        aggregates_.size());
    if (is_new) {
      merged_.aggregates.push_back(at);
    } else {
      Aggregate& known = merged_.aggregates[entry->second];
      known.calls += at.calls;
      known.threads += at.threads;
      known.seconds += at.seconds;
    }
    cells_.resize(aggregates_.size());
    cells_[entry->second].resize(subjects_.size());
    for (std::size_t subject = 0; subject < columns.size(); ++subject) {
      const Value& value = results.at(i, subject);
      Cell& cell = cells_[entry->second][columns[subject]];
      const bool node_wide = (results.subjects[subject].system_wide || header.query.counts_cpus()) &&
                             results.subjects[subject].name != kElapsedEvent;
      cell.node_wide = cell.node_wide || node_wide;
      if (value.applies && (!node_wide || !value.value || cell.nodes.insert(node).second))
        take(cell, value, rank);
    }
  }
}

Value RankMerger::Table::value_of(const Cell& cell, const Subject& subject, std::size_t expected) {
  if (cell.seen == 0) return {.applies = false};
  const Value& weakest_value = cell.weakest;
  Value value{
      .status = weakest_value.status, .reason = weakest_value.reason, .partial = weakest_value.partial};
  const std::uint32_t size = cell.spread.size;
  if (size == 0) return value;
  value.value = subject.adds_up ? cell.sum : cell.spread.mean;
  if (subject.adds_up) value.count = cell.count;
  value.spread = cell.spread;
  value.coverage = cell.coverage;
  value.running = static_cast<std::uint64_t>(std::min(cell.running, kMostSeconds * 1e9));
  if (cell.squared_errors > 0) value.error = std::sqrt(cell.squared_errors) / (subject.adds_up ? 1 : size);
  value.over_threshold = cell.over_threshold != 0;
  value.under_threshold = weakest_value.under_threshold && !value.over_threshold;
  value.out_of_range = cell.out_of_range;
  value.bottleneck = 2 * cell.bottleneck > size;
  mark_if_short(value, size, expected, cell.node_wide ? "nodes have a value" : "ranks have a value");
  return value;
}

Results RankMerger::Table::finish(std::uint32_t ranks, std::size_t absent, std::size_t nodes) && {
  for (std::size_t aggregate = 0; aggregate < cells_.size(); ++aggregate) {
    cells_[aggregate].resize(subjects_.size());
    const Aggregate& at = merged_.aggregates[aggregate];
    // A rank need not have every CPU, thread, cgroup or region.
    const bool in_all = merged_.aggregation == Aggregation::all && at.cgroup.empty() && at.region.empty();
    for (std::size_t subject = 0; subject < subjects_.size(); ++subject) {
      const Cell& cell = cells_[aggregate][subject];
      const std::size_t expected = cell.node_wide ? (in_all ? nodes : 0) : in_all ? ranks : cell.seen;
      Value& value = merged_.values.emplace_back(value_of(cell, merged_.subjects[subject], expected));
      if (at.thread < 0) mark_if_short(value, ranks, ranks + absent, "ranks left their totals");
    }
  }
  merged_.ranks = ranks;
  return std::move(merged_);
}

void RankMerger::add_notes(const Counts& counts) {
  for (const Error& note : counts.notes) {
    const bool is_of_file = note.place == counts.name;
    const auto [entry, is_new] = noted_.try_emplace(is_of_file ? count::without_place(note) : note.message(),
                                                    Noted{merged_.notes.size()});
    if (is_new) merged_.notes.push_back(note);
    if (is_of_file) ++entry->second.files;
  }
}

Result<void> RankMerger::add(const Counts& counts) {
  const Header& header = counts.header;
  if (header.rank) PMUKIT_TRY(roster_.add(*header.rank, counts.name));
  if (files_ != 0 && header.query.aggregation != merged_.header.query.aggregation) {
    return fail(ErrorKind::bad_input,
                format("its counts are broken down otherwise than those of {}", merged_.name),
                "report each alone", counts.name);
  }
  if (!counts.totals) {
    without_totals_.push_back(counts.name);
    return {};
  }
  add_notes(counts);
  const Times& times = counts.totals->times;
  if (files_ == 0) {
    merged_.name = counts.name;
    merged_.header = header;
    times_ = times;
  } else {
    times_ = {std::fmax(times_.elapsed, times.elapsed), sum_of_times(times_.user, times.user),
              sum_of_times(times_.system, times.system)};
  }
  const int rank =
      header.rank ? header.rank->number : rank_in_name(counts.name).value_or(static_cast<int>(files_));
  ++files_;
  nodes_.insert(node_of(header, rank));
  totals_.add(with_elapsed_time(*counts.totals), header, rank);
  if (counts.regions) regions_.add(*counts.regions, header, rank);
  has_regions_ = has_regions_ || counts.regions;
  return {};
}

Result<Counts> RankMerger::finish() && {
  if (files_ == 0)
    return fail(ErrorKind::bad_input, "none of the files has totals, which are what is merged",
                "report each alone");
  const auto and_more = [](std::size_t files) { return files > 1 ? format(" and {} more", files - 1) : ""; };
  for (const auto& [text, note] : noted_) merged_.notes[note.index].place += and_more(note.files);
  if (!without_totals_.empty()) {
    merged_.notes.push_back({ErrorKind::bad_input, "it has intervals but no totals, and is left out",
                             "report it alone", without_totals_.front() + and_more(without_totals_.size())});
  }
  if (const std::optional<Error> missing = roster_.note()) merged_.notes.push_back(*missing);
  const std::size_t absent = roster_.missing() + without_totals_.size();
  merged_.totals.emplace(std::move(totals_).finish(files_, absent, nodes_.size())).times = times_;
  if (has_regions_)
    merged_.regions.emplace(std::move(regions_).finish(files_, absent, nodes_.size())).times = times_;
  merged_.header.rank.reset();
  merged_.header.schedule = {};
  return std::move(merged_);
}

}  // namespace pmukit::saved
