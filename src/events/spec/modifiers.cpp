#include "events/spec/modifiers.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"

namespace pmukit {
namespace {

constexpr std::string_view kModifierLetters = "ukhIGHpPSDWebRX";

/// The letters that each set one flag.
constexpr std::array<std::pair<char, bool Modifiers::*>, 9> kFlagLetters = {{
    {'I', &Modifiers::exclude_idle},
    {'P', &Modifiers::most_precise},
    {'S', &Modifiers::sample_read},
    {'D', &Modifiers::pinned},
    {'W', &Modifiers::weak_group},
    {'e', &Modifiers::exclusive},
    {'b', &Modifiers::bpf},
    {'R', &Modifiers::retire_latency},
    {'X', &Modifiers::no_regroup},
}};

/// One bit for each modifier letter, and none for any other character.
constexpr auto kLetterBits = [] {
  std::array<std::uint16_t, 256> bits{};
  for (std::size_t i = 0; i < kModifierLetters.size(); ++i)
    bits.at(static_cast<unsigned char>(kModifierLetters[i])) = static_cast<std::uint16_t>(1U << i);
  return bits;
}();

constexpr unsigned bit_of(char letter) { return kLetterBits[static_cast<unsigned char>(letter)]; }

Failure bad_letter(char letter) {
  if (bit_of(letter) != 0)
    return fail(ErrorKind::usage, format("the modifier '{}' is given twice", letter), "write it once");
  return fail(ErrorKind::usage, format("'{}' is not a modifier", letter),
              format("perf's modifiers are one run of the letters {}, as in :uk", kModifierLetters));
}

}  // namespace

bool is_modifier_run(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), bit_of);
}

Result<Modifiers> parse_modifiers(std::string_view own, std::string_view group) {
  Modifiers modifiers;
  if (own.empty() && group.empty()) return modifiers;
  unsigned given = 0;
  unsigned precise = 0;
  for (const std::string_view run : {own, group}) {
    unsigned in_run = 0;
    for (const char letter : run) {
      if (bit_of(letter) == 0 || (in_run & bit_of(letter)) != 0) return bad_letter(letter);
      letter == 'p' ? ++precise : in_run |= bit_of(letter);
    }
    given |= in_run;
  }
  if (precise > 3) return fail(ErrorKind::usage, "the precise level is above 3", "write p, pp, ppp or P");
  modifiers.precise = static_cast<std::uint8_t>(precise);
  const auto has = [&](char letter) { return (given & bit_of(letter)) != 0; };
  if (has('u') || has('k') || has('h')) {
    modifiers.levels_given = true;
    modifiers.exclude_user = !has('u');
    modifiers.exclude_kernel = !has('k');
    modifiers.exclude_hv = !has('h');
  }
  if ((given & ~(bit_of('u') | bit_of('k') | bit_of('h'))) == 0) return modifiers;
  for (const auto& [letter, flag] : kFlagLetters) modifiers.*flag = has(letter);
  if (has('G') || has('H')) {
    modifiers.exclude_guest = !has('G');
    modifiers.exclude_host = !has('H');
  }
  return modifiers;
}

std::string modifier_letters(const Modifiers& modifiers) {
  std::string letters;
  if (modifiers.exclude_user || modifiers.exclude_kernel || modifiers.exclude_hv) {
    if (!modifiers.exclude_user) letters += 'u';
    if (!modifiers.exclude_kernel) letters += 'k';
    if (!modifiers.exclude_hv) letters += 'h';
  }
  if (modifiers.exclude_host != modifiers.exclude_guest) letters += modifiers.exclude_host ? 'G' : 'H';
  letters.append(modifiers.precise, 'p');
  for (const auto& [letter, flag] : kFlagLetters) {
    if (modifiers.*flag) letters += letter;
  }
  return letters;
}

}  // namespace pmukit
