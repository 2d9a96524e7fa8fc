#include "tools/scan/sweep.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "events/encode/resolve.hpp"
#include "events/spec/perf_syntax.hpp"

namespace pmukit::scan {
namespace {

Failure too_many_combinations() {
  return fail(ErrorKind::limit, format("a sweep has at most {} combinations", kMostCombinations),
              "narrow a range, or sweep one field at a time");
}

Result<Axis> parse_axis(std::string_view field, std::string_view range) {
  const std::size_t dots = range.find("..");
  const auto first = parse_unsigned(trim(range.substr(0, dots)));
  const auto last = parse_unsigned(trim(range.substr(dots + 2)));
  if (!first || !last || *last < *first) {
    return fail(ErrorKind::usage, format("'{}' is not a range", range),
                "write FIRST..LAST with the lower number first, as in 0..255 or 0x10..0x1f");
  }
  if (*last - *first >= kMostCombinations) return too_many_combinations();
  return Axis{.field = to_lower(field), .first = *first, .size = *last - *first + 1};
}

/// The bits that an axis sets.
Result<Field> field_of(const Pmu& pmu, const Axis& axis) {
  if (const auto word = config_word(axis.field))
    return Field{axis.field, static_cast<std::uint8_t>(*word), UINT64_MAX};
  if (const Field* field = pmu.field(axis.field)) return *field;
  return fail(ErrorKind::usage, format("'{}' sets no bits of the event, so it can't be swept", axis.field),
              "sweep `config`, or a field that `pmukit list --pmus` shows");
}

}  // namespace

Result<Sweep> Sweep::parse(const Platform& platform, std::string_view spec) {
  auto parsed = [&]() -> Result<Sweep> {
    Sweep sweep;
    std::string_view rest = trim(spec);
    const PerfSyntax syntax = PMUKIT_TRY(parse_perf(rest));
    for (const TermSyntax& term : PMUKIT_TRY(parse_terms(syntax.terms.value_or("")))) {
      if (!term.value || term.value->find("..") == std::string_view::npos) continue;
      sweep.axes_.push_back(PMUKIT_TRY(parse_axis(term.key, *term.value)));
      sweep.between_.emplace_back(rest.data(), term.value->data());
      rest.remove_prefix(sweep.between_.back().size() + term.value->size());
    }
    sweep.between_.emplace_back(rest);
    PMUKIT_TRY(sweep.check(platform));
    return sweep;
  }();
  if (parsed) return parsed;
  Error error = parsed.error();
  if (error.kind != ErrorKind::bad_input) error.place = spec;
  return fail(std::move(error));
}

Result<void> Sweep::check(const Platform& platform) {
  if (axes_.empty()) {
    return fail(ErrorKind::usage, "there is no range to sweep",
                "write one as in 'cpu/event=0xc0,umask=0..255/'");
  }
  std::size_t points = 1;
  for (const Axis& axis : axes_) {
    points *= axis.size;
    if (points > kMostCombinations) return too_many_combinations();
  }
  std::size_t stride = points;
  for (Axis& axis : axes_) axis.stride = stride /= axis.size;
  const Events widest = PMUKIT_TRY(events_at(platform, points - 1));
  pmu_ = widest.front().pmu;
  if (widest.back().item != 0 || pmu_ == &platform.builtin(BuiltinPmu::tool)) {
    return fail(ErrorKind::usage, "a sweep is of one event that the kernel counts");
  }
  for (const Event& event : widest) {
    if (event.pmu == pmu_ || (event.pmu->kind != PmuKind::core && event.pmu->family == pmu_->family))
      continue;
    return fail(ErrorKind::ambiguous,
                format("a code means different things to {} and {}", pmu_->name, event.pmu->name),
                "name one of them");
  }
  Config swept{};
  for (const Axis& axis : axes_) {
    const Field field = PMUKIT_TRY(field_of(*pmu_, axis));
    if ((swept.at(field.word) & field.mask) != 0) {
      return fail(ErrorKind::usage, format("'{}' shares bits with another swept term", axis.field),
                  "sweep only one of them");
    }
    swept.at(field.word) |= field.mask;
  }
  return {};
}

std::string Sweep::values_at(std::size_t point) const {
  std::string text;
  for (const Axis& axis : axes_)
    append(text, "{}{}={:#x}", text.empty() ? "" : ",", axis.field, axis.value_at(point));
  return text;
}

std::string Sweep::spec_at(std::size_t point) const {
  std::string text;
  for (std::size_t i = 0; i < axes_.size(); ++i) text += between_[i] + hex(axes_[i].value_at(point));
  return text + between_.back();
}

Result<Events> Sweep::events_at(const Platform& platform, std::size_t point) const {
  return encode(platform, spec_at(point), Dialect::perf);
}

}  // namespace pmukit::scan
