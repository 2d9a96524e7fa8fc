#include "tools/verify/checks.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "events/encode/generic.hpp"
#include "events/encode/resolve.hpp"
#include "events/plan/plan.hpp"
#include "os/kernel/attr.hpp"
#include "tools/browse/entry_events.hpp"

namespace pmukit::verify {
namespace {

bool same_bits(const Event& a, const Event& b) {
  return a.pmu == b.pmu && a.type == b.type && a.config == b.config;
}

/// The workloads' facts are of user mode alone.
Event in_user_mode(Event event) {
  if (event.pmu->kind == PmuKind::core && !event.modifiers.levels_given) {
    event.modifiers.exclude_kernel = event.modifiers.exclude_hv = event.modifiers.levels_given = true;
  }
  return event;
}

/// Whether the user's modifiers leave out the mode in which the event happens.
bool misses_the_work(const Event& event) {
  return kernel::happens_only_in_kernel(event) ? event.modifiers.exclude_kernel
                                               : event.modifiers.exclude_user;
}

Check unencodable(CheckKind kind, std::string_view spec, Error error, bool required) {
  error.place = spec;
  return {.kind = kind, .required = required, .obstacle = std::move(error)};
}

class Chooser {
 public:
  Chooser(const Platform& platform, Rules rules) : platform_(platform), rules_(std::move(rules)) {}

  /// Checks of every event that has a rule.
  Result<void> add_ruled() {
    for (const Rule& rule : rules_.events) {
      for (Event& event : PMUKIT_TRY(events_in(rule, rule.spec))) add_ruled_event(std::move(event), rule);
    }
    return {};
  }

  /// Replaces those with checks of the user's events, which take the rule for their name or else their bits.
  void narrow_to(std::span<const std::string> specs, Dialect dialect) {
    const std::vector<Check> ruled = std::exchange(checks_, {});
    for (const std::string& list : specs) {
      for (const std::string_view spec : split_specs(list, dialect)) {
        auto events = encode(platform_, spec, dialect);
        if (!events) checks_.push_back(unencodable(CheckKind::counts, spec, events.error(), true));
        for (const Event& event : events.value_or(Events())) add_named(event, ruled);
      }
    }
    narrowed_ = true;
  }

  Result<void> add_pairs() {
    singles_ = checks_.size();
    for (const PairRule& rule : rules_.twins) PMUKIT_TRY(add_pair_rule(CheckKind::fixed, rule));
    Events generic;
    for (const Symbol& symbol : symbols()) {
      if (symbol.kind == EventKind::generic) append_symbol(generic, platform_, symbol);
    }
    for (const std::uint64_t config : cache_events())
      append_generic(generic, platform_, PERF_TYPE_HW_CACHE, config);
    for (Event& event : generic) add_generic_pair(std::move(event));
    for (const PairRule& rule : rules_.distinct) PMUKIT_TRY(add_pair_rule(CheckKind::distinct, rule));
    return {};
  }

  std::vector<Check> checks() && { return std::move(checks_); }

 private:
  /// None for a spec that this machine lacks, since a suite serves many models.
  Result<Events> events_in(const Source& rule, std::string_view spec) {
    auto events = encode(platform_, spec, Dialect::perf);
    if (events) return events;
    const Error& error = events.error();
    if (error.kind == ErrorKind::permission) {
      checks_.push_back(unencodable(CheckKind::counts, spec, error, false));
    } else if (rule.required || error.kind == ErrorKind::usage) {
      return fail(error.kind, format("{}: {}", spec, error.cause), error.remedy, rule.origin);
    }
    return Events();
  }

  void add_ruled_event(Event event, const Rule& rule) {
    const GenericMapping mapping = generic_mapping(platform_, event);
    // Two rules may reach one event by different spellings; the first wins.
    const auto is_repeat = [&](const Check& check) {
      return !check.events.empty() && same_bits(check.events[0], event) &&
             same_name(check.events[0].name, event.name);
    };
    if (mapping.support == GenericSupport::absent || std::ranges::any_of(checks_, is_repeat)) return;
    Check check{.events = {in_user_mode(std::move(event))}, .expectation = rule.expectation};
    if (!mapping.note.empty()) {
      check.expectation.reset();
      check.caveat = format("on this CPU: {}", mapping.note);
    }
    checks_.push_back(std::move(check));
  }

