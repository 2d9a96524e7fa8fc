#include <algorithm>

#include "base/text.hpp"
#include "compat/libpfm/import/learn.hpp"

namespace pmukit::import::pfm {
namespace {

void keep_bits(Codes& codes, const Codes& kept) {
  for (std::size_t word = 0; word < codes.size(); ++word) codes[word] &= kept[word];
}

class MaskLearner {
 public:
  explicit MaskLearner(Probe& probe)
      : probe_(probe), learned_{std::vector<LearnedMask>(probe.number_mask() + 1)} {
    for (std::size_t i = 0; i < probe.no_mask(); ++i) {
      if (probe.event().masks[i].equivalent.empty()) named_.add(i);
    }
  }

  LearnedMasks learn() && {
    for (const std::size_t i : named_ | MaskSet::of(probe_.no_mask()) | MaskSet::of(probe_.number_mask())) {
      mask(i).alone = attempt(MaskSet::of(i));
    }
    // If no mask adds a default when it is alone, none does in a combination.
    qualify_ = std::any_of(learned_.masks.begin(), learned_.masks.end() - 2, [](const LearnedMask& one) {
      return !one.defaults.empty() || one.alone != Status::ok;
    });
    for (const std::size_t i : named_) find_required_masks(i);
    for (const std::size_t i : named_) find_needs(i);
    find_conflicts();
    for (const std::size_t i : named_) remove_default_bits(i);
    find_number_field();
    return std::move(learned_);
  }

 private:
  LearnedMask& mask(std::size_t index) { return learned_.masks[index]; }

  /// Of two occupancy selectors, libpfm4 silently keeps the last. That is taken as a refusal.
  bool loses_bits(MaskSet masks, const Answer& answer) {
    for (const std::size_t i : qualify_ ? MaskSet() : masks) {
      if ((mask(i).codes[0] & ~answer.codes[0]) != 0) return true;
    }
    return false;
  }

  /// Asks for `masks`, and adds what the answer shows to each of them.
  Status attempt(MaskSet masks) {
    Combination combination{masks};
    const Answer answer = probe_.ask_completed(combination, qualify_);
    if (!answer) return answer.status;
    if (loses_bits(masks, answer)) return Status::combination;
    const MaskSet added = qualify_ ? probe_.masks_in(answer) - masks : MaskSet();
    for (const std::size_t i : masks) {
      LearnedMask& one = mask(i);
      if (!one.combination) {
        one.codes = answer.codes;
        one.count = padded_count(answer);
      }
      if (!one.combination || (one.combination->demanded && !combination.demanded))
        one.combination = combination;
      keep_bits(one.codes, answer.codes);
      one.defaults = one.defaults | added;
    }
    for (const std::size_t i : added) mask(i).defaults = mask(i).defaults | (added - MaskSet::of(i));
    // An alias is expanded where it is written, but has bits of its own where it is a default.
    for (const std::size_t i : added - named_) {
      Codes& codes = mask(i).codes;
      if (std::exchange(mask(i).count, 1) == 0) codes = answer.codes;
      keep_bits(codes, answer.codes);
    }
    return Status::ok;
  }

  /// Looks for one or two masks with which a mask that is refused alone is accepted.
  void find_required_masks(std::size_t index) {
    if (mask(index).alone == Status::ok || mask(index).alone == Status::attribute) return;
    const MaskSet own = MaskSet::of(index);
    MaskSet compatible;
    bool found = false;
    for (const std::size_t other : named_ - own) {
      const Status status = attempt(own | MaskSet::of(other));
      found = found || status == Status::ok;
      if (status == mask(index).alone || status == Status::unit_mask) compatible.add(other);
    }
    for (const std::size_t second : found ? MaskSet() : compatible) {
      compatible = compatible - MaskSet::of(second);
      for (const std::size_t third : compatible) {
        if (attempt(own | MaskSet::of(second) | MaskSet::of(third)) == Status::ok) return;
      }
    }
  }

  /// Each companion stands for a need, which is met by any mask that can take its place.
  void find_needs(std::size_t index) {
    if (mask(index).alone == Status::ok || !mask(index).combination) return;
    MaskSet together = mask(index).combination->masks;
    for (const std::size_t companion : together - MaskSet::of(index)) {
      if (attempt(together - MaskSet::of(companion)) == Status::ok)
        together = together - MaskSet::of(companion);
    }
    for (const std::size_t companion : together - MaskSet::of(index)) {
      MaskSet& suppliers = mask(index).needs.emplace_back(MaskSet::of(companion));
      for (const std::size_t other : named_ - together) {
        if (attempt((together - MaskSet::of(companion)) | MaskSet::of(other)) == Status::ok)
          suppliers.add(other);
      }
    }
  }

  /// `masks`, with what they need.
  MaskSet completed(MaskSet masks) {
    for (const std::size_t index : MaskSet(masks)) {
      for (const MaskSet need : mask(index).needs) {
        if ((need & masks).empty()) masks.add(need.first());
      }
    }
    return masks;
  }

  void find_conflicts() {
    MaskSet rest = named_;
    for (const std::size_t a : named_) {
      rest = rest - MaskSet::of(a);
      for (const std::size_t b : rest) {
        if (!mask(a).combination || !mask(b).combination) continue;
        const MaskSet pair = MaskSet::of(a) | MaskSet::of(b);
        const Status status = attempt(completed(pair));
        if (status == Status::ok) continue;
        if (mask(a).needs.empty() && mask(b).needs.empty()) learned_.conflict = status;
        mask(a).excludes.add(b);
        mask(b).excludes.add(a);
      }
    }
  }

  /// Two defaults may share a bit, which then seems to be the mask's own until both are replaced.
  void remove_default_bits(std::size_t index) {
    MaskSet chosen = MaskSet::of(index);
    MaskSet defaults = mask(index).defaults;
    if (defaults.empty() || defaults.single()) return;
    for (const std::size_t other : named_ - chosen) {
      const MaskSet fewer = defaults & mask(other).defaults;
      if (fewer == defaults || !(mask(other).excludes & chosen).empty() || mask(other).defaults.empty())
        continue;
      if (attempt(chosen | MaskSet::of(other)) != Status::ok) continue;
      chosen.add(other);
      defaults = fewer;
    }
  }

  void find_number_field() {
    const LearnedMask& number = mask(probe_.number_mask());
    if (!number.combination) return;
    const Combination combination{.demanded = number.combination->demanded};
    CodeField& field = learned_.number_field;
    const auto ask = [&](std::uint64_t value) { return probe_.ask(combination, ":" + hex(value)); };
    const Answer all_ones = ask(0xff);
    const Answer zero = probe_.ask(*number.combination);
    for (std::uint8_t word = 0; word < all_ones.count; ++word) {
      const std::uint64_t changed = all_ones.codes.at(word) & ~zero.codes.at(word);
      if (changed != 0) field = {word, static_cast<std::uint8_t>(std::countr_zero(changed) / 8 * 8)};
    }
    for (field.width = 8; field.width < 63 && ask(field.largest() + 1);) ++field.width;
  }

  Probe& probe_;
  LearnedMasks learned_;
  MaskSet named_;  // All but aliases.
  bool qualify_ = true;
};

}  // namespace

LearnedMasks learn_masks(Probe& probe) { return MaskLearner(probe).learn(); }

}  // namespace pmukit::import::pfm
