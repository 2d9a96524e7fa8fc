#include "profile/aggregate/rows.hpp"

#include <array>
#include <cmath>
#include <map>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace pmukit::profile {
namespace {

/// Each key's own name comes first, in the order of the enumeration.
constexpr std::array<std::pair<std::string_view, Key>, 12> kKeyNames = {{
    {"symbol", Key::symbol},
    {"dso", Key::dso},
    {"srcline", Key::srcline},
    {"comm", Key::comm},
    {"pid", Key::pid},
    {"tid", Key::tid},
    {"cpu", Key::cpu},
    {"sym", Key::symbol},
    {"library", Key::dso},
    {"line", Key::srcline},
    {"process", Key::pid},
    {"thread", Key::tid},
}};

/// Finds the row of a frame in a stack of some origin, and makes it if it is new.
class RowIndex {
 public:
  RowIndex(const Profile& profile, std::span<const Key> keys) : recent_(profile.frames.size()) {
    Sequences classes;
    const auto part = [&](Key key, Id value) { return has_key(keys, key) ? value : 0; };
    for (const Frame& frame : profile.frames) {
      class_of_.push_back(classes.add(
          {part(Key::symbol, frame.symbol), part(Key::dso, frame.path), part(Key::srcline, frame.source)}));
    }
  }

  /// Adds a stack's weight to a row, at most once.
  void credit(Id stack_id, const Stack& stack, Id frame, bool is_self, bool keep_stack) {
    Recent& recent = recent_[frame];
    if (recent.origin != stack.origin) {
      recent = {stack.origin, ids_.add({stack.origin, class_of_[frame]})};
      if (recent.row == rows_.size()) {
        rows_.push_back({stack.origin, frame});
        last_stack_.push_back(kNoId);
      }
    }
    Row& row = rows_[recent.row];
    if (std::exchange(last_stack_[recent.row], stack_id) != stack_id) row.inclusive += stack.weight;
    if (is_self) row.self += stack.weight;
    if (is_self && keep_stack) row.stacks.push_back(stack_id);
  }

  std::vector<Row> take() && { return std::move(rows_); }

 private:
  struct Recent {
    Id origin = kNoId;
    Id row = 0;
  };
  std::vector<Id> class_of_;
  std::vector<Recent> recent_;
  Sequences ids_;
  std::vector<Row> rows_;
  std::vector<Id> last_stack_;
};

Result<std::vector<bool>> frames_named(const Profile& profile, const std::string& symbol) {
  std::vector<bool> named;
  for (const Frame& frame : profile.frames) {
    named.push_back(profile.names[frame.symbol] == symbol || profile.unversioned(frame) == symbol);
  }
  if (std::find(named.begin(), named.end(), true) != named.end()) return named;
  Suggester suggester(symbol);
  for (const Frame& frame : profile.frames) suggester.consider(profile.names[frame.symbol]);
  return fail(ErrorKind::usage, format("no stack has a function '{}'", symbol),
              suggester.remedy("`pmukit report --children` lists them"));
}

}  // namespace

std::string_view to_string(Key key) { return kKeyNames[static_cast<std::size_t>(key)].first; }

bool has_key(std::span<const Key> keys, Key key) { return std::ranges::find(keys, key) != keys.end(); }

Result<std::vector<Key>> parse_keys(std::string_view list) {
  constexpr const char* kChoices = "use symbol, dso, srcline, comm, pid, tid or cpu";
  std::vector<Key> keys;
  for (const std::string_view word : split(list, ',')) {
    const auto* known =
        std::ranges::find_if(kKeyNames, [&](const auto& name) { return same_name(name.first, word); });
    if (known == kKeyNames.end())
      return fail(ErrorKind::usage, format("unknown sort key '{}'", word), kChoices);
    if (!has_key(keys, known->second)) keys.push_back(known->second);
  }
  if (keys.empty()) return fail(ErrorKind::usage, "no sort key", kChoices);
  if (has_key(keys, Key::symbol) && !has_key(keys, Key::dso)) keys.push_back(Key::dso);
  return keys;
}

