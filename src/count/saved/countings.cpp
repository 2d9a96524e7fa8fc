#include "count/saved/countings.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "count/saved/reader.hpp"
#include "count/saved/writer.hpp"
#include "events/encode/encode.hpp"
#include "os/kernel/attr.hpp"

namespace pmukit::saved {
namespace {

Result<Catalogs> catalogs_of(const PlatformOptions& options) {
  const Platform opened = PMUKIT_TRY(Platform::open({.catalogs = options.catalogs}));
  if (!opened.model()) return fail(opened.model().error());
  return opened.model()->catalogs();
}

/// perf names a tracepoint but not its id, for which any distinct number serves.
std::vector<Tracepoint> named_tracepoints(std::span<const Subject> subjects) {
  std::set<std::string> names;
  for (const Subject& subject : subjects) {
    const std::vector<std::string_view> parts = split(subject.name, ':');
    if (parts.size() > 1 && subject.name.find('/') == std::string::npos && !is_modifier_run(parts[1]))
      names.insert(join(std::span(parts).first(2), ":"));
  }
  std::vector<Tracepoint> tracepoints;
  tracepoints.reserve(names.size());
  for (const std::string& name : names) tracepoints.push_back({name, tracepoints.size() + 1});
  return tracepoints;
}

const Pmu* pmu_named(const Platform& platform, std::string_view name) {
  const std::span<const Pmu* const> selected = platform.pmus(name);
  const auto found = std::ranges::find(selected, name, &Pmu::name);
  return found != selected.end() ? *found : nullptr;
}

Counting counting_of(const Platform& platform, const SavedCounter& counter) {
  Counting counting{.group = counter.group, .core_type = counter.core_type, .outcome = counter.outcome};
  const Pmu* pmu = pmu_named(platform, counter.pmu);
  const Result<Modifiers> modifiers = parse_modifiers(counter.modifiers);
  if (pmu == nullptr || !modifiers) return counting;
  counting.events.push_back({.pmu = pmu,
                             .kind = counter.kind,
                             .type = counter.type,
                             .config = counter.config,
                             .breakpoint_type = counter.breakpoint_type,
                             .modifiers = *modifiers,
                             .per_package = counter.per_package,
                             .snapshot = counter.snapshot,
                             .options = counter.options});
  return counting;
}

Counting counting_of(const Platform& platform, const Subject& subject) {
  // Some releases of perf leave out a PMU's last slash.
  const bool is_open = std::ranges::count(subject.name, '/') == 1 && !subject.name.starts_with("mem:");
  Events events =
      encode(platform, is_open ? subject.name + '/' : subject.name, Dialect::perf).value_or(Events());
  const bool names_pmu = subject.pmu.empty() && subject.name.find('/') != std::string::npos;
  const std::string box(names_pmu ? cut(subject.name, '/').first : subject.pmu);
  if (std::ranges::any_of(events, [&](const Event& event) { return event.pmu->name == box; }))
    std::erase_if(events, [&](const Event& event) { return event.pmu->name != box; });
  if (events.empty() || events.front().item != events.back().item) return {};

  const Event& event = events.front();
  // A number in another unit than the table's can't be turned back into a count.
  const bool is_raw = subject.unit.empty() || subject.unit == "ns";
  if (!is_raw && (!same_name(subject.unit, event.unit) || !(event.scale > 0))) return {};
  const bool on_one_type = events.size() == 1 && event.pmu->kind == PmuKind::core;
  Counting counting{.box = pmu_family(box) != box && event.pmu->kind == PmuKind::uncore ? box : "",
                    .core_type = on_one_type ? event.pmu->name : "",
                    .outcome = {.opened = 1},
                    .scale = is_raw ? 1 : event.scale};
  counting.events = std::move(events);
  return counting;
}

}  // namespace

Result<Platform> platform_of(const Header& header, const Frame& frame, const MetricChoice& choice) {
  const PlatformOptions& options = choice.platform;
  Catalogs catalogs = PMUKIT_TRY(catalogs_of(options));
  MachineFacts facts;
  if (!header.from_perf) {
    if (!options.sysroot.empty())
      return fail(ErrorKind::usage, "saved counts bring their own machine", "drop --sysroot");
    facts = PMUKIT_TRY(parse_machine(header.machine)).facts;
    for (const SavedCounter& counter : frame.counters) {
      const auto is_it = [&](const Tracepoint& known) { return known.name == counter.name; };
      if (counter.kind == EventKind::tracepoint && std::ranges::none_of(facts.tracepoints, is_it))
        facts.tracepoints.push_back({counter.name, counter.config[0]});
    }
  } else {
    if (!options.cpu.empty() || !options.sysroot.empty())
      facts = facts_of(PMUKIT_TRY(Platform::open(options)).machine(), [](std::string_view) { return true; });
    // Some formulas depend on the CPU's revision, which only an id tells.
    if (!model_of_id(catalogs, options.cpu).empty()) facts.cpu.id = options.cpu;
    facts.tracepoints = named_tracepoints(frame.results.subjects);
  }
  return Platform::make(Machine(std::move(facts)), std::move(catalogs),
                        options.cpu.empty() ? header.cpu : options.cpu);
}

Countings::Countings(Platform platform, const Header& header, const Frame& frame)
    : platform_(std::move(platform)) {
  for (const SavedCounter& counter : frame.counters) countings_.push_back(counting_of(platform_, counter));
  const Results& results = frame.results;
  for (std::size_t i = 0; header.from_perf && i < results.subjects.size(); ++i) {
    // The events of a group run for the same time.
    countings_.emplace_back(counting_of(platform_, results.subjects[i])).group = results.at(0, i).running;
  }
  for (std::size_t i = 0; i < countings_.size(); ++i) {
    if (!countings_[i].events.empty()) by_key_[key_of(countings_[i].events, false)].push_back(i);
  }
}

/// Only what changes a count: a pinned or precise event counts the same as a plain one.
std::string Countings::key_of(Events events, bool user_mode) const {
  for (Event& event : events) {
    const Modifiers given = std::exchange(event.modifiers, {});
    std::erase_if(event.options, [](const auto& option) {
      return option.first != "cpu" && option.first != "inherit" && option.first != "no-inherit" &&
             option.first != kLatencySum;
    });
    // perf marks these :u too, though they take no notice of it.
    const bool has_levels =
        event.pmu->kind == PmuKind::core || (event.pmu->kind == PmuKind::software && event.type &&
                                             event.type < PERF_TYPE_MAX && !kernel::is_clock(event));
    if (!has_levels) continue;
    Modifiers& kept =
        event.modifiers = {.exclude_user = given.exclude_user,
                           .exclude_kernel = given.exclude_kernel || (user_mode && !given.exclude_user),
                           .exclude_idle = given.exclude_idle,
                           .exclude_host = given.exclude_host,
                           .exclude_guest = given.exclude_guest};
    kept.exclude_hv = kept.exclude_user != kept.exclude_kernel;
  }
  return metrics::sharing_key(platform_, events);
}

std::vector<Countings::Copies> Countings::by_box(const std::string& key) const {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return {};
  std::map<std::string_view, Copies> boxes;
  for (const std::size_t index : found->second) boxes[countings_[index].box].push_back(index);
  if (boxes.contains("")) return {boxes[""]};
  std::vector<Copies> parts;
  parts.reserve(boxes.size());
  for (auto& [box, copies] : boxes) parts.push_back(std::move(copies));
  return parts;
}

std::vector<Countings::Copies> Countings::find(const Events& instances, bool user_mode) const {
  std::vector<Copies> parts = by_box(key_of(instances, user_mode));
  if (!parts.empty() || instances.size() == 1) return parts;
  for (const Event& instance : instances) {
    const std::vector<Copies> own = by_box(key_of({instance}, user_mode));
    if (own.empty()) return {};
    parts.insert(parts.end(), own.begin(), own.end());
  }
  return parts;
}

count::Sum Countings::sum_of(const Frame& frame, std::size_t aggregate, std::size_t counting) const {
  if (!frame.sums.empty()) return frame.sums[aggregate].sums[counting];
  const Value& value = frame.results.at(aggregate, counting);
  count::Sum sum;
  if (!value.applies) return sum;
  if (value.status == Status::unsupported) {
    sum.add_unsupported();
    return sum;
  }
  if (!value.value) return count::Sum::of_scaled(0, 1, 0);

  constexpr double kLargest = 1e19;
  constexpr double kLeastCoverage = 1e-5;  // perf prints less as 0.00.
  constexpr std::uint64_t kTime = 1'000'000'000;
  const double scale = countings_[counting].scale;
  const auto count = scale == 1 && value.count
                         ? *value.count
                         : static_cast<std::uint64_t>(std::min(std::round(*value.value / scale), kLargest));
  sum = count::Sum::of_scaled(count, kTime,
                              static_cast<std::uint64_t>(kTime * std::max(value.coverage, kLeastCoverage)));
  if (value.partial) sum.add_unsupported();
  return sum;
}

}  // namespace pmukit::saved
