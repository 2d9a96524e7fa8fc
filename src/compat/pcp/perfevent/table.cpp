#include "compat/pcp/perfevent/table.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"

namespace pmukit::perfevent {
namespace {

std::string pcp_name(std::string name, bool old_names) {
  for (std::size_t i = 0; i < name.size(); ++i) {
    char& c = name[i];
    const bool separates = c == '.' && i != 0 && i + 1 != name.size() && name[i - 1] != '.';
    if (old_names && (c == ':' || c == '-')) {
      c = '-';
    } else if (!is_letter(c) && !is_digit(c) && !separates && !(old_names && c == '=')) {
      c = '_';
    }
  }
  return name;
}

/// PCP tells instances apart by what comes before the first blank.
std::string instance_name(const std::string& cgroup) {
  std::string name;
  for (const char c : utf8::printable(cgroup)) c == ' ' ? name += "\\x20" : name += c;
  return name;
}

/// Puts `now` in the places that their CPUs had before.
void settle(Entry& entry, std::vector<Instance> now) {
  std::map<int, std::size_t> ids;
  for (const Instance& old : entry.instances) ids.emplace(old.cpu, ids.size());
  for (Instance& instance : now) {
    const auto known = ids.find(instance.cpu);
    (known != ids.end() ? entry.instances[known->second] : entry.instances.emplace_back()) =
        std::move(instance);
  }
}

}  // namespace

class TableBinder {
 public:
  TableBinder(Table& table, const Topology& topology, const monitor::Collector& collector)
      : table_(table), platform_(collector.platform()), topology_(topology) {
    std::map<std::string, int> earlier = std::exchange(table_.cgroups_, {});
    for (const monitor::SeriesSet* set : collector.series_sets()) {
      const int id = set->cgroup().empty() ? 0 : id_of(instance_name(set->cgroup()), earlier);
      for (const monitor::Series& series : set->series()) {
        if (set->cgroup().empty()) {
          series_[{series.exported->kind, series.exported->name}].push_back(&series);
        } else {
          of_cgroups_[series.exported->name].push_back({.terms = {{&series}}, .cgroup = id});
        }
      }
    }
    for (const monitor::Problem& problem : collector.problems())
      reasons_[{problem.kind, problem.name}] = problem.error.message();
  }

  void bind(const Translation& translation) {
    for (const Counter& counter : translation.counters) bound_.push_back(bind(counter));
    for (const Bound& each : bound_) {
      if (!each.counter->of_cgroups) by_name_.emplace(to_lower(each.counter->name), &each);
    }
    std::vector<Bound> derived;
    derived.reserve(translation.derived.size());
    for (const DerivedSection& section : translation.derived) derived.push_back(bind(section));

    // pmdaperfevent gives no PMID to what fails, so those come last.
    for (const bool failed : {false, true}) {
      for (const Bound& each : bound_) enter(each, false, failed);
      for (const Bound& each : derived) enter(each, true, failed);
    }
    for (const Counter& counter : translation.portable) {
      const bool redefined =
          std::ranges::count(translation.derived, counter.name, &DerivedSection::name) != 0;
      if (!redefined) enter(bind(counter), true, false);
    }
  }

 private:
  struct Bound {
    const Counter* counter = nullptr;
    std::string name;
    std::string place;
    std::vector<Instance> instances;
    std::string error;

    /// A discovered event that nobody asked for hasn't failed, and a portable total is just left out.
    [[nodiscard]] bool has_failed() const {
      return instances.empty() && !error.empty() &&
             (!place.empty() || counter->kind == monitor::Kind::metric);
    }
  };

  int id_of(const std::string& name, std::map<std::string, int>& earlier) {
    table_.cgroups_.insert(earlier.extract(name));
    const auto [entry, is_new] = table_.cgroups_.try_emplace(name, table_.next_cgroup_);
    if (is_new) table_.next_cgroup_ = table_.next_cgroup_ % INT32_MAX + 1;
    return entry->second;
  }

  void enter(const Bound& bound, bool derived, bool failed) {
    if (bound.has_failed() != failed) return;
    Entry* entry = table_.claim(bound.name, bound.place, derived);
    if (entry == nullptr) return;
    entry->error = bound.error;
    entry->of_cgroups = bound.counter != nullptr && bound.counter->of_cgroups;
    entry->of_cgroups ? void(entry->instances = bound.instances) : settle(*entry, bound.instances);
  }

  void report(Bound& bound, const Error& error, const std::string& place) {
    table_.faults_.push_back({error.kind, error.cause, error.remedy, format("{}: {}", place, bound.name)});
    bound.error = table_.faults_.back().message();
    bound.instances.clear();
  }