  void add_named(const Event& event, std::span<const Check> ruled) {
    Check check{.events = {in_user_mode(event)}, .required = true};
    const Check* best = nullptr;
    for (const Check& known : ruled) {
      if (known.events.empty() || !same_bits(known.events[0], event)) continue;
      if (best == nullptr || same_name(known.events[0].name, event.name)) best = &known;
    }
    if (misses_the_work(event)) {
      check.caveat = "the rules don't hold at those privilege levels";
    } else if (best != nullptr) {
      check.expectation = best->expectation;
      check.caveat = best->caveat;
    }
    checks_.push_back(std::move(check));
  }

  [[nodiscard]] bool is_wanted(const Event& event) const {
    const auto bits = native_config(platform_, event);
    const auto is_it = [&](const Check& check) {
      if (check.events.empty() || check.events[0].pmu != event.pmu) return false;
      return same_bits(check.events[0], event) || (bits && native_config(platform_, check.events[0]) == bits);
    };
    return !narrowed_ || std::ranges::any_of(std::span(checks_).first(singles_), is_it);
  }

  void add_pair(CheckKind kind, Event first, Event second) {
    if (!first.pmu->type || !(is_wanted(first) || is_wanted(second))) return;
    second.item = first.item + 1;
    Check check{kind, {in_user_mode(std::move(first)), in_user_mode(std::move(second))}};
    check.apart =
        kind != CheckKind::fixed && plan::find_conflict(platform_, check.events).value_or(std::nullopt);
    checks_.push_back(std::move(check));
  }

  Result<void> add_pair_rule(CheckKind kind, const PairRule& rule) {
    const Events seconds = PMUKIT_TRY(events_in(rule, rule.second));
    for (const Event& first : PMUKIT_TRY(events_in(rule, rule.first))) {
      const auto second = std::ranges::find(seconds, first.pmu, &Event::pmu);
      if (second != seconds.end()) add_pair(kind, first, *second);
    }
    return {};
  }

  void add_generic_pair(Event generic) {
    const GenericMapping mapping = generic_mapping(platform_, generic);
    if (mapping.support != GenericSupport::mapped || !generic.pmu->type || !is_wanted(generic)) return;
    generic.label = generic.name;
    Events native;
    append_blank(native, *generic.pmu).config = mapping.config;
    native[0].label = native[0].name = name_of(native[0]);
    add_pair(CheckKind::generic, std::move(generic), std::move(native[0]));
  }

  std::string name_of(const Event& event) {
    const auto [names, is_new] = names_.try_emplace(event.pmu);
    if (is_new)
      names->second = browse::names_by_config(platform_, *event.pmu).value_or(browse::NamesByConfig());
    if (const auto found = names->second.find(event.config); found != names->second.end())
      return found->second.front();
    if (event.config[1] == 0) return format("r{:x}", event.config[0]);
    return format("{}/config={:#x},config1={:#x}/", event.pmu->name, event.config[0], event.config[1]);
  }

  const Platform& platform_;
  Rules rules_;
  std::vector<Check> checks_;
  std::size_t singles_ = 0;  // How many of them are of one event.
  bool narrowed_ = false;
  std::map<const Pmu*, browse::NamesByConfig> names_;
};

}  // namespace

std::string_view to_string(CheckKind kind) {
  constexpr std::array<std::string_view, 5> kNames = {"counts", "fixed", "generic", "distinct", "opens"};
  return kNames[static_cast<std::size_t>(kind)];
}

Result<std::vector<Check>> choose_checks(const Platform& platform, std::span<const std::string> specs,
                                         Dialect dialect) {
  if (!platform.model()) return fail(platform.model().error());
  Chooser chooser(platform, PMUKIT_TRY(read_rules(*platform.model())));
  PMUKIT_TRY(chooser.add_ruled());
  if (!specs.empty()) chooser.narrow_to(specs, dialect);
  PMUKIT_TRY(chooser.add_pairs());
  return std::move(chooser).checks();
}

Result<std::vector<Check>> catalog_checks(const Platform& platform) {
  std::vector<Check> checks;
  const browse::Listing listing = PMUKIT_TRY(browse::list_events(platform, browse::Search({})));
  for (const browse::Entry& entry : listing.entries) {
    if (!entry.row) continue;
    if (auto events = browse::events_of(platform, entry)) {
      checks.push_back({.kind = CheckKind::opens, .events = std::move(*events), .required = true});
    } else {
      checks.push_back(unencodable(CheckKind::opens, entry.name, events.error(), true));
    }
  }
  return checks;
}

}  // namespace pmukit::verify
