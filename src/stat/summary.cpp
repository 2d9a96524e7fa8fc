#include "stat/summary.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit::stat {
namespace {

constexpr std::string_view kNoCommandTimes = "it is known only for a whole run of the counted command";
constexpr std::string_view kWholeMachineOnly = "its formula holds only for the sum over the whole machine";

std::string label_of(const count::Bucket& bucket, count::Per per) {
  switch (per) {
    case count::Per::cpu:
      return format("CPU{}", bucket.cpu);
    case count::Per::core:
      return format("S{}-D{}-C{}", bucket.socket, bucket.die, bucket.core);
    case count::Per::die:
      return format("S{}-D{}", bucket.socket, bucket.die);
    case count::Per::socket:
      return format("S{}", bucket.socket);
    case count::Per::node:
      return format("N{}", bucket.node);
    case count::Per::thread:
      return bucket.thread < 0 ? "system" : format("{}-{}", tasks::name_of(bucket.thread), bucket.thread);
    case count::Per::all:
      break;
  }
  return {};
}

bool is_tool(const Event* event) { return event != nullptr && event->kind == EventKind::tool; }

/// In nanoseconds.
std::optional<double> tool_value(const Event& event, const Times& times) {
  const auto tool = static_cast<ToolEvent>(event.config[0]);
  const std::optional<double> seconds = tool == ToolEvent::duration_time ? times.elapsed
                                        : tool == ToolEvent::user_time   ? times.user
                                                                         : times.system;
  return seconds ? std::optional(std::round(*seconds * 1e9)) : std::nullopt;
}

void fill_tool(Row& row, const Event& event, const Times& times) {
  row.value = tool_value(event, times);
  if (!row.value) {
    row.reason = kNoCommandTimes;
    return;
  }
  row.whole = static_cast<std::uint64_t>(*row.value);
  row.running = static_cast<std::uint64_t>(times.elapsed * 1e9);
  row.status = Status::exact;
  row.coverage = 1;
}

std::string without_place(const Error& error) {
  return Error{.cause = error.cause, .remedy = error.remedy}.message();
}

/// "a, b, c and 7 more"
std::string name_some(std::span<const std::string> names) {
  constexpr std::size_t kNamed = 6;
  if (names.size() <= kNamed + 1) return join(names, ", ");
  return format("{} and {} more", join(names.first(kNamed), ", "), names.size() - kNamed);
}

}  // namespace

Summary::Summary(const Request& request, const Selection& selection, const count::Tally& tally)
    : request_(request), selection_(selection), tally_(tally), ratios_(selection.lines) {
  for (const Line& line : selection.lines) {
    Subject& subject = subjects_.emplace_back(line.subject);
    for (const plan::Place place : line.places) {
      subject.user_only = subject.user_only || tally.outcome(place).user_only;
      subject.system_wide = subject.system_wide || tally.outcome(place).system_wide;
    }
  }
  for (const count::Bucket& bucket : tally.buckets()) {
    const bool in_cgroup = bucket.cgroup >= 0 && request.scope;
    aggregates_.push_back({bucket, tally.cpus_in(aggregates_.size()), label_of(bucket, tally.per()),
                           in_cgroup ? request.scope->cgroups[static_cast<std::size_t>(bucket.cgroup)] : ""});
  }
}

bool Summary::is_partial() const {
  return (tally_.per() != count::Per::all && aggregates_.size() > 1) ||
         (request_.scope && !request_.scope->cpus.empty());
}

const Event& Summary::event_at(plan::Place place) const {
  const plan::Plan& plan = selection_.plan;
  return plan.events[plan.groups[place.group].members[place.member].event];
}

bool Summary::is_countable(const Line& line) const {
  if (line.failure) return false;
  if (line.metric) {
    const std::vector<std::uint32_t>& items = selection_.metrics.metrics()[*line.metric].items;
    return std::ranges::all_of(items, [&](std::uint32_t item) {
      return std::ranges::any_of(selection_.lines, [&](const Line& input) {
        return input.event != nullptr && input.event->item == item && is_countable(input);
      });
    });
  }
  const count::Sum sum = tally_.total(line.places);
  return is_tool(line.event) || (!sum.empty() && sum.count().status != Status::unsupported);
}

bool Summary::counts_anything() const {
  return std::ranges::any_of(selection_.lines, [&](const Line& line) {
    return line.subject.kind != Subject::Kind::input && is_countable(line);
  });
}

std::vector<Error> Summary::failures() const {
  std::vector<Error> errors;
  std::vector<std::vector<std::string>> labels;
  const auto add = [&](const Line& line, const Error& error) {
    const auto same = std::ranges::find_if(errors, [&](const Error& other) {
      return other.cause == error.cause && other.remedy == error.remedy;
    });
    const auto index = static_cast<std::size_t>(same - errors.begin());
    if (same == errors.end()) {
      errors.push_back(error);
      labels.emplace_back();
    }
    if (std::ranges::count(labels[index], line.subject.label) == 0)
      labels[index].push_back(line.subject.label);
  };
  for (const Line& line : selection_.lines) {
    if (line.failure) add(line, *line.failure);
    if (line.event == nullptr || is_tool(line.event)) continue;
    for (const plan::Place place : line.places) {
      if (const std::optional<Error>& failure = tally_.outcome(place).failure) add(line, *failure);
    }
    if (tally_.total(line.places).empty()) {
      add(line, {ErrorKind::unsupported, "none of the chosen CPUs or tasks can count it", "choose others"});
    }
  }
  for (std::size_t i = 0; i < errors.size(); ++i) errors[i].place = name_some(labels[i]);
  return errors;
}

