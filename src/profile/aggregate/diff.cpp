#include "profile/aggregate/diff.hpp"

#include <cmath>
#include <map>

#include "base/format.hpp"

namespace pmukit::profile {
namespace {

double variance_of(const Weight& weight) {
  const auto period = static_cast<double>(weight.period);
  return weight.samples == 0 ? 0 : period * period / static_cast<double>(weight.samples);
}

}  // namespace

std::set<std::string_view> dsos_of(const Frames& frames) {
  std::set<std::string_view> dsos;
  for (FrameId frame{}; frame != frames.end_id(); ++frame) dsos.insert(frames.dso(frame));
  return dsos;
}

std::string without_clone_suffix(const std::string& symbol) {
  std::size_t end = symbol.size();
  for (const char* suffix :
       {".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm.", ".__uniq.", ".specialized."}) {
    end = std::min(end, symbol.find(suffix));
  }
  return symbol.substr(0, symbol.ends_with(".cold") ? std::min(end, symbol.size() - 5) : end);
}

double Difference::noise() const { return 3 * std::sqrt(variance_of(before) + variance_of(after)); }

Difference::Verdict Difference::verdict() const {
  if (std::abs(change()) <= noise()) return Verdict::unclear;
  return change() > 0 ? Verdict::higher : Verdict::lower;
}

Result<EventId> counterpart(const Profile& baseline, const Event& event) {
  const auto& events = baseline.events;
  auto found = std::ranges::find(events, event.name, &Event::name);
  if (found == events.end()) {
    found = std::ranges::find_if(events, [&](const Event& other) {
      return other.attr.type == event.attr.type && other.attr.config == event.attr.config &&
             other.is_wall_clock() == event.is_wall_clock();
    });
  }
  if (found != events.end()) return static_cast<EventId>(found - events.begin());
  return fail(ErrorKind::usage, format("the baseline didn't sample {}", event.name),
              "record both with the same event, or choose one with --event");
}

Result<std::vector<Difference>> compare(const Profile& baseline, EventId baseline_event,
                                        const Profile& profile, EventId event, const RowQuery& query) {
  const std::vector<Key>& keys = profile.options.keys;
  std::map<std::vector<std::string>, Difference> pairs;
  const auto add = [&](const Profile& side, EventId id, const Profile& other,
                       Weight Difference::*weight) -> Result<void> {
    const std::set<std::string_view> shared = dsos_of(other.frames);
    for (const Row& row : PMUKIT_TRY(tabulate(side, id, query))) {
      std::vector<std::string> shown = key_texts(side, row);
      std::vector<std::string> identity = shown;
      for (std::size_t i = 0; i < keys.size(); ++i) {
        if (keys[i] == Key::symbol) identity[i] = shown[i] = without_clone_suffix(shown[i]);
        if (keys[i] == Key::dso && has_key(keys, Key::symbol) && !shared.contains(shown[i]))
          identity[i].clear();
      }
      Difference& pair = pairs[identity];
      if ((pair.*weight).samples == 0) pair.keys = std::move(shown);
      pair.*weight += row.self;
    }
    return {};
  };
  PMUKIT_TRY(add(baseline, baseline_event, profile, &Difference::before));
  PMUKIT_TRY(add(profile, event, baseline, &Difference::after));

  std::vector<Difference> differences;
  differences.reserve(pairs.size());
  for (auto& [identity, pair] : pairs) {
    pair.share_change = pair.after.percent_of(profile.events[event].total) -
                        pair.before.percent_of(baseline.events[baseline_event].total);
    differences.push_back(std::move(pair));
  }
  std::stable_sort(differences.begin(), differences.end(), [](const Difference& a, const Difference& b) {
    return std::abs(a.share_change) > std::abs(b.share_change);
  });
  return differences;
}

}  // namespace pmukit::profile
