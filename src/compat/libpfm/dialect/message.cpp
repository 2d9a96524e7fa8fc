// What a refusal in libpfm4's dialect says to the user.
#include "base/format.hpp"
#include "base/suggest.hpp"
#include "compat/libpfm/dialect/resolve.hpp"
#include "events/encode/resolve.hpp"

namespace pmukit::libpfm {
namespace {

std::string list_masks(const Tables& tables, const EventRecord& event, MaskSet masks) {
  constexpr std::size_t kMostListed = 12;
  std::vector<std::string_view> names;
  for (const std::size_t mask : masks) {
    if (mask < event.masks.count) names.push_back(tables.text(tables.mask(event, mask).entry.name));
  }
  if (names.size() <= kMostListed) return join(names, ", ");
  return format("{} and {} more", join(std::span(names).first(kMostListed), ", "),
                names.size() - kMostListed);
}

std::string attribute_remedy(const Tables& tables, const Refusal& refusal, const Resolution& resolution) {
  if (refusal.subject == "p" || refusal.subject == "pp" || refusal.subject == "ppp") {
    return format("libpfm4 writes it as precise={}", refusal.subject.size());
  }
  const EventRecord* event = resolution.parsed.event;
  if (event == nullptr) return "write each modifier by itself, as in :u:k:c=2";
  Suggester suggester(refusal.subject);
  for (const MaskRecord& mask : tables.masks(*event)) suggester.consider(tables.text(mask.entry.name));
  std::vector<std::string_view> names;
  for (const ModifierRecord& modifier : tables.modifiers(*event)) {
    if (has_modifier(modifier, resolution.layer)) names.push_back(tables.text(modifier.entry.name));
  }
  for (std::size_t i = 0; i < kSettings; ++i) {
    if ((settings_of(*event, resolution.layer) & ~resolution.withheld & bit(i)) == 0) continue;
    names.push_back(tables.text(tables.setting(static_cast<Setting>(i)).name));
  }
  std::string modifiers = format("its modifiers are {}", join(names, ", "));
  if (event->masks.count == 0) return modifiers;
  const std::string all =
      format("its masks are {}; {}", list_masks(tables, *event, {~0ULL, ~0ULL}), modifiers);
  return refusal.subject.size() > 2 ? suggester.remedy(all) : all;
}

std::string range_of(const Refusal& refusal) {
  if (refusal.most == 0) return format("write {}=NUMBER", refusal.subject);
  if (refusal.most == UINT64_MAX) return format("it is at least {}", refusal.least);
  return format("it takes {} {} {}", refusal.least, refusal.most == refusal.least + 1 ? "or" : "to",
                refusal.most);
}

}  // namespace

Failure explain(const Tables& tables, const Spec& spec, const Refusal& refusal,
                const Resolution& resolution) {
  const auto usage = [](std::string cause, std::string remedy) {
    return fail(ErrorKind::usage, std::move(cause), std::move(remedy));
  };
  const std::string_view subject = refusal.subject;
  const EventRecord* event = resolution.parsed.event;
  switch (refusal.reason) {
    case Reason::separator:
      return usage("libpfm4's dialect has no commas or spaces in an event",
                   "join its attributes with colons");
    case Reason::unknown_attribute:
      if (subject.empty()) return usage("an attribute is empty", "remove the stray ':' or '.'");
      return usage(format("{} has no unit mask or modifier '{}'", spec.event, subject),
                   attribute_remedy(tables, refusal, resolution));
    case Reason::bad_number_mask:
      if (event != nullptr && event->number_field.width == 0) {
        return usage(format("{} takes no number as its unit mask", spec.event), "name a mask instead");
      }
      return usage(format("'{}' can't stand here", subject),
                   "give either unit masks by name, or one number such as 0x3f");
    case Reason::bad_value:
      return usage(format("the value of {} is missing or wrong", subject), range_of(refusal));
    case Reason::repeated:
      return usage(format("{} is given two different values", subject),
                   "give it one; a mask may stand for some modifiers");
    case Reason::conflict:
      return usage(format("the unit mask {} can't be combined with {}", subject, refusal.other),
                   "count them as two events");
    case Reason::needs_mask:
      return usage(
          subject.empty() ? format("{} needs a unit mask", spec.event)
                          : format("the unit mask {} needs another", subject),
          event != nullptr ? format("add one of {}", list_masks(tables, *event, refusal.choices)) : "");
    case Reason::never_valid:
      return usage(format("libpfm4 lists the unit mask {}, but can't encode it", subject),
                   "give the mask as a number");
    case Reason::needs_modifier:
      return usage(format("this event needs the modifier {}", subject), format("add :{}=NUMBER", subject));
    case Reason::stray_modifier:
      return usage(format("the modifier {} doesn't go with these unit masks", subject), "leave it out");
    case Reason::fixed_modifier:
      return usage(format("the unit mask fixes {} at {}", subject, refusal.least),
                   "leave the modifier out, or use a plainer mask");
    case Reason::edge_without_threshold:
      return usage("edge detection needs a threshold on this CPU", "add :c=1");
    case Reason::period_and_frequency:
      return usage("both a period and a frequency are given", "keep one");
    case Reason::error:
      if (resolution.error) return fail(*resolution.error);
      break;
    case Reason::unknown_event:
    case Reason::none:
      break;
  }
  return unknown_name(spec.event);
}

}  // namespace pmukit::libpfm