std::vector<Error> Summary::caveats() const {
  std::vector<Error> caveats;
  std::vector<std::string> split;
  for (const Line& line : selection_.lines) {
    const std::string_view doubt =
        line.event != nullptr && line.event->row ? line.event->row->attribute("Unverified") : "";
    if (!doubt.empty() && is_countable(line)) {
      caveats.push_back(
          {ErrorKind::unsupported, format("it may count something else: {}", doubt), {}, line.subject.label});
    }
    if (line.metric && !selection_.plan.bundles[*line.metric].split.empty() && is_countable(line)) {
      split.push_back(line.subject.label);
    }
  }
  if (!split.empty()) {
    caveats.push_back({ErrorKind::conflict,
                       "its events don't fit in one group, so they are counted at different times",
                       "`pmukit plan` says why", name_some(split)});
  }
  return caveats;
}

void Summary::fill_event(Row& row, const Line& line, std::size_t bucket) const {
  const count::Sum sum = tally_.sum(bucket, line.places);
  if (sum.empty()) {
    row.applies = bucket == 0 && tally_.total(line.places).empty();
    row.status = Status::unsupported;
    if (row.applies) row.reason = tally_.reason(sum, line.places);
    return;
  }
  const count::Count count = sum.count();
  row.status = count.status;
  row.coverage = count.coverage;
  row.running = count.running;
  if (count.status != Status::exact) row.reason = tally_.reason(sum, line.places);
  if (!count.value) return;
  const std::uint64_t number = request_.scale ? *count.value : count.raw;
  row.value = static_cast<double>(number) * line.scale;
  if (line.scale == 1) row.whole = number;
  if (count.error && request_.scale) row.error = *count.error * line.scale;
  if (count.error && !request_.scale) {
    row.reason = format("multiplexed and not scaled: it covers {:.1f}% of the time", 100 * count.coverage);
  }
}

void Summary::fill_metrics(std::span<Row> rows, std::size_t bucket, const Times& times) const {
  // Metrics are the last lines. Each reads the copy of an event that is in its own group.
  const std::size_t first = rows.size() - selection_.metrics.metrics().size();
  std::vector<plan::Place> places;
  std::string reason;
  const auto read = [&](std::size_t metric, std::uint32_t item) -> metrics::Input {
    places.clear();
    for (const plan::Place place : selection_.lines[first + metric].places) {
      if (event_at(place).item == item) places.push_back(place);
    }
    if (places.empty()) places.assign(tally_.places_of(item).begin(), tally_.places_of(item).end());
    if (const Event& event = event_at(places.front()); is_tool(&event)) {
      const std::optional<double> value = tool_value(event, times);
      if (!value) return {.reason = kNoCommandTimes};
      return {.count = *value, .status = Status::exact, .coverage = 1};
    }
    const count::Sum sum = tally_.sum(bucket, places);
    const count::Count count = sum.count();
    if (!count.value) reason = tally_.reason(sum, places);
    return {static_cast<double>(count.value.value_or(0)), count.status, count.coverage, 0, reason};
  };
  std::vector<metrics::Value> values = selection_.metrics.evaluate(read, times.elapsed);
  for (std::size_t metric = 0; metric < values.size(); ++metric) {
    const Line& line = selection_.lines[first + metric];
    metrics::Value& value = values[metric];
    Row& row = rows[first + metric];
    row.applies =
        !tally_.sum(bucket, line.places).empty() || (bucket == 0 && tally_.total(line.places).empty());
    if (value.value && is_partial() && selection_.metrics.metrics()[metric].whole_machine) {
      value = {.status = value.status, .coverage = value.coverage, .reason = std::string(kWholeMachineOnly)};
    }
    row.value = value.value;
    row.status = value.status;
    row.coverage = value.coverage;
    row.reason = std::move(value.reason);
    if (row.reason.empty() && value.status == Status::estimated)
      row.reason = "some of its events are estimated";
    row.over_threshold = value.over_threshold.value_or(false);
    row.bottleneck = value.bottleneck;
  }
}

void Summary::fill(std::vector<Row>& rows, const Times& times, std::string_view missed) const {
  const std::vector<Line>& lines = selection_.lines;
  rows.clear();
  rows.reserve(aggregates_.size() * lines.size());
  for (std::size_t bucket = 0; bucket < aggregates_.size(); ++bucket) {
    for (std::size_t i = 0; i < lines.size(); ++i) {
      Row& row = rows.emplace_back();
      row.subject = &subjects_[i];
      row.aggregate = &aggregates_[bucket];
      if (lines[i].metric) continue;
      if (const std::optional<Error>& failure = lines[i].failure) {
        row.applies = bucket == 0;
        row.status = Status::unsupported;
        row.reason = without_place(*failure);
      } else if (is_tool(lines[i].event)) {
        row.applies = bucket == 0;
        fill_tool(row, *lines[i].event, times);
      } else {
        fill_event(row, lines[i], bucket);
      }
    }
    if (!selection_.metrics.empty()) fill_metrics(std::span(rows).last(lines.size()), bucket, times);
  }
  if (missed.empty()) return;
  for (Row& row : rows) {
    if (row.status != Status::unsupported) {
      row = {.subject = row.subject,
             .aggregate = row.aggregate,
             .applies = row.applies,
             .reason = std::string(missed)};
    }
  }
}

void Summary::complete(Report& report) const {
  report.per = tally_.per();
  report.subjects = subjects_.size();
  if (request_.scale) ratios_.apply(report.rows, report.times.elapsed);
}

}  // namespace pmukit::stat
