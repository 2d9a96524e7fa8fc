#include "compat/pcp/perfevent/translate.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "events/encode/libpfm.hpp"
#include "tools/monitor/final_totals.hpp"

namespace pmukit::perfevent {
namespace {

using monitor::Per;

/// pmdaperfevent lists these under the PMU "software", which has no events in sysfs.
constexpr std::array<std::string_view, 9> kSoftwareEvents = {
    "alignment-faults", "context-switches", "cpu-clock",   "cpu-migrations", "emulation-faults",
    "major-faults",     "minor-faults",     "page-faults", "task-clock"};

/// The discovered events that are counted without being listed.
constexpr auto kDefaultEvents = std::to_array<std::string_view>(
    {"instructions", "inst_retired", "cpu-cycles", "cpu_cycles", "context-switches", "cpu-migrations",
     "page-faults", "major-faults", "tsc", "aperf", "mperf", "smi", "cas_count_*", "data_read*",
     "data_write*", "energy-*"});

struct RaplName {
  std::string_view name;
  std::string_view alias;  // Of the PMU "power".
  std::uint64_t PowerLimits::*limit = nullptr;
};
constexpr std::array<RaplName, 7> kRaplNames = {{{"RAPL:PACKAGE_ENERGY", "energy-pkg"},
                                                 {"RAPL:PP0_ENERGY", "energy-cores"},
                                                 {"RAPL:PP1_ENERGY", "energy-gpu"},
                                                 {"RAPL:DRAM_ENERGY", "energy-ram"},
                                                 {"RAPL:THERMAL_SPEC", {}, &PowerLimits::thermal_design},
                                                 {"RAPL:MINIMUM_POWER", {}, &PowerLimits::minimum},
                                                 {"RAPL:MAXIMUM_POWER", {}, &PowerLimits::maximum}}};

/// An event that a driver names.
struct Discovered {
  const Pmu* pmu = nullptr;  // Null for a software event.
  std::string_view name;
  std::string_view terms;

  [[nodiscard]] std::string spec(std::string_view pmu_name, std::string_view parameters = {}) const {
    return pmu == nullptr ? std::string(name) : format("{}/{}{}/", pmu_name, name, parameters);
  }
};

class Translator {
 public:
  Translator(const Platform& platform, const Topology& topology)
      : platform_(platform), result_{platform, topology} {
    for (const CpuPlace& place : topology.places) {
      online_.push_back(place.cpu);
      nodes_[place.node].push_back(place.cpu);
    }
  }

  Result<Translation> run(const Conf& conf, bool defaults) && {
    if (const PmuSection* section = PMUKIT_TRY(chosen_section(conf))) {
      std::for_each(section->lines.rbegin(), section->lines.rend(),
                    [&](const Line& line) { add_listed(line); });
    }
    add_discovered(conf.dynamic, defaults);
    if (defaults) add_portable();
    if (conf.cgroups) PMUKIT_TRY(add_cgroups(*conf.cgroups));
    result_.derived = conf.derived;
    result_.config.max_series = SIZE_MAX;  // PCP sends only what a client asks for.
    return std::move(result_);
  }

 private:
  /// The topmost that names a PMU of this machine.
  Result<const PmuSection*> chosen_section(const Conf& conf) {
    if (conf.sections.empty()) return nullptr;
    const std::vector<std::string_view> present = PMUKIT_TRY(libpfm_pmus(platform_));
    const auto is_present = [&](std::string_view name) {
      if (std::ranges::any_of(present, [&](std::string_view pmu) { return same_name(pmu, name); }))
        return true;
      // The catalog's libpfm4 may know no POWER or Arm PMU, but their models go by the same names.
      const std::string& model = platform_.model()->name();
      return !platform_.machine().core_pmus().empty() &&
             !platform_.machine().cpu().id.starts_with("GenuineIntel") &&
             resolve_model(platform_.model()->catalogs(), name) == model;
    };
    const auto found = std::ranges::find_if(conf.sections, [&](const PmuSection& section) {
      return std::ranges::any_of(section.pmus, is_present);
    });
    if (found != conf.sections.end()) return &*found;
    const std::span first_few(present.data(), std::min<std::size_t>(present.size(), 4));
    result_.notes.push_back({ErrorKind::other_cpu, "no section names a PMU of this machine",
                             format("it has {}", join(first_few, ", "))});
    return nullptr;
  }

