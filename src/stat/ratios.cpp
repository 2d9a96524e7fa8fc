#include "stat/ratios.hpp"

#include <algorithm>
#include <array>

#include "os/kernel/attr.hpp"

namespace pmukit::stat {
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

struct Proportion {
  Generic event;
  Generic base;
  double factor;
  std::string_view unit;
};
constexpr std::array kProportions = {
    Proportion{hardware(PERF_COUNT_HW_INSTRUCTIONS), kCycles, 1, "insn per cycle"},
    Proportion{hardware(PERF_COUNT_HW_BRANCH_MISSES), hardware(PERF_COUNT_HW_BRANCH_INSTRUCTIONS), 100,
               "% of all branches"},
    Proportion{hardware(PERF_COUNT_HW_CACHE_MISSES), hardware(PERF_COUNT_HW_CACHE_REFERENCES), 100,
               "% of all cache refs"},
    Proportion{hardware(PERF_COUNT_HW_STALLED_CYCLES_FRONTEND), kCycles, 100, "% frontend cycles idle"},
    Proportion{hardware(PERF_COUNT_HW_STALLED_CYCLES_BACKEND), kCycles, 100, "% backend cycles idle"},
};

std::optional<Generic> generic_of(const Line& line) {
  if (line.event == nullptr || line.event->kind != EventKind::generic || !line.event->type) return {};
  return Generic{*line.event->type, static_cast<std::uint32_t>(line.event->config[0])};
}

std::optional<Proportion> proportion_of(Generic event) {
  if (event.type == PERF_TYPE_HW_CACHE && (event.code & kCacheMiss) != 0) {
    return Proportion{event, {event.type, event.code & ~kCacheMiss}, 100, "% of accesses"};
  }
  const auto* found = std::ranges::find(kProportions, event, &Proportion::event);
  return found != kProportions.end() ? std::optional(*found) : std::nullopt;
}

/// Whether two lines count the same work: the same privilege levels, core types, CPUs and tasks.
bool see_the_same(const Line& a, const Line& b) {
  const auto view = [](const Line& line) {
    const Modifiers& m = line.event->modifiers;
    return std::tuple(line.event->pmu, line.places.size(), m.exclude_user, m.exclude_kernel, m.exclude_idle,
                      m.exclude_host, m.exclude_guest);
  };
  return view(a) == view(b) && a.event->options == b.event->options;
}

Ratio per_second(double rate) {
  if (rate >= 1e9) return {rate / 1e9, "G/sec"};
  if (rate >= 1e6) return {rate / 1e6, "M/sec"};
  if (rate >= 1e3) return {rate / 1e3, "K/sec"};
  return {rate, "/sec"};
}

}  // namespace

Ratios::Ratios(std::span<const Line> lines) : lines_(lines.size()) {
  const auto find = [&](const auto& matches) -> std::optional<std::size_t> {
    const auto found = std::ranges::find_if(lines, matches);
    if (found == lines.end()) return std::nullopt;
    return static_cast<std::size_t>(found - lines.begin());
  };
  const auto is_clock = [](const Line& line) {
    return line.event != nullptr && kernel::is_clock(*line.event);
  };
  const std::optional<std::size_t> clock = find(is_clock);

  for (std::size_t i = 0; i < lines.size(); ++i) {
    const Line& line = lines[i];
    const std::optional<Generic> generic = generic_of(line);
    const std::optional<Proportion> proportion = generic ? proportion_of(*generic) : std::nullopt;
    const auto base = !proportion ? std::nullopt : find([&](const Line& other) {
      return generic_of(other) == proportion->base && see_the_same(line, other);
    });
    const bool timed = clock && line.event != nullptr && line.event->options == lines[*clock].event->options;
    if (is_clock(line)) {
      rules_.push_back({i, {}, 1e-9 / line.scale, "CPUs utilized"});
    } else if (base) {
      rules_.push_back({i, base, proportion->factor, proportion->unit});
    } else if (timed && generic == kCycles) {
      rules_.push_back({i, clock, lines[*clock].scale, "GHz"});
    } else if (timed && line.subject.unit.empty() && line.event->pmu->kind != PmuKind::uncore) {
      rules_.push_back({i, clock, 1e9 * lines[*clock].scale, {}});
    }
  }
}

void Ratios::apply(std::span<Row> rows, double seconds) const {
  for (std::size_t first = 0; first < rows.size(); first += lines_) {
    for (const Rule& rule : rules_) {
      Row& row = rows[first + rule.line];
      const double base = rule.base ? rows[first + *rule.base].value.value_or(0) : seconds;
      row.ratio.reset();
      if (!row.value || base <= 0) continue;
      const double value = *row.value / base * rule.factor;
      row.ratio = rule.unit.empty() ? per_second(value) : Ratio{value, rule.unit};
    }
  }
}

}  // namespace pmukit::stat
