// The language of Linux's metric expressions: its syntax, and the meaning of its operators.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace pmukit::metrics {

inline constexpr std::size_t kLongestFormula = std::size_t{1} << 20;  // Vendors' longest are under 4 KB.
inline constexpr int kDeepestNesting = 200;  // Of parentheses, and of metrics that name other metrics.

enum class Op : std::uint8_t {
  // Without operands.
  number,
  name,     // An event or another metric.
  literal,  // "#smt_on"
  source_count,
  has_event,
  cpu_is,  // strcmp_cpuid_str
  scaled,  // Our addition: an event's count times its scale.
  // With operands.
  negate,
  add,
  subtract,
  multiply,
  divide,
  remainder,
  less,
  greater,
  both,
  either,
  one_of,
  min,
  max,
  ratio,   // d_ratio
  choose,  // The operands are the condition, the value if it holds, and the value if it doesn't.
};

constexpr std::size_t arity(Op op) {
  return op < Op::negate ? 0 : op == Op::negate ? 1 : op == Op::choose ? 3 : 2;
}

using Operands = std::array<std::uint32_t, 3>;

struct Step {
  Op op = Op::number;
  Operands operands{};  // Indices of earlier steps.
  double number = 0;
  std::string text;  // A name or literal, without its backslashes.
};

/// The last step is the result.
using Formula = std::vector<Step>;

/// Linux needs `page\-faults`. Where `is_name` is given and knows the whole, `page-faults` is one name too.
using NameTest = std::function<bool(std::string_view)>;

Result<Formula> parse_formula(std::string_view text, const NameTest& is_name = {});

/// NaN stands for "no value", as an operand and as the result; `both` and `either` need only the operand that
/// settles them.
[[nodiscard]] double apply(Op op, double a, double b, double c);

/// perf's spelling of a name in a formula: "cpu/event=0x3c/k" for "cpu@event=0x3c@k".
[[nodiscard]] std::string spec_of(std::string_view name);

}  // namespace pmukit::metrics
