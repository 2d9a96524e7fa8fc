#include "tools/scan/annotate.hpp"

#include <bit>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/resolve.hpp"
#include "tools/browse/entry_events.hpp"

namespace pmukit::scan {
namespace {

/// The parts are mostly counted in other runs than the whole, and no two runs are quite alike.
constexpr double kSumTolerance = 0.02;

/// Event codes and thresholds are numbers, whose bits mean nothing apart.
bool may_be_mask(const Axis& axis) {
  return axis.field != "event" && axis.field != "cmask" && axis.field != "ldlat" &&
         !axis.field.starts_with("thresh") && config_word(axis.field) != 0U;
}

/// "0x1+0x4", if the point's count is that of its bits on this axis together.
std::optional<std::string> summed_bits(const Axis& axis, std::span<const Point> points, std::size_t index) {
  const std::uint64_t mask = axis.value_at(index);
  if (std::popcount(mask) < 2) return std::nullopt;
  std::vector<std::string> bits;
  double sum = 0;
  for (std::uint64_t left = mask; left != 0; left &= left - 1) {
    const std::uint64_t bit = std::uint64_t{1} << std::countr_zero(left);
    if (bit < axis.first) return std::nullopt;
    const Point& part = points[index - (mask - bit) * axis.stride];
    if (part.state != State::counted && part.state != State::silent) return std::nullopt;
    sum += static_cast<double>(part.value);
    bits.push_back(hex(bit));
  }
  if (std::abs(static_cast<double>(points[index].value) - sum) > kSumTolerance * sum) return std::nullopt;
  return join(bits, "+");
}

}  // namespace

Result<void> add_names(const Platform& platform, const Sweep& sweep, std::span<Point> points) {
  const browse::NamesByConfig names = PMUKIT_TRY(browse::names_by_config(platform, sweep.pmu()));
  for (Point& point : points) {
    const auto found = names.find(point.config);
    if (point.state != State::not_reached && found != names.end()) point.names = found->second;
  }
  return {};
}

void mark_sums(const Sweep& sweep, std::span<Point> points) {
  for (const Axis& axis : sweep.axes()) {
    for (std::size_t index = 0; index < points.size() && may_be_mask(axis); ++index) {
      if (points[index].state != State::counted) continue;
      if (const auto bits = summed_bits(axis, points, index))
        points[index].sum_of = format("{} {}", axis.field, *bits);
    }
  }
}

}  // namespace pmukit::scan
