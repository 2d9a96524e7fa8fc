#include "count/reading.hpp"

#include <algorithm>
#include <cmath>

namespace pmukit::count {
namespace {

/// value * whole / part, rounded to the nearest, and stopping at the largest count.
std::uint64_t extrapolate(std::uint64_t value, std::uint64_t whole, std::uint64_t part) {
  if (part >= whole) return value;
  const __uint128_t scaled = (static_cast<__uint128_t>(value) * whole + part / 2) / part;
  return static_cast<std::uint64_t>(std::min<__uint128_t>(scaled, UINT64_MAX));
}

std::uint64_t saturating_sum(std::uint64_t a, std::uint64_t b) { return a + std::min(b, UINT64_MAX - a); }

/// The variance of a scaled reading, which ran for some but not all of its time.
double scaling_variance(const Reading& reading, std::optional<double> noise) {
  const double unseen =
      static_cast<double>(reading.enabled - reading.running) / static_cast<double>(reading.running);
  const double seen = std::max(static_cast<double>(reading.value), 1.0);
  // However steady they looked, rare events are no more regular than a Poisson process.
  const double least = seen * (1 + unseen) * unseen;
  return std::max(least, noise ? *noise * unseen : seen * unseen * seen * unseen / 4);
}

}  // namespace

void Sum::add(const Reading& reading, std::optional<double> noise) {
  if (reading.lost) {
    ++lost_;
    return;
  }
  ++parts_;
  raw_ += reading.value;
  enabled_ += reading.enabled;
  running_ += std::min(reading.running, reading.enabled);
  if (reading.running == 0 && reading.enabled != 0) {
    starved_ += reading.enabled;
  } else {
    scaled_ = saturating_sum(scaled_, extrapolate(reading.value, reading.enabled, reading.running));
    if (reading.running < reading.enabled) variance_ += scaling_variance(reading, noise);
  }
}

Sum& Sum::operator+=(const Sum& other) {
  scaled_ = saturating_sum(scaled_, other.scaled_);
  raw_ += other.raw_;
  enabled_ += other.enabled_;
  running_ += other.running_;
  starved_ += other.starved_;
  variance_ += other.variance_;
  parts_ += other.parts_;
  lost_ += other.lost_;
  unsupported_ += other.unsupported_;
  return *this;
}

Sum Sum::of_scaled(std::uint64_t value, std::uint64_t enabled, std::uint64_t running) {
  Sum sum;
  sum.add({value, enabled, running});
  sum.scaled_ = value;
  sum.variance_ = 0;
  return sum;
}

Count Sum::count() const {
  Count count{.raw = raw_, .enabled = enabled_, .running = running_};
  if (parts_ == 0 && lost_ == 0 && unsupported_ != 0) count.status = Status::unsupported;
  if (parts_ == 0 || (enabled_ == starved_ && enabled_ + lost_ != 0)) return count;

  const std::uint32_t absent = lost_ + unsupported_;
  count.value = extrapolate(scaled_, enabled_, enabled_ - starved_);
  count.status = running_ == enabled_ && absent == 0 ? Status::exact : Status::estimated;
  count.coverage = running_ == enabled_ ? 1 : static_cast<double>(running_) / static_cast<double>(enabled_);
  if (absent != 0) count.coverage *= static_cast<double>(parts_) / (parts_ + absent);
  if (absent == 0 && running_ != enabled_) {
    count.error = 2 * std::sqrt(variance_) + static_cast<double>(*count.value - scaled_);
  }
  return count;
}

Count scale(const Reading& reading) {
  Sum sum;
  sum.add(reading);
  return sum.count();
}

}  // namespace pmukit::count
