// The figures beside well-known events. Each is a formula, which the metrics' engine evaluates.
#include <algorithm>
#include <array>
#include <map>

#include "count/resolved.hpp"

namespace pmukit::count {
namespace {

/// A generic event, without the core type that a hybrid CPU puts in its upper bits.
struct Generic {
  std::uint32_t type;
  std::uint32_t code;

  bool operator==(const Generic&) const = default;
};

constexpr Generic hardware(std::uint32_t code) { return {PERF_TYPE_HARDWARE, code}; }

constexpr Generic kCycles = hardware(PERF_COUNT_HW_CPU_CYCLES);
constexpr std::uint32_t kCacheMiss = PERF_COUNT_HW_CACHE_RESULT_MISS << 16;

constexpr std::string_view kQuotient = "count / base";
constexpr std::string_view kPercentage = "100 * count / base";
constexpr std::string_view kPerSecond = "1e9 * count / base";
constexpr std::string_view kUtilization = "count / 1e9 / duration_time";

struct Pairing {
  Generic event;
  Generic base;
  std::string_view formula;
  std::string_view unit;
  /// A portable metric that knows on which CPUs the pair makes sense.
  std::string_view metric;
};

constexpr std::array kPairings = {
    Pairing{hardware(PERF_COUNT_HW_INSTRUCTIONS), kCycles, kQuotient, "insn per cycle"},
    Pairing{hardware(PERF_COUNT_HW_BRANCH_MISSES), hardware(PERF_COUNT_HW_BRANCH_INSTRUCTIONS), kPercentage,
            "% of all branches", "branch_miss_rate"},
    Pairing{hardware(PERF_COUNT_HW_CACHE_MISSES), hardware(PERF_COUNT_HW_CACHE_REFERENCES), kPercentage,
            "% of all cache refs"},
    Pairing{hardware(PERF_COUNT_HW_STALLED_CYCLES_FRONTEND), kCycles, kPercentage, "% frontend cycles idle"},
    Pairing{hardware(PERF_COUNT_HW_STALLED_CYCLES_BACKEND), kCycles, kPercentage, "% backend cycles idle"},
};

std::optional<Generic> generic_of(const Event& event) {
  if (event.kind != EventKind::generic || !event.type) return std::nullopt;
  return Generic{*event.type, static_cast<std::uint32_t>(event.config[0])};
}

std::optional<Pairing> pairing_of(std::optional<Generic> event) {
  if (!event) return std::nullopt;
  if (event->type == PERF_TYPE_HW_CACHE && (event->code & kCacheMiss) != 0)
    return Pairing{*event, {event->type, event->code & ~kCacheMiss}, kPercentage, "% of accesses"};
  const auto* found = std::ranges::find(kPairings, *event, &Pairing::event);
  return found != kPairings.end() ? std::optional(*found) : std::nullopt;
}

class Proportioner {
 public:
  explicit Proportioner(Resolved& resolved) : resolved_(resolved) {
    for (Output& output : resolved.outputs) {
      if (!output.metric && !output.failure && !output.hidden) events_.push_back(&output);
    }
    const auto clock =
        std::ranges::find_if(events_, [](const Output* each) { return each->subject.is_clock; });
    if (clock != events_.end()) clock_ = *clock;
  }

  void add_all() {
    for (Output* output : events_) add(*output);
  }

 private:
  [[nodiscard]] const Event& event_of(const Output& output) const {
    return resolved_.event_of(output.inputs[0].members[0]);
  }

  /// Whether two events count the same work: the same privilege levels, CPUs and tasks.
  [[nodiscard]] bool see_the_same(const Output& a, const Output& b) const {
    const auto view = [&](const Output& output) {
      const Modifiers& m = event_of(output).modifiers;
      const Pmu* named_type = output.inputs[0].names_core_type ? event_of(output).pmu : nullptr;
      return std::tuple(named_type, m.exclude_user, m.exclude_kernel, m.exclude_idle, m.exclude_host,
                        m.exclude_guest);
    };
    return view(a) == view(b) && event_of(a).options == event_of(b).options;
  }

  /// Whether the metric is computed from generic events here, rather than from better ones.
  [[nodiscard]] bool takes_generic_events(std::string_view metric) const {
    Events events;
    return metrics::MetricSet::resolve(events, resolved_.platform, {.selections = {std::string(metric)}}) &&
           std::ranges::all_of(events, [](const Event& event) { return event.kind == EventKind::generic; });
  }

  [[nodiscard]] const Output* base_of(const Output& output, const Pairing& pairing) const {
    const auto base = std::ranges::find_if(events_, [&](const Output* other) {
      return generic_of(event_of(*other)) == pairing.base && see_the_same(output, *other);
    });
    if (base == events_.end()) return nullptr;
    return pairing.metric.empty() || takes_generic_events(pairing.metric) ? *base : nullptr;
  }

  void add(Output& output) {
    const Event& event = event_of(output);
    if (event.pmu->kind != PmuKind::software && !event.pmu->type) return;
    const std::optional<Pairing> pairing = pairing_of(generic_of(event));
    const Output* base = pairing ? base_of(output, *pairing) : nullptr;
    // A task's clock runs on every core type.
    const bool timed = clock_ != nullptr && event.options == event_of(*clock_).options &&
                       (resolved_.core_types.empty() || !output.inputs[0].names_core_type);
    if (output.subject.is_clock) {
      set(output, kUtilization, nullptr, "CPUs utilized");
    } else if (pairing && base != nullptr) {
      set(output, pairing->formula, base, pairing->unit);
    } else if (timed && generic_of(event) == kCycles) {
      set(output, kQuotient, clock_, "GHz");
    } else if (timed && output.subject.unit.empty() && event.pmu->kind != PmuKind::uncore) {
      set(output, kPerSecond, clock_, "/sec");
    }
  }

  void set(Output& output, std::string_view formula, const Output* base, std::string_view unit) {
    constexpr std::array<std::string_view, 2> kNames = {"count", "base"};
    metrics::MetricSet& compiled = formulas_[formula];
    if (compiled.empty())
      compiled = metrics::MetricSet::over_items(resolved_.platform, formula, kNames).value();
    output.proportion = {.formula = compiled, .unit = unit};
    if (base != nullptr) output.proportion->base = resolved_.outputs.index_of(*base);
  }

  Resolved& resolved_;
  std::vector<Output*> events_;
  const Output* clock_ = nullptr;
  std::map<std::string_view, metrics::MetricSet> formulas_;
};

}  // namespace

void add_proportions(Resolved& resolved) { Proportioner(resolved).add_all(); }

}  // namespace pmukit::count
