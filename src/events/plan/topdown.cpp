#include "events/plan/topdown.hpp"

#include <algorithm>

#include "events/encode/resolve.hpp"

namespace pmukit::plan {
namespace {

/// The code of an alias with event 0, which marks the driver's pseudo-encodings. Atom cores have the same
/// names for ordinary events.
std::optional<std::uint64_t> pseudo_code(const Pmu& pmu, const Alias& alias) {
  constexpr std::uint64_t kEventSelect = 0xff;
  Event event{.pmu = &pmu};
  if (!apply_alias(event, alias) || (event.config[0] & kEventSelect) != 0) return std::nullopt;
  return event.config[0];
}

/// Gives the code a fixed counter of its own, ahead of any other rule.
void add_fixed(Rules& rules, std::string_view name, std::uint64_t code, Rule rule) {
  if (rules.fixed.size() == kFirstFixed) return;
  const Bits config{.word = 0, .mask = ~std::uint64_t{0}};
  rule.when.push_back({config, {{code, code}}});
  rule.counters = CounterMask{1} << (kFirstFixed + rules.fixed.size());
  rules.fixed.push_back(name);
  rules.rules.insert(rules.rules.begin(), std::move(rule));
}

}  // namespace

void add_topdown_rules(Rules& rules, const Pmu& pmu) {
  const Alias* slots = pmu.kind == PmuKind::core ? pmu.alias("slots") : nullptr;
  const std::optional<std::uint64_t> slots_code = slots != nullptr ? pseudo_code(pmu, *slots) : std::nullopt;
  if (!slots_code) return;
  const auto known = std::ranges::find(rules.companions, *slots_code, &Companion::code);
  const auto leader = static_cast<CompanionIndex>(known - rules.companions.begin());
  if (known == rules.companions.end()) {
    rules.companions.push_back({.name = "slots", .title = "`slots`", .code = *slots_code, .leads = true});
    const Condition not_precise{{kModeWord, kPreciseMode}, {{0, 0}}};
    add_fixed(rules, "slots", *slots_code, {.when = {not_precise}, .provides = leader});
  }
  for (const Alias& alias : pmu.aliases) {
    const auto code = alias.name.starts_with("topdown-") ? pseudo_code(pmu, alias) : std::nullopt;
    const auto covers = [&](const Rule& rule) { return rule.needs && rule.matches({code.value_or(0)}); };
    if (code && std::ranges::none_of(rules.rules, covers))
      add_fixed(rules, alias.name, *code, {.needs = leader});
  }
}

}  // namespace pmukit::plan
