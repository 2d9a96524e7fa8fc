#include "events/metrics/formula.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace pmukit::metrics {
namespace {

struct Infix {
  char sign;
  int tightness;
  Op op;
};

constexpr std::array<Infix, 10> kInfixes = {{{'|', 1, Op::either},
                                             {'^', 2, Op::one_of},
                                             {'&', 3, Op::both},
                                             {'<', 4, Op::less},
                                             {'>', 4, Op::greater},
                                             {'+', 5, Op::add},
                                             {'-', 5, Op::subtract},
                                             {'*', 6, Op::multiply},
                                             {'/', 6, Op::divide},
                                             {'%', 6, Op::remainder}}};

struct Function {
  std::string_view name;
  Op op;
};

constexpr std::array<Function, 7> kFunctions = {{{"min", Op::min},
                                                 {"max", Op::max},
                                                 {"d_ratio", Op::ratio},
                                                 {"source_count", Op::source_count},
                                                 {"has_event", Op::has_event},
                                                 {"strcmp_cpuid_str", Op::cpu_is},
                                                 {"scaled", Op::scaled}}};

constexpr int kMostHyphens = 6;

constexpr bool is_word_letter(char c) {
  return is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == ':' || c == '?';
}

std::string without_backslashes(std::string_view word) {
  std::string text(word);
  std::erase(text, '\\');
  return text;
}

class FormulaParser {
 public:
  FormulaParser(std::string_view text, const NameTest& is_name) : text_(text), is_name_(is_name) {}

  Result<Formula> whole() && {
    PMUKIT_TRY(conditional());
    skip_blanks();
    if (at_ < text_.size()) return expected("an operator");
    return std::move(steps_);
  }

 private:
  using Index = Result<std::uint32_t>;

  Index conditional() {
    const std::uint32_t value = PMUKIT_TRY(infix(0));
    if (!take_keyword("if")) return value;
    const std::uint32_t condition = PMUKIT_TRY(infix(0));
    if (!take_keyword("else")) return expected("'else'");
    const std::uint32_t otherwise = PMUKIT_TRY(nested(&FormulaParser::conditional));
    return emit({.op = Op::choose, .operands = {condition, value, otherwise}});
  }

  Index nested(Index (FormulaParser::*part)()) {
    if (++depth_ > kDeepestNesting)
      return fail(ErrorKind::limit, format("nested deeper than the limit of {}", kDeepestNesting));
    Index index = (this->*part)();
    --depth_;
    return index;
  }

  Index infix(int tighter_than) {
    std::uint32_t left = PMUKIT_TRY(operand());
    while (true) {
      skip_blanks();
      const auto* found = std::find_if(kInfixes.begin(), kInfixes.end(),
                                       [&](const Infix& i) { return i.sign == letter(at_); });
      if (found == kInfixes.end() || found->tightness <= tighter_than) return left;
      ++at_;
      const std::uint32_t right = PMUKIT_TRY(infix(found->tightness));
      left = emit({.op = found->op, .operands = {left, right}});
    }
  }

  Index operand() {
    if (take('-')) {
      const std::uint32_t negated = PMUKIT_TRY(nested(&FormulaParser::operand));
      return emit({.op = Op::negate, .operands = {negated}});
    }
    if (take('(')) return closed_by(')');
    if (take('#')) return emit({.op = Op::literal, .text = "#" + to_lower(take_to(word_end(at_)))});
    if (const std::optional<double> number = take_number()) return emit({.number = *number});

    std::string name = PMUKIT_TRY(take_name());
    if (take('(')) return call(name);
    if (name == "NaN") return emit({.number = std::numeric_limits<double>::quiet_NaN()});
    return emit({.op = Op::name, .text = std::move(name)});
  }

  Index closed_by(char sign) {
    const std::uint32_t inner = PMUKIT_TRY(nested(&FormulaParser::conditional));
    if (!take(sign)) return expected(format("'{}'", sign));
    return inner;
  }

  Index call(std::string_view name) {
    Suggester suggester(name);
    for (const Function& function : kFunctions) {
      if (same_name(function.name, name)) return arguments(function.op);
    }
    for (const Function& function : kFunctions) suggester.consider(function.name);
    return fail(ErrorKind::usage, format("unknown function '{}'", name),
                suggester.remedy("use min, max, d_ratio, scaled, source_count or has_event"));
  }

  Index arguments(Op op) {
    if (arity(op) == 2) {
      const std::uint32_t first = PMUKIT_TRY(closed_by(','));
      const std::uint32_t second = PMUKIT_TRY(closed_by(')'));
      return emit({.op = op, .operands = {first, second}});
    }
    // The argument is one name, so a hyphen in it can't be a subtraction.
    skip_blanks();
    std::size_t end = word_end(at_);
    while (letter(end) == '-') end = word_end(end + 1);
    if (end == at_) return expected("a name");
    std::string name = without_backslashes(take_to(end));
    if (!take(')')) return expected("')'");
    return emit({.op = op, .text = std::move(name)});
  }

