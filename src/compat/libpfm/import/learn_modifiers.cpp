#include <algorithm>

#include "compat/libpfm/import/learn.hpp"

namespace pmukit::import::pfm {
namespace {

Codes without_bits(Codes codes, const Codes& removed) {
  for (std::size_t word = 0; word < codes.size(); ++word) codes[word] &= ~removed[word];
  return codes;
}

Setting setting_named(std::string_view name) {
  if (name == "u") return Setting::user;
  if (name == "k") return Setting::kernel;
  if (name == "h") return Setting::hypervisor;
  return name == "g" ? Setting::guest : Setting::none;
}

class ModifierLearner {
 public:
  ModifierLearner(Probe& probe, LearnedModifiers& learned)
      : probe_(probe), items_(probe.event().modifiers), learned_(learned) {
    for (std::size_t i = 0; i < items_.size(); ++i) {
      if (items_[i].name == "c") threshold_ = i;
      if (items_[i].name == "e") edge_ = i;
    }
  }

  std::vector<ModifierRecord> learn(std::vector<LearnedMask>& masks) && {
    for (std::size_t i = 0; i < items_.size(); ++i) records_.push_back(find_record(i, masks));
    for (LearnedMask& mask : masks) {
      if (mask.combination) find_modifier_rules(mask);
    }
    return std::move(records_);
  }

 private:
  ModifierRecord find_record(std::size_t index, const std::vector<LearnedMask>& masks) {
    const Item& item = items_[index];
    const auto known = learned_.modifiers.find(item.entry.code);
    if (known != learned_.modifiers.end() && learned_.is_uniform) return known->second;
    ModifierRecord record{.is_integer = static_cast<std::uint8_t>(item.is_integer),
                          .setting = setting_named(item.name)};
    for (const LearnedMask& mask : masks) {
      if (!mask.combination || !measure(index, *mask.combination, record)) continue;
      return (*learned_.elsewhere)[{item.entry.code, item.name}] = learned_.modifiers[item.entry.code] =
                 record;
    }
    // Each mask of this event fixes, refuses or ignores it.
    if (known != learned_.modifiers.end()) return known->second;
    const auto other = learned_.elsewhere->find({item.entry.code, item.name});
    if (other != learned_.elsewhere->end()) return other->second;
    record.field = {.word = 2, .shift = 32, .width = static_cast<std::uint8_t>(item.is_integer ? 16 : 1)};
    return record;
  }

  /// False if the combination hides the modifier's effect.
  bool measure(std::size_t index, Combination combination, ModifierRecord& record) {
    const bool is_demanded = combination.demanded == index;
    if (is_demanded) combination.demanded.reset();
    const std::string more = index == edge_ && threshold_ ? probe_.modifier(*threshold_, 1) : "";
    const auto ask = [&](std::uint64_t value) {
      return probe_.ask(combination, more + probe_.modifier(index, value));
    };
    const Answer one = ask(1);
    if (!one) return false;
    const Answer zero = ask(0);
    const Answer two = ask(2);
    if (!zero && !two) return false;
    CodeField& field = record.field;
    for (field.width = 1; field.width < 63 && ask(field.largest() * 2 + 1);) ++field.width;
    record.least = zero ? 0 : 1;
    const Codes lowest = without_bits(one.codes, (two ? two : zero).codes);
    if (lowest == Codes{}) return false;

    for (field.word = lowest.size() - 1; lowest.at(field.word) == 0;) --field.word;
    field.shift = static_cast<std::uint8_t>(std::bit_width(lowest.at(field.word)) - 1);
    if (!more.empty() && !probe_.ask(combination, probe_.modifier(index, 1)))
      learned_.edge_needs_threshold = true;
    if (is_demanded) return true;

    const Answer plain = probe_.ask(combination, more);
    record.when_given = without_bits(zero.codes, plain.codes);
    record.when_set = without_bits(one.codes, plain.codes);
    field.clear(record.when_set);
    if (record.when_given != Codes{}) record.count = field.word + 1;
    return true;
  }

  void find_modifier_rules(LearnedMask& mask) {
    const Combination& combination = *mask.combination;
    const Answer plain = probe_.ask(combination);
    Bits open = 0;
    Bits clear = 0;
    std::string all_clear;
    for (std::size_t i = 0; i < records_.size(); ++i) {
      if (combination.demanded == i) {
        mask.modifier_rules.demands |= bit(i);
        records_[i].field.clear(mask.codes);
      } else if ((bit(records_[i].setting) & kLevels) == 0) {
        open |= bit(i);
        if (records_[i].field.get(plain.codes) != 0) continue;
        clear |= bit(i);
        all_clear += probe_.modifier(i, 1);
      }
    }
    // Most masks take every modifier, which one question shows.
    if (const Answer all = clear != 0 ? probe_.ask(combination, all_clear) : Answer()) {
      for (std::size_t i = 0; i < records_.size(); ++i) {
        if ((clear & bit(i)) != 0 && records_[i].field.get(all.codes) == 1)
          open &= static_cast<Bits>(~bit(i));
      }
    }
    for (std::size_t i = 0; i < records_.size(); ++i) {
      if ((open & bit(i)) != 0) find_rule_for(i, combination, plain, mask.modifier_rules);
    }
  }

  void find_rule_for(std::size_t index, const Combination& combination, const Answer& plain,
                     ModifierRules& modifier_rules) {
    const CodeField field = records_[index].field;
    const std::uint64_t before = field.get(plain.codes);
    const std::uint64_t value = std::uint64_t{1} << std::countr_one(before) & field.largest();
    std::string given = probe_.modifier(index, value);
    if (index == edge_ && threshold_ && records_[*threshold_].field.get(plain.codes) == 0) {
      given += probe_.modifier(*threshold_, 1);
    }
    const Answer answer = probe_.ask(combination, given);
    const std::uint64_t after = field.get(answer.codes);
    if (answer.status == Status::already_set) {
      modifier_rules.fixes |= bit(index);
    } else if (!answer) {
      modifier_rules.refuses |= bit(index);
    } else if (after != (before | value)) {
      (after == value ? modifier_rules.replaces : modifier_rules.ignores) |= bit(index);
    }
  }

  Probe& probe_;
  const std::vector<Item>& items_;
  LearnedModifiers& learned_;
  std::optional<std::size_t> threshold_, edge_;
  std::vector<ModifierRecord> records_;
};

}  // namespace

std::vector<ModifierRecord> learn_modifiers(Probe& probe, std::vector<LearnedMask>& masks,
                                            LearnedModifiers& learned) {
  return ModifierLearner(probe, learned).learn(masks);
}

}  // namespace pmukit::import::pfm
