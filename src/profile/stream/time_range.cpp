#include "profile/stream/time_range.hpp"

#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::profile {
namespace {

using Bound = TimeRange::Bound;

/// False if it is neither empty nor a time.
bool read_bound(std::string_view text, std::optional<Bound>& bound) {
  text = trim(text);
  if (text.empty()) return true;
  Bound::Kind kind = Bound::Kind::seconds;
  if (text.ends_with('%')) {
    kind = Bound::Kind::percent;
    text.remove_suffix(1);
  } else if (text.starts_with('+')) {
    kind = Bound::Kind::offset;
    text.remove_prefix(1);
  }
  bound = {kind, parse_double(text).value_or(-1)};
  return bound->value >= 0 && bound->value <= (kind == Bound::Kind::percent ? 100 : 9e9);
}

}  // namespace

Result<TimeRange> TimeRange::parse(std::string_view text) {
  TimeRange range;
  bool valid = false;
  if (text.find("%/") != std::string_view::npos) {
    const auto [width, ordinal] = cut(text, '/');
    const auto slice = static_cast<double>(parse_unsigned(ordinal, 10).value_or(0));
    valid = read_bound(width, range.end) && range.end && slice >= 1 && range.end->value * (slice - 1) < 100;
    if (valid)
      range = {Bound{Bound::Kind::percent, range.end->value * (slice - 1)},
               Bound{Bound::Kind::percent, range.end->value * slice}};
  } else {
    const auto [start, end] = cut(text, text.find("%-") != std::string_view::npos ? '-' : ',');
    valid = read_bound(start, range.start) && read_bound(end, range.end);
  }
  const bool reversed = range.start && range.end && range.start->kind == range.end->kind &&
                        range.start->value > range.end->value;
  if (valid && !reversed) return range;
  return fail(ErrorKind::usage, format("'{}' is not a range of times", text),
              "give seconds from the start as in 0.5,2, percentages as in 10%,50%, or timestamps");
}

Interval TimeRange::within(const Interval& samples) const {
  const auto nanoseconds = [](double value) { return static_cast<std::uint64_t>(std::llround(value * 1e9)); };
  // `script` shows microseconds, so the first sample's timestamp may be a little before it.
  const auto is_timestamp = [&](const std::optional<Bound>& bound) {
    return bound && bound->kind == Bound::Kind::seconds && nanoseconds(bound->value) + 1000 > samples.first;
  };
  const bool timestamps = is_timestamp(start) || is_timestamp(end);
  const auto time_of = [&](const Bound& bound) {
    if (bound.kind == Bound::Kind::seconds && timestamps) return nanoseconds(bound.value);
    if (bound.kind != Bound::Kind::percent) return samples.first + nanoseconds(bound.value);
    return samples.first +
           nanoseconds(static_cast<double>(samples.last - samples.first) * bound.value / 1e11);
  };
  if (samples.first > samples.last) return {};
  return {start ? time_of(*start) : 0, end ? time_of(*end) : UINT64_MAX};
}

}  // namespace pmukit::profile
