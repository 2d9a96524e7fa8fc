#include "compat/papi/presets.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::papi {
namespace {

constexpr std::string_view kPostfix = "DERIVED_POSTFIX";
constexpr std::size_t kLongestPostfix = 1024;

std::string_view take_cell(std::string_view& line) {
  const auto [cell, rest] = cut(line, ',');
  line = rest;
  return trim(cell);
}

std::string_view unquoted(std::string_view text) {
  const bool is_quoted = text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

Failure faulty(std::string cause) { return fail(ErrorKind::bad_input, std::move(cause)); }

struct Operand {
  std::string text;
  int precedence = 2;  // 0 for a sum or difference, 1 for a product or quotient.

  [[nodiscard]] std::string at_least(int needed) const {
    return precedence < needed ? format("({})", text) : text;
  }
};

Operand combine(const Operand& left, char sign, const Operand& right) {
  const int precedence = sign == '+' || sign == '-' ? 0 : 1;
  const bool order_matters = sign == '-' || sign == '/';
  return {format("{} {} {}", left.at_least(precedence), sign,
                 right.at_least(precedence + (order_matters ? 1 : 0))),
          precedence};
}

Result<std::string> postfix_to_infix(std::string_view postfix, std::span<const std::string> operands) {
  if (postfix.size() > kLongestPostfix)
    return faulty(format("its formula is over {} bytes long", kLongestPostfix));
  std::vector<Operand> stack;
  std::set<std::uint64_t> used;
  for (const std::string_view token : split(postfix, '|')) {
    if (const auto index = token.starts_with('N') ? parse_unsigned(token.substr(1), 10) : std::nullopt) {
      if (*index >= operands.size())
        return faulty(format("its formula has {}, but it lists no such event", token));
      stack.push_back({operands[*index]});
      used.insert(*index);
    } else if (parse_unsigned(token, 10)) {
      stack.push_back({std::string(token)});
    } else if (token.size() == 1 && token.find_first_of("+-*/") == 0 && stack.size() >= 2) {
      const Operand right = std::move(stack.back());
      stack.pop_back();
      stack.back() = combine(stack.back(), token[0], right);
    } else {
      return faulty(format("its formula can't be read at '{}'", token));
    }
  }
  if (stack.size() != 1) return faulty("its formula lacks an operator");
  if (used.size() != operands.size()) return faulty("its formula leaves out one of its events");
  return stack.front().text;
}

}  // namespace

Preset parse_definition(std::string_view text, catalog::Origin origin) {
  Preset preset{.derivation = std::string(take_cell(text)), .origin = std::move(origin)};
  if (same_name(preset.derivation, kPostfix)) preset.postfix = take_cell(text);
  for (std::string_view cell = take_cell(text); !cell.empty(); cell = take_cell(text)) {
    if (same_name(cell, "NOTE")) preset.note = unquoted(trim(text));
    if (same_name(cell, "NOTE") || same_name(cell, "LDESC") || same_name(cell, "SDESC")) break;
    preset.events.emplace_back(cell);
  }
  return preset;
}

Result<PresetsByPmu> parse_table(std::string_view text, const std::string& path) {
  PresetsByPmu table;
  std::vector<std::string> pmus;
  bool has_presets = false;  // Since the last CPU line.
  for (catalog::Origin origin{path, 1}; !text.empty(); ++origin.line) {
    std::string_view line = trim(cut(text, '\n').first);
    text = cut(text, '\n').second;
    if (line.empty() || line.starts_with('#')) continue;
    const std::string_view keyword = take_cell(line);
    const std::string name(take_cell(line));
    if (same_name(keyword, "CPU")) {
      if (std::exchange(has_presets, false)) pmus.clear();
      pmus.push_back(to_lower(name));
    } else if (same_name(keyword, "PRESET") || same_name(keyword, "EVENT")) {
      has_presets = true;
      for (const std::string& pmu : pmus) table[pmu][name] = parse_definition(line, origin);
    } else {
      return fail(ErrorKind::bad_input, format("'{}' starts a line", keyword),
                  "a line is CPU,... or PRESET,...", origin.text());
    }
  }
  return table;
}

std::string write_table(std::span<const std::string> pmus, const Presets& presets) {
  std::string text;
  for (const std::string& pmu : pmus) append(text, "CPU,{}\n", pmu);
  for (const auto& [name, preset] : presets) {
    append(text, "PRESET,{},{},{}{}{}\n", name, preset.derivation, preset.postfix,
           preset.postfix.empty() ? "" : ",", join(preset.events, ","));
  }
  return text;
}

Result<std::string> formula_of(const Preset& preset, std::span<const std::string> operands) {
  const std::string_view derivation = preset.derivation;
  if (operands.empty()) return faulty("it lists no event");
  if (same_name(derivation, kPostfix)) return postfix_to_infix(preset.postfix, operands);
  if (same_name(derivation, "DERIVED_ADD")) return join(operands, " + ");
  if (same_name(derivation, "DERIVED_SUB")) return join(operands, " - ");
  if (!same_name(derivation, "NOT_DERIVED"))
    return faulty(format("{} can't be written as a formula", derivation));
  if (operands.size() > 1) return faulty("it lists several events, but no way to combine them");
  return operands.front();
}

}  // namespace pmukit::papi
