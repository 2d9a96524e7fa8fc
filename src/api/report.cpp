#include "pmukit/report.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "pmukit/regions.hpp"

namespace pmukit {
namespace {

std::string shown_value(const Measurement& measurement) {
  if (!measurement.value) {
    if (measurement.status == Status::unsupported) return "<unsupported>";
    return measurement.status == Status::not_counted ? "<not counted>" : "<no value>";
  }
  if (measurement.count && static_cast<double>(*measurement.count) == *measurement.value)
    return format("{:L}", *measurement.count);
  const bool tiny = *measurement.value != 0 && std::abs(*measurement.value) < 0.1;
  return tiny ? format("{:.3g}", *measurement.value) : format("{:.3f}", *measurement.value);
}

void append_measurements(std::string& out, const Report& report, std::size_t indent) {
  std::size_t unit_width = 0;
  for (const Measurement& each : report.measurements) unit_width = std::max(unit_width, each.unit.size());
  for (const Measurement& each : report.measurements) {
    append(out, "{:{}}{:>18} {:<{}} {}", "", indent, shown_value(each), each.unit, unit_width,
           utf8::printable(each.name));
    if (!each.reason.empty()) {
      append(out, "  ({})", utf8::printable(each.reason));
    } else if (each.status == Status::estimated) {
      append(out, "  (estimated from {:.1f}% of the time)", 100 * each.coverage);
    }
    if (each.status == Status::simulated) out += "  (simulated)";
    out += '\n';
  }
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

const RegionReport* RegionsReport::find(std::string_view path) const {
  const auto found = std::find_if(regions.begin(), regions.end(),
                                  [&](const RegionReport& each) { return each.path == path; });
  return found == regions.end() ? nullptr : &*found;
}

std::string RegionsReport::text() const {
  std::string out;
  for (const RegionReport& region : regions) {
    append(out, "{:{}}{}: {:L} call{} on {} thread{}, {:.6f} s\n", "", 2 * region.depth,
           utf8::printable(region.name), region.calls, region.calls == 1 ? "" : "s", region.threads,
           region.threads == 1 ? "" : "s", region.seconds);
    append_measurements(out, region.report, 2 * region.depth);
  }
  append_notes(out, notes);
  return out;
}

}  // namespace pmukit