  [[nodiscard]] CpuPlace place_of(int cpu) const {
    const CpuPlace* place = topology_.place(cpu);
    return place != nullptr ? *place : CpuPlace{};
  }

  /// The CPU that names a series' instance.
  [[nodiscard]] int cpu_of(const monitor::Series& series) const {
    if (series.where.cpu >= 0) return series.where.cpu;
    if (series.box != nullptr) {
      for (const int cpu : series.box->cpus) {
        if (place_of(cpu).package == series.where.socket) return cpu;
      }
    }
    const auto first = std::ranges::find(topology_.places, series.where.socket, &CpuPlace::package);
    return first != topology_.places.end() ? first->cpu : topology_.places.front().cpu;
  }

  /// An uncore is read on its own CPUs, but its instances are named as the file places them. Each box is
  /// given to one instance only, so that the instances add up.
  [[nodiscard]] std::vector<Instance> rename(const std::vector<Instance>& boxes, const CpuList& cpus) const {
    std::vector<Instance> renamed;
    std::set<int> taken;
    for (const int cpu : cpus) {
      const auto distance = [&](const Instance& box) {
        const CpuPlace from = place_of(cpu), to = place_of(box.cpu);
        return std::tuple(from.package != to.package, from.die != to.die, from.core != to.core,
                          cpu != box.cpu);
      };
      const auto nearest = std::ranges::min_element(boxes, {}, distance);
      if (nearest == boxes.end() || std::get<0>(distance(*nearest)) || !taken.insert(nearest->cpu).second)
        continue;
      renamed.emplace_back(*nearest).cpu = cpu;
    }
    return renamed;
  }

  Result<std::vector<Instance>> limits_of(const Counter& counter) {
    std::vector<Instance> instances;
    for (const CpuPlace& place : topology_.places) {
      if (!counter.cpus.empty() && !has_cpu(counter.cpus, place.cpu)) continue;
      if (!table_.limits_.contains(place.cpu)) {
        table_.limits_.emplace(place.cpu, PMUKIT_TRY(read_power_limits(platform_.machine(), place.cpu)));
      }
      instances.push_back({.cpu = place.cpu, .constant = table_.limits_[place.cpu].*counter.limit});
    }
    return instances;
  }

  Bound bind(const Counter& counter) {
    Bound bound{&counter, counter.name, counter.place};
    if (counter.fault) {
      report(bound, *counter.fault, counter.place);
    } else if (counter.of_cgroups) {
      bound.error = reasons_[{counter.kind, counter.subject}];
      bound.instances = std::move(of_cgroups_[counter.subject]);
    } else if (counter.limit != nullptr) {
      const Result<std::vector<Instance>> instances = limits_of(counter);
      instances ? void(bound.instances = *instances) : report(bound, instances.error(), counter.place);
    } else {
      bound.error = reasons_[{counter.kind, counter.subject}];
      for (const monitor::Series* series : series_[{counter.kind, counter.subject}]) {
        if (series->box != nullptr && series->box->name != counter.box) continue;
        bound.instances.push_back(
            {cpu_of(*series), {{series, counter.in_millijoules ? 1000 * series->exported->scale : 1}}});
      }
      const bool is_uncore = counter.event && counter.event->pmu->kind == PmuKind::uncore;
      if (is_uncore && !counter.cpus.empty()) bound.instances = rename(bound.instances, counter.cpus);
    }
    return bound;
  }

  /// The first alternative whose events are all counted.
  Bound bind(const DerivedSection& section) {
    Bound bound{nullptr, section.name, section.place};
    std::optional<Error> first_fault;
    for (const std::vector<Line>& alternative : section.alternatives) {
      Result<std::vector<Instance>> sum = add_up(alternative);
      if (sum) {
        bound.instances = std::move(*sum);
        return bound;
      }
      if (!first_fault) first_fault = sum.error();
    }
    const Error error =
        first_fault.value_or(Error{ErrorKind::bad_input, "it lists no event", {}, section.place});
    report(bound, error, error.place);
    return bound;
  }

