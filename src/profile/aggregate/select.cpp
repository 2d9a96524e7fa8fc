#include "profile/aggregate/select.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::profile {

Patterns::Patterns(std::span<const std::string> texts) {
  for (const std::string& text : texts) {
    patterns_.push_back(text);
    for (const std::string_view piece : split(text, ',')) patterns_.emplace_back(piece);
  }
}

bool Patterns::admit(std::string_view name) const {
  return empty() || std::ranges::any_of(patterns_, [&](const std::string& pattern) {
           // Brackets alone make no glob, for the sake of "[vdso]".
           return pattern == name ||
                  (pattern.find_first_of("*?") != std::string::npos && matches_glob(pattern, name));
         });
}

std::vector<bool> FrameFilter::apply(const Profile& profile) const {
  std::vector<bool> passes;
  passes.reserve(profile.frames.size());
  for (const Frame& frame : profile.frames) {
    passes.push_back(
        (symbols.admit(profile.names[frame.symbol]) || symbols.admit(profile.unversioned(frame))) &&
        (dsos.admit(profile.dso(frame)) || dsos.admit(profile.names[frame.path])));
  }
  return passes;
}

Result<std::vector<Id>> find_events(const Profile& profile, std::string_view name) {
  std::vector<Id> exact;
  std::vector<Id> modified;
  std::vector<std::string_view> all;
  for (Id id = 0; id < profile.events.size(); ++id) {
    const EventTotals& event = profile.events[id];
    if (event.is_tracker && event.total.samples == 0) continue;
    const std::string_view own = event.name;
    all.push_back(own);
    if (name.empty() || same_name(own, name)) exact.push_back(id);
    if (same_name(own.substr(0, std::min(own.rfind(':'), own.find('/'))), name)) modified.push_back(id);
  }
  if (!exact.empty()) return exact;
  if (!modified.empty()) return modified;
  if (all.empty()) return fail(ErrorKind::bad_input, "the recording has no event that takes samples");
  return fail(ErrorKind::usage, format("the recording has no event '{}'", name), "it has " + join(all, ", "));
}

std::vector<Id> select_stacks(const Profile& profile, Id event, const FrameFilter& filter) {
  const std::vector<bool> passes = filter.apply(profile);
  std::vector<Id> chosen;
  for (Id id = 0; id < profile.stacks.size(); ++id) {
    const Stack stack = profile.stack(id);
    if (profile.origins[stack.origin].event != event) continue;
    if (std::ranges::any_of(stack.frames, [&](Id frame) { return passes[frame]; })) chosen.push_back(id);
  }
  return chosen;
}

}  // namespace pmukit::profile
