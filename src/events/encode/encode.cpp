#include "events/encode/encode.hpp"

#include <linux/perf_event.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/dialects.hpp"
#include "events/encode/generic.hpp"
#include "events/encode/resolve.hpp"
#include "events/encode/terms.hpp"

namespace pmukit {
namespace {

/// A list of every event of the largest model, on every box, gives about a tenth of this.
constexpr std::size_t kMostEvents = 1'000'000;

/// Some rows are another event's code, counted in user mode alone.
Result<void> apply_row_levels(Event& event) {
  if (!event.row || event.row->attribute("UserOnly").empty()) return {};
  Modifiers& modifiers = event.modifiers;
  if (modifiers.exclude_user)
    return fail(ErrorKind::usage, "it is defined for user mode alone", "leave out the privilege levels");
  modifiers.exclude_kernel = modifiers.exclude_hv = modifiers.levels_given = true;
  return {};
}

/// A driver may give a generic cache event a code that is known to miscount.
Result<void> check_cache_event(const Platform& platform, const Event& event) {
  if (event.kind != EventKind::generic || event.type != PERF_TYPE_HW_CACHE) return {};
  const GenericMapping mapping = generic_mapping(platform, event);
  if (!mapping.refused) return {};
  return fail(ErrorKind::unsupported, format("it would give a wrong count: {}", mapping.note));
}

/// A member's modifiers with its group's added, and a label that says so.
Result<void> add_group_modifiers(Event& event, std::string_view spec, std::string_view group) {
  std::string own = modifier_letters(event.modifiers);
  const Modifiers& given = event.modifiers;
  if (given.levels_given && !given.exclude_user && !given.exclude_kernel && !given.exclude_hv) own += "ukh";
  event.modifiers = PMUKIT_TRY(parse_modifiers(own, group));
  PMUKIT_TRY(apply_row_levels(event));
  if (event.label != spec) return {};
  const std::size_t end = spec.find_last_of(":/");
  const bool has_letters =
      end != spec.npos && (end + 1 == spec.size() || is_modifier_run(spec.substr(end + 1)));
  if (!has_letters) event.label += ':';
  for (const char letter : group) {
    if (!has_letters || letter == 'p' || spec.find(letter, end) == spec.npos) event.label += letter;
  }
  return {};
}

Result<void> append_event(Events& out, const Platform& platform, std::string_view spec, Dialect dialect) {
  if (spec.empty())
    return fail(ErrorKind::usage, "an event is missing", "remove the stray comma, or name an event");
  const std::size_t start = out.size();
  const std::uint32_t first_item = out.empty() ? 0 : out.back().item + 1;
  if (Result<void> read = encode_one(out, platform, spec, dialect); !read)
    return fail_at(spec, explain_unknown(platform, std::move(read.error())));
  for (Event& event : std::span(out).subspan(start)) {
    if (Result<void> complete = event.options.empty() ? Result<void>() : check_parameters(event); !complete)
      return fail_at(spec, std::move(complete.error()));
    if (Result<void> levels = apply_row_levels(event); !levels)
      return fail_at(spec, std::move(levels.error()));
    if (Result<void> sound = check_cache_event(platform, event); !sound)
      return fail_at(spec, std::move(sound.error()));
    if (event.label.empty()) event.label = std::string(spec);
    event.item += first_item;
  }
  if (out.size() > kMostEvents)
    return fail(ErrorKind::limit, format("the list has over {} events", kMostEvents));
  return {};
}

Result<void> append_item(Events& out, const Platform& platform, std::string_view item, Dialect dialect) {
  const auto group = parse_group(item);
  if (!group) return fail_at(item, group.error());
  if (!*group) return append_event(out, platform, item, dialect);

  const auto last =
      std::find_if(out.rbegin(), out.rend(), [](const Event& event) { return event.group.has_value(); });
  const std::uint32_t number = last == out.rend() ? 0 : last->group.value_or(0) + 1;
  for (const std::string_view member : split_specs((*group)->members, dialect)) {
    const std::size_t start = out.size();
    PMUKIT_TRY(append_event(out, platform, member, dialect));
    for (Event& event : std::span(out).subspan(start)) {
      event.group = number;
      if (!(*group)->modifiers.empty()) PMUKIT_TRY(add_group_modifiers(event, member, (*group)->modifiers));
    }
  }
  return {};
}

Result<void> append_list(Events& out, const Platform& platform, std::string_view list, Dialect dialect) {
  if (list.size() > kLongestSpec) {
    return fail(ErrorKind::limit, format("the list of events is longer than {} bytes", kLongestSpec),
                "give it in several parts");
  }
  if (is_single_event(list, dialect)) return append_event(out, platform, trim(list), dialect);
  for (const std::string_view item : split_specs(list, dialect)) {
    if (Result<void> added = append_item(out, platform, item, dialect); !added)
      return fail_at(list, added.error());
  }
  return {};
}

}  // namespace

Result<void> encode_into(Events& out, const Platform& platform, std::string_view spec, Dialect dialect) {
  const std::size_t start = out.size();
  Result<void> result = append_list(out, platform, spec, dialect);
  if (!result) out.resize(start);
  return result;
}

Result<Events> encode(const Platform& platform, std::string_view spec, Dialect dialect) {
  Events events;
  PMUKIT_TRY(encode_into(events, platform, spec, dialect));
  return events;
}

Result<void> check_bits_are_known(const Events& events) {
  for (const Event& event : events) {
    if (!event.place) continue;
    return fail(ErrorKind::unsupported, "an event at a symbol gets its code only as it is counted",
                "give it to `stat` or `record`", event.label);
  }
  return {};
}

}  // namespace pmukit