  [[nodiscard]] Result<const Bound*> member(const Line& line) const {
    if (line.fault) return fail(*line.fault);
    const auto found = by_name_.find(to_lower(line.event));
    if (found == by_name_.end()) {
      Suggester suggester(line.event);
      for (const Bound& each : bound_) suggester.consider(each.name);
      return fail(ErrorKind::unknown_event,
                  format("{} is in neither this CPU's section nor [dynamic]", line.event),
                  suggester.remedy("list it there"));
    }
    const Bound& base = *found->second;
    if (base.instances.empty() || base.counter->limit != nullptr) {
      const bool is_waiting = base.error.empty() && !base.counter->subject.empty();  // For released counters.
      if (!is_waiting) return fail(ErrorKind::unsupported, format("{} is not counted", line.event));
    }
    if (line.placement.rule == Placement::Rule::numbered && base.instances.size() > 1) {
      return fail(ErrorKind::bad_input,
                  format("{} names a CPU, but {} is counted on several", line.placement.number, line.event),
                  format("a scale needs a decimal point: {}.0", line.placement.number));
    }
    return &base;
  }

  Result<void> add_member(std::vector<Instance>& sum, const Line& line) const {
    const Bound& base = *PMUKIT_TRY(member(line));
    std::optional<double> scale = line.scale;
    if (line.perf_scale)
      scale = base.counter->event ? sysfs_scale(platform_, *base.counter->event) : std::nullopt;
    if (!scale)
      return fail(ErrorKind::bad_input, format("sysfs has no scale for {}", line.event),
                  "write one, such as 64.0");
    if (!sum.empty() && sum.size() != base.instances.size()) {
      return fail(ErrorKind::bad_input,
                  format("{} is counted on other CPUs than the events before it", line.event),
                  "give them the same CPU option");
    }
    for (std::size_t i = 0; i < base.instances.size(); ++i) {
      if (i == sum.size()) sum.push_back({base.instances[i].cpu});
      const Instance::Term& term = base.instances[i].terms[0];
      sum[i].terms.push_back({term.series, term.factor * *scale});
    }
    return {};
  }

  [[nodiscard]] Result<std::vector<Instance>> add_up(const std::vector<Line>& members) const {
    std::vector<Instance> sum;
    for (const Line& line : members) {
      if (auto added = add_member(sum, line); !added) return fail_at(line.place, added.error());
    }
    return sum;
  }

  using Key = std::pair<monitor::Kind, std::string>;
  Table& table_;
  const Platform& platform_;
  const Topology& topology_;
  std::map<Key, std::vector<const monitor::Series*>> series_;
  std::map<std::string, std::vector<Instance>> of_cgroups_;
  std::map<Key, std::string> reasons_;
  std::vector<Bound> bound_;
  std::map<std::string, const Bound*> by_name_;  // In lower case.
};

std::optional<double> Instance::value() const {
  double sum = 0;
  for (const Term& term : terms) {
    const monitor::Series& series = *term.series;
    if (!series.known) return std::nullopt;
    sum += term.factor *
           (series.exported->kind == monitor::Kind::event ? static_cast<double>(series.count) : series.value);
  }
  return terms.empty() ? std::nullopt : std::optional(sum);
}

std::optional<std::uint64_t> Instance::count() const {
  const std::optional<double> scaled = value();
  if (!scaled) return constant;
  return terms[0].factor == 1 ? terms[0].series->count : static_cast<std::uint64_t>(*scaled);
}

std::optional<double> Instance::duty_cycle() const {
  if (constant) return 1;
  return terms.empty() ? std::nullopt : std::optional(terms[0].series->duty_cycle);
}

Entry* Table::claim(const std::string& name, const std::string& place, bool derived) {
  const std::string full =
      format("perfevent.{}.{}", derived ? "derived" : "hwcounters", pcp_name(name, old_names_));
  auto known = indices_.find(full);
  if (known == indices_.end() && entries_.size() == kMostEntries) {
    faults_.push_back({ErrorKind::limit, format("events past PCP's limit of {} are left out", kMostEntries)});
    return nullptr;
  }
  if (known == indices_.end()) {
    known = indices_.emplace(full, entries_.size()).first;
    entries_.push_back({full, derived});
  }
  Entry& entry = entries_[known->second];
  if (entry.present || full == "perfevent.derived.active") {
    faults_.push_back(
        {ErrorKind::bad_input, format("the name {} is taken", full), "rename or remove this one", place});
    return nullptr;
  }
  entry.present = true;
  return &entry;
}

void Table::bind(const Translation& translation, const monitor::Collector& collector) {
  faults_ = translation.notes;
  for (Entry& entry : entries_) {
    entry.present = false;
    entry.error.clear();
    if (entry.of_cgroups) entry.instances.clear();
    for (Instance& instance : entry.instances) instance = {instance.cpu};
  }
  TableBinder(*this, translation.topology, collector).bind(translation);
}

}  // namespace pmukit::perfevent
