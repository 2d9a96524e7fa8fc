#include "events/plan/constraint.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/generic.hpp"

namespace pmukit::plan {
namespace {

constexpr CounterMask kEvenCounters = 0x5555'5555;

/// The general counters in a row's "Counter". None for a fixed one, whose number tables don't agree on.
std::optional<CounterMask> listed_counters(const Event& event) {
  if (!event.row) return std::nullopt;
  const auto numbers = parse_cpu_list(event.row->attribute("Counter"));
  if (!numbers || numbers->empty() || numbers->back() >= static_cast<int>(kFirstFixed)) return std::nullopt;
  CounterMask mask = 0;
  for (const int number : *numbers) mask |= CounterMask{1} << number;
  return mask;
}

bool has_excludes(const Modifiers& modifiers) {
  return modifiers.exclude_user || modifiers.exclude_kernel || modifiers.exclude_hv ||
         modifiers.exclude_idle || modifiers.exclude_host || modifiers.exclude_guest;
}

bool has_stray_bits(const Pmu& pmu, std::uint64_t config) {
  std::uint64_t named = 0;
  for (const Field& field : pmu.fields) named |= field.word == 0 ? field.mask : 0;
  return named != 0 && (config & ~named) != 0;
}

void add_partners(const CodePairs& pairs, std::uint64_t code, std::vector<std::uint64_t>& codes) {
  for (const auto& [first, second] : pairs) {
    if (code == first) codes.push_back(second);
    if (code == second) codes.push_back(first);
  }
}

}  // namespace

CounterMask Constraint::all_counters() const {
  CounterMask all = counters;
  for (const Constraint* other : alternatives) all |= other->counters;
  return all;
}

const Constraint* ConstraintTable::of(const Platform& platform, const Event& event) {
  Config config = event.config;
  if (event.kind == EventKind::generic) {
    const GenericMapping mapping = generic_mapping(platform, event);
    if (mapping.support == GenericSupport::absent) return &absent_;
    if (mapping.support == GenericSupport::unknown) return &unknown_;
    config = mapping.config;
  }
  // The kernel never sees the tables, so where its own rules are known they alone decide.
  const bool by_table = !rules_.general || setting_.obey_tables;
  const std::uint64_t mode = event.modifiers.precise | (setting_.data_source ? kDataSourceMode : 0) |
                             (has_excludes(event.modifiers) ? kExcludesMode : 0) |
                             (has_stray_bits(*event.pmu, config[0]) ? kStrayBitsMode : 0);
  return of({config[0], config[1], config[2], config[3], mode},
            by_table ? listed_counters(event) : std::nullopt);
}

const Constraint* ConstraintTable::of(const Words& words, std::optional<CounterMask> listed) {
  const auto names_companion = [&](const Rule& rule) {
    return (rule.needs || rule.provides) && rule.matches(words);
  };
  if (!rules_.general && !listed && std::ranges::none_of(rules_.rules, names_companion)) return &unknown_;
  const auto [entry, is_new] = constraints_.try_emplace({words, listed});
  Constraint& constraint = entry->second;
  if (!is_new) return &constraint;

  constraint.code = words[0];
  apply_rules(words, constraint);
  constraint.counters &= (setting_.general & listed.value_or(kAnyGeneral)) | ~kAnyGeneral;
  if (constraint.pair) constraint.counters &= (kEvenCounters & setting_.general >> 1) | ~kAnyGeneral;
  if (constraint.counters == 0 && constraint.refusal.empty())
    constraint.refusal = "no counter here meets all its needs";
  if (!constraint.refusal.empty()) return &constraint;

  for (const std::uint64_t code : other_codes(constraint.code)) {
    Words other = words;
    other[0] = code;
    constraint.alternatives.push_back(of(other));
  }
  return &constraint;
}

void ConstraintTable::apply_rules(const Words& words, Constraint& constraint) const {
  std::optional<CounterMask> counters;
  CounterMask only = ~CounterMask{0};
  for (const Rule& rule : rules_.rules) {
    if (!rule.matches(words)) continue;
    if (!rule.refuse.empty() && !(counters && rule.counters)) {
      constraint.refusal = rule.refuse;
      if (!rule.source.empty()) append(constraint.refusal, " ({})", rule.source);
      constraint.miscounts = rule.miscounts;
      return;
    }
    if (!counters) counters = rule.counters;
    only &= rule.only;
    constraint.pair |= rule.pair;
    constraint.erratum |= rule.erratum;
    if (rule.needs) constraint.needs = rule.needs;
    if (rule.provides) constraint.provides = rule.provides;
    for (const SharedIndex index : rule.takes) {
      const SharedRegister& shared = rules_[index];
      const std::uint64_t value = shared.bits.of(words);
      if (const std::uint64_t stray = value & ~shared.valid) {
        constraint.refusal = format("bits {} are reserved in {}", hex(stray), shared.title);
        return;
      }
      if (shared.spare) {
        constraint.paired_register_value = value;
        constraint.needs_first_register = (value & ~rules_[*shared.spare].valid) != 0;
      }
      constraint.shared_values.push_back({index, value});
    }
  }
  constraint.counters = counters.value_or(kAnyGeneral) & only;
}

/// As isa207_get_alternatives: the table's partner, and then the task-only partner of each of the two.
std::vector<std::uint64_t> ConstraintTable::other_codes(std::uint64_t code) const {
  std::vector<std::uint64_t> codes;
  add_partners(rules_.alternatives, code, codes);
  if (!setting_.per_task) return codes;
  const std::size_t plain = codes.size();
  add_partners(rules_.task_alternatives, code, codes);
  for (std::size_t i = 0; i < plain; ++i) add_partners(rules_.task_alternatives, codes[i], codes);
  std::erase(codes, code);
  return codes;
}

}  // namespace pmukit::plan