  Result<CpuList> place(const Placement& placement) {
    switch (placement.rule) {
      case Placement::Rule::cpu:
        return CpuList();
      case Placement::Rule::cpu_rr:
        return CpuList{online_[next_cpu_++ % online_.size()]};
      case Placement::Rule::numbered:
        if (placement.number < online_.size()) return CpuList{online_[placement.number]};
        return fail(ErrorKind::bad_input, format("there is no CPU {}", placement.number),
                    format("give a number below {}", online_.size()));
      case Placement::Rule::node:
      case Placement::Rule::node_rr:
        break;
    }
    const std::size_t turn = placement.rule == Placement::Rule::node ? 0 : next_in_node_++;
    CpuList cpus;
    for (const auto& [node, members] : nodes_) cpus.push_back(members[turn % members.size()]);
    std::sort(cpus.begin(), cpus.end());
    return cpus;
  }

  monitor::Selection& selection(const CpuList& cpus, Per per, bool optional) {
    std::vector<monitor::Selection>& all = result_.config.selections;
    const auto [entry, is_new] = selections_.try_emplace({cpus, per, optional}, all.size());
    if (is_new) all.push_back({.per = per, .cpus = cpus, .optional = optional});
    return all[entry->second];
  }

  Result<void> count(Counter& counter, const std::string& spec, Dialect dialect) {
    Events events = PMUKIT_TRY(encode(platform_, spec, dialect));
    if (events.empty() || events.front().item != events.back().item) {
      return fail(ErrorKind::bad_input, "a line may name only one event", "put each on its own line");
    }
    counter.event = std::move(events.front());
    counter.subject = counter.name;
    selection(counter.cpus, Per::cpu, false).events.push_back({spec, counter.name, dialect, counter.place});
    return {};
  }

  /// Adds a counter that the file names. `choose` says how it is counted.
  template <class Choose>
  void add(const Line& line, const std::string& name, Choose choose) {
    Counter counter{.name = name, .place = line.place};
    if (!listed_.insert(name).second) return;
    const auto fill = [&]() -> Result<void> {
      if (line.fault) return fail(*line.fault);
      counter.cpus = PMUKIT_TRY(place(line.placement));
      return choose(counter);
    };
    if (Result<void> filled = fill(); !filled) counter.fault = std::move(filled.error());
    result_.counters.push_back(std::move(counter));
  }

  void add_listed(const Line& line) {
    add(line, line.event, [&](Counter& counter) -> Result<void> {
      const std::string_view prefix = cut(line.event, ':').first;
      if (same_name(prefix, "RAPL") && line.event.find("::") == std::string::npos)
        return choose_rapl(counter);
      if (line.raw_code) return count(counter, format("r{:x}", *line.raw_code), Dialect::perf);
      if (same_name(prefix, "RAW"))
        return fail(ErrorKind::bad_input, "its code is missing", "add rawcode=HEX");
      return count(counter, line.event, Dialect::libpfm);
    });
  }

  Result<void> choose_rapl(Counter& counter) {
    Suggester suggester(counter.name);
    for (const RaplName& rapl : kRaplNames) {
      suggester.consider(rapl.name);
      if (!same_name(rapl.name, counter.name)) continue;
      counter.limit = rapl.limit;
      counter.in_millijoules = rapl.limit == nullptr;
      return rapl.limit != nullptr ? Result<void>()
                                   : count(counter, format("power/{}/", rapl.alias), Dialect::perf);
    }
    return fail(ErrorKind::unknown_event, "unknown RAPL counter", suggester.remedy("see docs/monitoring.md"));
  }

  /// By "pmu.event".
  [[nodiscard]] std::map<std::string, Discovered> discover() const {
    std::map<std::string, Discovered> found;
    for (const std::string_view name : kSoftwareEvents) found[format("software.{}", name)] = {nullptr, name};
    for (const std::string& name : platform_.machine().pmu_names()) {
      const Pmu* pmu = platform_.machine().pmu(name);
      for (const Alias& alias : pmu->aliases)
        found[format("{}.{}", name, alias.name)] = {pmu, alias.name, alias.terms};
    }
    return found;
  }

  void add_discovered(const std::vector<Line>& dynamic, bool defaults) {
    const std::map<std::string, Discovered> found = discover();
    std::multimap<std::string, const Line*> wanted;
    for (const Line& line : dynamic) wanted.emplace(to_lower(line.event), &line);
    for (const auto& [name, event] : found) {
      if (!wanted.contains(to_lower(name))) add_unlisted(name, event, defaults);
      while (const auto entry = wanted.extract(to_lower(name))) add_dynamic(*entry.mapped(), name, event);
    }
    for (const auto& entry : wanted) {
      add(*entry.second, entry.second->event, [&](const Counter& counter) -> Result<void> {
        Suggester suggester(counter.name);
        for (const auto& each : found) suggester.consider(each.first);
        return fail(ErrorKind::unknown_event, "no PMU of this machine has that event",
                    suggester.remedy("see `pminfo perfevent.hwcounters`"));
      });
    }
  }

