#include "spec/modifiers.hpp"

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

Result<void> check_letters(std::string_view run) {
  for (std::size_t i = 0; i < run.size(); ++i) {
    if (kModifierLetters.find(run[i]) == std::string_view::npos) {
      return fail(ErrorKind::usage, format("'{}' is not a modifier", run[i]),
                  format("perf's modifiers are one run of the letters {}, as in :uk", kModifierLetters));
    }
    if (run[i] != 'p' && run.find(run[i]) < i) {
      return fail(ErrorKind::usage, format("the modifier '{}' is given twice", run[i]), "write it once");
    }
  }
  return {};
}

}  // namespace

bool is_modifier_run(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kModifierLetters) == std::string_view::npos;
}

Result<Modifiers> parse_modifiers(std::string_view own, std::string_view group) {
  Modifiers modifiers;
  if (own.empty() && group.empty()) return modifiers;
  PMUKIT_TRY(check_letters(own));
  PMUKIT_TRY(check_letters(group));
  std::array<std::size_t, 128> times{};
  for (const std::string_view run : {own, group}) {
    for (const char letter : run) ++times[static_cast<std::size_t>(letter)];
  }
  if (times['p'] > 3) return fail(ErrorKind::usage, "the precise level is above 3", "write p, pp, ppp or P");
  modifiers.precise = static_cast<std::uint8_t>(times['p']);
  for (const auto& [letter, flag] : kFlagLetters)
    modifiers.*flag = times[static_cast<std::size_t>(letter)] > 0;
  if (times['u'] + times['k'] + times['h'] > 0) {
    modifiers.levels_given = true;
    modifiers.exclude_user = times['u'] == 0;
    modifiers.exclude_kernel = times['k'] == 0;
    modifiers.exclude_hv = times['h'] == 0;
  }
  if (times['G'] + times['H'] > 0) {
    modifiers.exclude_guest = times['G'] == 0;
    modifiers.exclude_host = times['H'] == 0;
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