Result<std::vector<Row>> tabulate(const Profile& profile, Id event, const Query& query) {
  const std::vector<bool> passes = query.filter.apply(profile);
  std::vector<bool> is_subject;
  if (query.relation != Relation::none) is_subject = PMUKIT_TRY(frames_named(profile, query.subject));
  RowIndex index(profile, query.keys);
  for (Id id = 0; id < profile.stacks.size(); ++id) {
    const Stack stack = profile.stack(id);
    if (profile.origins[stack.origin].event != event) continue;
    const std::span<const Id> frames = stack.frames;
    for (std::size_t i = 0; i < frames.size(); ++i) {
      if (!passes[frames[i]]) continue;
      if (query.relation == Relation::callers && (i == 0 || !is_subject[frames[i - 1]])) continue;
      if (query.relation == Relation::callees && (i + 1 == frames.size() || !is_subject[frames[i + 1]]))
        continue;
      index.credit(id, stack, frames[i], i == (query.relation == Relation::callers ? 1 : 0),
                   query.keep_stacks);
    }
  }
  std::vector<Row> rows = std::move(index).take();
  const bool by_inclusive = query.by_inclusive || query.relation != Relation::none;
  if (!by_inclusive) std::erase_if(rows, [](const Row& row) { return row.self.samples == 0; });
  const auto rank = [&](const Row& row) {
    return std::pair((by_inclusive ? row.inclusive : row.self).period, row.self.period);
  };
  std::stable_sort(rows.begin(), rows.end(), [&](const Row& a, const Row& b) { return rank(a) > rank(b); });
  return rows;
}

std::string key_text(const Profile& profile, const Row& row, Key key) {
  const Frame& frame = profile.frames[row.frame];
  const Origin& origin = profile.origins[row.origin];
  switch (key) {
    case Key::symbol:
      return std::string(profile.names[frame.symbol]);
    case Key::dso:
      return std::string(profile.dso(frame));
    case Key::srcline:
      return std::string(profile.names[frame.source]);
    case Key::comm:
      return std::string(profile.names[origin.comm]);
    default:
      return std::to_string(static_cast<std::int32_t>(key == Key::pid   ? origin.pid
                                                      : key == Key::tid ? origin.tid
                                                                        : origin.cpu));
  }
}

Result<Id> counterpart(const Profile& baseline, const EventTotals& event) {
  const auto& events = baseline.events;
  auto found = std::ranges::find(events, event.name, &EventTotals::name);
  if (found == events.end()) {
    found = std::ranges::find_if(events, [&](const EventTotals& other) {
      return other.type == event.type && other.config == event.config;
    });
  }
  if (found != events.end()) return static_cast<Id>(found - events.begin());
  return fail(ErrorKind::usage, format("the baseline didn't sample {}", event.name),
              "record both with the same event, or choose one with --event");
}

Result<std::vector<Difference>> compare(const Profile& baseline, Id baseline_event, const Profile& profile,
                                        Id event, const Query& query) {
  std::map<std::vector<std::string>, Difference> by_keys;
  const auto add = [&](const Profile& side, Id id, Weight Difference::*weight) -> Result<void> {
    for (const Row& row : PMUKIT_TRY(tabulate(side, id, query))) {
      std::vector<std::string> keys;
      for (const Key key : query.keys) keys.push_back(key_text(side, row, key));
      by_keys[keys].*weight += row.self;
    }
    return {};
  };
  PMUKIT_TRY(add(baseline, baseline_event, &Difference::before));
  PMUKIT_TRY(add(profile, event, &Difference::after));
  std::vector<Difference> differences;
  differences.reserve(by_keys.size());
  for (const auto& [keys, sides] : by_keys) {
    differences.push_back({keys, sides.before, sides.after,
                           sides.after.percent_of(profile.events[event].total) -
                               sides.before.percent_of(baseline.events[baseline_event].total)});
  }
  std::stable_sort(differences.begin(), differences.end(), [](const Difference& a, const Difference& b) {
    return std::abs(a.change) > std::abs(b.change);
  });
  return differences;
}

}  // namespace pmukit::profile