  /// A parameter becomes part of the name, so that one event can be listed for several chips or cores.
  void add_dynamic(const Line& line, std::string name, const Discovered& event) {
    std::string parameters;
    for (const std::string_view term : split(event.terms, ',')) {
      for (const auto& [key, value] : line.parameters) {
        if (term != key + "=?") continue;
        append(parameters, ",{}={}", key, value);
        append(name, "_{}_{}", key, value);
      }
    }
    add(line, name, [&](Counter& counter) {
      return count(counter, event.spec(event.pmu != nullptr ? event.pmu->name : "", parameters),
                   Dialect::perf);
    });
  }

  void add_unlisted(const std::string& name, const Discovered& event, bool defaults) {
    if (listed_.contains(name)) return;
    Counter& counter = result_.counters.emplace_back(Counter{.name = name});
    if (!defaults ||
        std::ranges::none_of(kDefaultEvents, [&](auto glob) { return matches_glob(glob, event.name); }))
      return;
    // All the boxes of an uncore are one choice, so that a portable total can share their counters.
    const bool boxed = event.pmu != nullptr && event.pmu->kind == PmuKind::uncore;
    const std::string spec = event.spec(event.pmu == nullptr ? ""
                                        : boxed              ? event.pmu->family
                                                             : event.pmu->name);
    counter.subject = "default " + spec;
    if (boxed) counter.box = event.pmu->name;
    if (const auto events = encode(platform_, spec, Dialect::perf)) {
      const auto own = std::ranges::find(*events, event.pmu, &Event::pmu);
      counter.event = own != events->end() ? *own : events->front();
    }
    if (chosen_.insert(spec).second)
      selection({}, boxed ? Per::box : Per::cpu, true)
          .events.push_back({spec, counter.subject, Dialect::perf});
  }

  Result<void> add_cgroups(const CgroupSection& section) {
    monitor::Selection jobs{.per = Per::machine, .cgroups = section.globs};
    for (const Line& line : section.events) jobs.events.push_back({.spec = line.event, .place = line.place});
    PMUKIT_TRY(monitor::finish_selection(jobs));
    for (monitor::EventChoice& choice : jobs.events) {
      choice.name = "cgroup." + choice.spec;
      if (!listed_.insert(choice.name).second) continue;
      result_.counters.push_back(
          {.name = choice.name, .place = choice.place, .subject = choice.name, .of_cgroups = true});
    }
    result_.config.selections.push_back(std::move(jobs));
    // pmcd's clients fetch some metrics at a time, so no one fetch shows that they have had a final total.
    result_.config.linger = monitor::FinalTotals::kLongestAbsence;
    return {};
  }

  void add_portable() {
    for (const char* name :
         {"memory_read_bytes", "memory_write_bytes", "memory_bytes", "package_energy", "dram_energy"}) {
      selection({}, Per::socket, true).metrics.push_back({name});
      result_.portable.push_back({.name = name, .kind = monitor::Kind::metric, .subject = name});
    }
  }

  const Platform& platform_;
  CpuList online_;
  std::map<int, CpuList> nodes_;
  std::size_t next_cpu_ = 0;
  std::size_t next_in_node_ = 0;
  std::set<std::string> listed_;
  std::set<std::string> chosen_;  // The specs of defaults.
  std::map<std::tuple<CpuList, Per, bool>, std::size_t> selections_;
  Translation result_;
};

}  // namespace

Result<Translation> translate(const Conf& conf, const Platform& platform, bool defaults) {
  if (!platform.model()) return fail(platform.model().error());
  Topology flat;
  for (const int cpu : PMUKIT_TRY(Result<CpuList>(platform.machine().online())))
    flat.places.push_back({.cpu = cpu, .core = cpu});
  return Translator(platform, platform.machine().topology().value_or(flat)).run(conf, defaults);
}

std::optional<double> sysfs_scale(const Platform& platform, const Event& event) {
  for (const Alias& alias : event.pmu->aliases) {
    if (alias.scale == 1) continue;
    const auto named = encode(platform, format("{}/{}/", event.pmu->name, alias.name), Dialect::perf);
    if (named && named->front().config == event.config) return alias.scale;
  }
  return std::nullopt;
}

}  // namespace pmukit::perfevent
