#include "profile/aggregate/profile.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::profile {
namespace {

std::uint32_t sample_value(Key key, const Sample& sample, SampleStream& stream,
                           const ProfileOptions& options) {
  switch (key) {
    case Key::comm:
      if (!options.last_names) return number_of(sample.comm);
      return number_of(stream.last_name_of(has_key(options.keys, Key::tid) ? sample.tid : sample.pid));
    case Key::pid:
      return sample.pid;
    case Key::tid:
      return sample.tid;
    case Key::cpu:
      return sample.cpu;
    default:
      return 0;
  }
}

/// A stripped binary deserves a word only where it hides much of the profile.
void note_stripped_binaries(Profile& profile, const Binaries& binaries) {
  constexpr std::uint64_t kOneIn = 10;
  std::map<std::string_view, std::uint64_t> nameless;
  std::uint64_t all = 0;
  for (StackId id{}; id != profile.stacks.end_id(); ++id) {
    const FrameId frame = profile.stacks[id][0];
    all += profile.weights[id].samples;
    if (profile.frames.symbol(frame) == kUnknown)
      nameless[profile.frames.path(frame)] += profile.weights[id].samples;
  }
  for (const auto& [path, samples] : nameless) {
    if (samples * kOneIn < all || !binaries.has_read(path)) continue;
    profile.notes.push_back(
        format("{} has no symbols for {} samples; install its debug package, build it unstripped, or use "
               "--debuginfod",
               path, samples));
  }
}

}  // namespace

Result<void> Profile::add(SampleStream& stream) {
  if (has_key(options.keys, Key::cpu)) PMUKIT_TRY(stream.require(PERF_SAMPLE_CPU));
  for (const perfdata::EventType& event : stream.events()) events.push_back({event});
  std::vector<std::uint32_t> values(options.keys.size());
  std::vector<FrameId> stack;
  while (const Sample* sample = stream.next()) {
    const auto event = static_cast<EventId>(sample->event - stream.events().data());
    const Weight weight{1, sample->period};
    events[event].total += weight;
    if (!sample->selected) continue;
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = sample_value(options.keys[i], *sample, stream, options);
    stack.clear();
    if (options.stacks) {
      for (const StackEntry& entry : stream.stack()) {
        for (const FrameId frame : entry.location->frames) stack.push_back(frame);
      }
    } else {
      stack.push_back(stream.location().frames[0]);
    }
    const StackId id = stacks.add(origins.add(event, values), stack);
    if (id == weights.end_id()) weights.emplace_back();
    weights[id] += weight;
  }
  notes = stream.notes();
  note_stripped_binaries(*this, stream.binaries());
  return stream.status();
}

std::uint32_t Profile::value_of(OriginId origin, Key key) const {
  return origins[origin]
                [static_cast<std::size_t>(std::ranges::find(options.keys, key) - options.keys.begin())];
}

Result<std::vector<EventId>> Profile::find_events(std::string_view name) const {
  std::vector<EventId> exact;
  std::vector<EventId> modified;
  std::vector<std::string_view> all;
  for (EventId id{}; id != events.end_id(); ++id) {
    if (events[id].is_tracker() && events[id].total.samples == 0) continue;
    const std::string_view own = all.emplace_back(events[id].name);
    if (name.empty() || same_name(own, name)) exact.push_back(id);
    if (same_name(own.substr(0, std::min(own.rfind(':'), own.find('/'))), name)) modified.push_back(id);
  }
  if (!exact.empty()) return exact;
  if (!modified.empty()) return modified;
  if (all.empty()) return fail(ErrorKind::bad_input, "the recording has no event that takes samples");
  return fail(ErrorKind::usage, format("the recording has no event '{}'", name), "it has " + join(all, ", "));
}

std::vector<StackId> Profile::select_stacks(EventId event, const FrameFilter& filter) const {
  const Table<FrameId, bool> passes = filter.apply(frames);
  std::vector<StackId> chosen;
  for (StackId id{}; id != stacks.end_id(); ++id) {
    if (event_of(id) == event &&
        std::ranges::any_of(stacks[id], [&](FrameId frame) { return passes[frame]; })) {
      chosen.push_back(id);
    }
  }
  return chosen;
}

}  // namespace pmukit::profile