  std::optional<double> take_number() {
    if (!is_digit(letter(at_)) && letter(at_) != '.') return std::nullopt;
    std::size_t end = word_end(at_);
    const bool hexadecimal = to_lower(letter(at_ + 1)) == 'x';
    if (!hexadecimal && to_lower(letter(end - 1)) == 'e' && (letter(end) == '-' || letter(end) == '+'))
      end = word_end(end + 1);
    const std::string_view word = text_.substr(at_, end - at_);
    std::optional<double> number;
    if (!hexadecimal) {
      number = parse_double(word);
    } else if (const auto integer = parse_unsigned(word)) {
      number = static_cast<double>(*integer);
    }
    if (number) at_ = end;
    return number;
  }

  Result<std::string> take_name() {
    std::size_t end = word_end(at_);
    if (end == at_ || is_keyword("if") || is_keyword("else")) return expected("a number, a name or '('");
    std::size_t longer = end;
    for (int n = 0; is_name_ && n < kMostHyphens && letter(longer) == '-'; ++n) {
      longer = word_end(longer + 1);
      if (is_name_(without_backslashes(text_.substr(at_, longer - at_)))) end = longer;
    }
    return without_backslashes(take_to(end));
  }

  /// Between a pair of '@', the signs of a PMU's terms need no backslash. The '*' of a glob does.
  [[nodiscard]] std::size_t word_end(std::size_t at) const {
    for (bool in_terms = false;; ++at) {
      const char c = letter(at);
      const bool escaped = at > at_ && letter(at - 1) == '\\';
      if (c == '@') {
        in_terms = !in_terms;
      } else if (!is_word_letter(c) && c != '\\' && !(escaped && c == '*') &&
                 !((in_terms || escaped) && (c == '-' || c == ',' || c == '='))) {
        return at;
      }
    }
  }

  [[nodiscard]] char letter(std::size_t at) const { return at < text_.size() ? text_[at] : '\0'; }
  [[nodiscard]] bool is_keyword(std::string_view keyword) const {
    return same_name(text_.substr(at_, word_end(at_) - at_), keyword);
  }

  void skip_blanks() {
    while (is_space(letter(at_))) ++at_;
  }

  bool take(char sign) {
    skip_blanks();
    if (letter(at_) != sign) return false;
    ++at_;
    return true;
  }

  bool take_keyword(std::string_view keyword) {
    skip_blanks();
    if (!is_keyword(keyword)) return false;
    at_ += keyword.size();
    return true;
  }

  std::string_view take_to(std::size_t end) {
    const std::size_t start = std::exchange(at_, end);
    return text_.substr(start, end - start);
  }

  std::uint32_t emit(Step step) {
    steps_.push_back(std::move(step));
    return static_cast<std::uint32_t>(steps_.size() - 1);
  }

  [[nodiscard]] Failure expected(std::string_view what) const {
    if (at_ >= text_.size())
      return fail(ErrorKind::usage, format("expected {} at the end of the formula", what));
    return fail(ErrorKind::usage,
                format("expected {} at column {}, before '{}'", what, at_ + 1, text_.substr(at_, 24)),
                letter(at_) == '=' ? "in a formula, write a PMU's terms as cpu@event=0x3c@" : "");
  }

  std::string_view text_;
  const NameTest& is_name_;
  std::size_t at_ = 0;
  int depth_ = 0;
  Formula steps_;
};

constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();

double apply_to_values(Op op, double a, double b) {
  switch (op) {
    case Op::add:
      return a + b;
    case Op::subtract:
      return a - b;
    case Op::multiply:
      return a * b;
    case Op::divide:
      return b == 0 ? kNoValue : a / b;
    case Op::ratio:
      return b == 0 ? 0 : a / b;
    case Op::remainder:
      return std::fmod(std::trunc(a), std::trunc(b));
    case Op::less:
      return a < b;
    case Op::greater:
      return a > b;
    case Op::both:
      return a != 0 && b != 0;
    case Op::either:
      return a != 0 || b != 0;
    case Op::one_of:
      return (a != 0) != (b != 0);
    case Op::min:
      return std::min(a, b);
    case Op::max:
      return std::max(a, b);
    default:
      return kNoValue;
  }
}

}  // namespace

Result<Formula> parse_formula(std::string_view text, const NameTest& is_name) {
  if (text.size() > kLongestFormula)
    return fail(ErrorKind::limit,
                format("the formula is longer than the limit of {} bytes", kLongestFormula));
  return FormulaParser(text, is_name).whole();
}

double apply(Op op, double a, double b, double c) {
  if (op == Op::negate) return 0 - a;  // Unlike -a, never a negative zero.
  if (op == Op::choose) return std::isnan(a) ? kNoValue : a != 0 ? b : c;
  if (op == Op::both && (a == 0 || b == 0)) return 0;
  if (op == Op::either && (std::fabs(a) > 0 || std::fabs(b) > 0)) return 1;
  return std::isnan(a) || std::isnan(b) ? kNoValue : apply_to_values(op, a, b);
}

std::string spec_of(std::string_view name) {
  std::string spec(name);
  std::replace(spec.begin(), spec.end(), '@', '/');
  return spec;
}

}  // namespace pmukit::metrics
