#include "pmukit/report.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "pmukit/regions.hpp"

namespace pmukit {
namespace {

std::string shown_number(double number) {
  return number != 0 && std::abs(number) < 0.1 ? format("{:.3g}", number) : format("{:.3f}", number);
}

std::string shown_value(const Measurement& measurement) {
  if (!measurement.value) {
    if (measurement.status == Status::unsupported) return "<unsupported>";
    return measurement.status == Status::not_counted ? "<not counted>" : "<no value>";
  }
  if (measurement.count && static_cast<double>(*measurement.count) == *measurement.value)
    return format("{:L}", *measurement.count);
  return shown_number(*measurement.value);
}

void append_spread(std::string& out, const Spread& spread, bool of_counts) {
  const auto shown = [&](double number) {
    return of_counts && number < 1e18 ? format("{:L}", std::llround(number)) : shown_number(number);
  };
  append(out, "  [min {}, mean {}, max {}, imbalance {:.1f}%]", shown(spread.min), shown(spread.mean),
         shown(spread.max), 100 * spread.imbalance());
}

void append_measurements(std::string& out, const Report& report, std::size_t indent,
                         std::span<const std::optional<Spread>> spreads = {}) {
  std::size_t unit_width = 0;
  for (const Measurement& each : report.measurements) unit_width = std::max(unit_width, each.unit.size());
  for (std::size_t i = 0; i < report.measurements.size(); ++i) {
    const Measurement& each = report.measurements[i];
    append(out, "{:{}}{:>18} {:<{}} {}", "", indent, shown_value(each), each.unit, unit_width,
           utf8::printable(each.name));
    if (const std::optional<Spread> spread = i < spreads.size() ? spreads[i] : std::nullopt)
      append_spread(out, *spread, each.count && static_cast<double>(*each.count) == each.value);
    if (!each.reason.empty()) {
      append(out, "  ({})", utf8::printable(each.reason));
    } else if (each.status == Status::estimated) {
      append(out, "  (estimated from {:.1f}% of the time)", 100 * each.coverage);
    }
    if (each.status == Status::simulated) out += "  (simulated)";
    out += '\n';
  }
}

/// A line for each, with the measurements that the region has a value of.
void append_threads(std::string& out, const RegionReport& region) {
  constexpr std::size_t kMostShown = 256;
  const std::size_t indent = 2 * region.depth + 4;
  const std::size_t shown = std::min(region.per_thread.size(), kMostShown);
  for (const ThreadReport& own : std::span(region.per_thread).first(shown)) {
    append(out, "{:{}}thread {}-{}: {:L} call{}, {:.6f} s", "", indent, utf8::printable(own.comm), own.thread,
           own.calls, own.calls == 1 ? "" : "s", own.seconds);
    for (std::size_t i = 0; i < own.report.measurements.size(); ++i) {
      const Measurement& each = own.report.measurements[i];
      if (!region.report.measurements[i].value) continue;
      append(out, ", {}{} {}{}", shown_value(each), each.value && !each.unit.empty() ? " " + each.unit : "",
             utf8::printable(each.name), each.status == Status::estimated ? " (estimated)" : "");
    }
    out += '\n';
  }
  if (shown < region.threads) append(out, "{:{}}and {:L} more threads\n", "", indent, region.threads - shown);
}

void append_notes(std::string& out, const std::vector<std::string>& notes) {
  for (const std::string& note : notes) append(out, "note: {}\n", utf8::printable(note));
}

}  // namespace

Measurement Report::operator[](std::string_view name) const {
  for (const Measurement& each : measurements) {
    if (same_name(each.name, name)) return each;
  }
  return {.name = std::string(name), .reason = "it was not asked for"};
}

std::string Report::text() const {
  std::string out;
  append_measurements(out, *this, 0);
  append_notes(out, notes);
  return out;
}

std::optional<Spread> RegionReport::spread(std::string_view measurement) const {
  for (std::size_t i = 0; i < std::min(spreads.size(), report.measurements.size()); ++i) {
    if (same_name(report.measurements[i].name, measurement)) return spreads[i];
  }
  return std::nullopt;
}

const RegionReport* RegionsReport::find(std::string_view path) const {
  const auto found = std::find_if(regions.begin(), regions.end(),
                                  [&](const RegionReport& each) { return each.path == path; });
  return found == regions.end() ? nullptr : &*found;
}

std::string RegionsReport::text() const {
  std::string out;
  for (const RegionReport& region : regions) {
    append(out, "{:{}}{}: {:L} call{} on {} thread{}, {:.6f} s", "", 2 * region.depth,
           utf8::printable(region.name), region.calls, region.calls == 1 ? "" : "s", region.threads,
           region.threads == 1 ? "" : "s", region.seconds);
    if (region.spread_of_seconds)
      append(out, ", imbalance {:.1f}%", 100 * region.spread_of_seconds->imbalance());
    out += '\n';
    append_measurements(out, region.report, 2 * region.depth, region.spreads);
    if (region.threads > 1) append_threads(out, region);
  }
  append_notes(out, notes);
  return out;
}

}  // namespace pmukit
