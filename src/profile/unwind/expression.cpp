#include "profile/unwind/expression.hpp"

#include <algorithm>

#include "profile/unwind/dwarf.hpp"
#include "profile/unwind/leb128.hpp"

namespace pmukit::unwind {
namespace {

Word take_constant(unsigned code, perfdata::Cursor& cursor) {
  switch (code) {
    case dwarf::kConst1u:
      return cursor.take<std::uint8_t>();
    case dwarf::kConst1s:
      return widened<std::int8_t>(cursor);
    case dwarf::kConst2u:
      return cursor.take<std::uint16_t>();
    case dwarf::kConst2s:
      return widened<std::int16_t>(cursor);
    case dwarf::kConst4u:
      return cursor.u32();
    case dwarf::kConst4s:
      return widened<std::int32_t>(cursor);
    case dwarf::kConst8u:
    case dwarf::kConst8s:
      return cursor.u64();
    case dwarf::kConstu:
      return uleb(cursor);
    case dwarf::kConsts:
      return sleb(cursor);
    default:
      return code >= dwarf::kLit0 && code < dwarf::kReg0 ? Word(code - dwarf::kLit0) : std::nullopt;
  }
}

Word combine(unsigned code, std::uint64_t a, std::uint64_t b) {
  const auto signed_a = static_cast<std::int64_t>(a);
  const auto signed_b = static_cast<std::int64_t>(b);
  switch (code) {
    case dwarf::kAnd:
      return a & b;
    case dwarf::kOr:
      return a | b;
    case dwarf::kXor:
      return a ^ b;
    case dwarf::kPlus:
      return a + b;
    case dwarf::kMinus:
      return a - b;
    case dwarf::kMul:
      return a * b;
    case dwarf::kDiv:
      if (b == 0) return std::nullopt;
      return signed_b == -1 ? -a : static_cast<std::uint64_t>(signed_a / signed_b);
    case dwarf::kMod:
      return b == 0 ? std::nullopt : Word(a % b);
    case dwarf::kShl:
      return b < 64 ? a << b : 0;
    case dwarf::kShr:
      return b < 64 ? a >> b : 0;
    case dwarf::kShra:
      return static_cast<std::uint64_t>(signed_a >> std::min<std::uint64_t>(b, 63));
    case dwarf::kEq:
      return a == b;
    case dwarf::kNe:
      return a != b;
    case dwarf::kGe:
      return signed_a >= signed_b;
    case dwarf::kGt:
      return signed_a > signed_b;
    case dwarf::kLe:
      return signed_a <= signed_b;
    case dwarf::kLt:
      return signed_a < signed_b;
    default:
      return std::nullopt;
  }
}

class Evaluator {
 public:
  Evaluator(std::string_view expression, const Registers& registers, const Stack& stack)
      : expression_(expression), cursor_(expression), registers_(registers), stack_(stack) {}

  Evaluation run(Word first) {
    if (first) push(*first);
    for (int steps = 0; !cursor_.rest().empty() && !malformed_; ++steps) {
      execute(cursor_.take<std::uint8_t>());
      if (lacks_input_) return {};
      if (!cursor_.ok() || steps == kMostSteps) malformed_ = true;
    }
    const std::uint64_t value = pop();
    return {malformed_ ? std::nullopt : Word(value), malformed_};
  }

 private:
  static constexpr int kMostSteps = 1000;

  void push(std::uint64_t value) {
    if (count_ == values_.size()) malformed_ = true;
    if (!malformed_) values_[count_++] = value;
  }
  void push_input(Word value, std::uint64_t offset = 0) {
    lacks_input_ = !value && !malformed_;
    push(value.value_or(0) + offset);
  }
  std::uint64_t pick(std::size_t depth) {
    if (depth < count_) return values_.at(count_ - 1 - depth);
    malformed_ = true;
    return 0;
  }
  std::uint64_t pop() {
    const std::uint64_t top = pick(0);
    if (!malformed_) --count_;
    return top;
  }

  /// Moves the top value under the `depth` values below it.
  void sink_top(std::size_t depth) {
    pick(depth);
    std::uint64_t* end = values_.data() + count_;
    if (!malformed_) std::rotate(end - 1 - depth, end - 1, end);
  }

  void jump(bool taken) {
    const std::uint64_t distance = widened<std::int16_t>(cursor_);
    const std::uint64_t target = expression_.size() - cursor_.rest().size() + distance;
    if (!taken || !cursor_.ok()) return;
    cursor_ = perfdata::Cursor(expression_);
    cursor_.bytes(target);
  }

  void load_part(unsigned size) {
    push_input(stack_.load(pop()));
    if (size < 8) push(pop() & ((std::uint64_t{1} << 8 * size) - 1));
  }

  void execute(unsigned code) {
    if (const Word constant = take_constant(code, cursor_)) return push(*constant);
    if (code >= dwarf::kReg0 && code < dwarf::kBreg0) return push_input(registers_.get(code - dwarf::kReg0));
    if (code >= dwarf::kBreg0 && code < dwarf::kRegx)
      return push_input(registers_.get(code - dwarf::kBreg0), sleb(cursor_));
    switch (code) {
      case dwarf::kRegx:
      case dwarf::kBregx: {
        const Word value = registers_.get(uleb(cursor_));
        return push_input(value, code == dwarf::kBregx ? sleb(cursor_) : 0);
      }
      case dwarf::kDeref:
        return load_part(8);
      case dwarf::kDerefSize:
        return load_part(cursor_.take<std::uint8_t>());
      case dwarf::kDup:
        return push(pick(0));
      case dwarf::kOver:
        return push(pick(1));
      case dwarf::kPick:
        return push(pick(cursor_.take<std::uint8_t>()));
      case dwarf::kDrop:
        return static_cast<void>(pop());
      case dwarf::kSwap:
        return sink_top(1);
      case dwarf::kRot:
        return sink_top(2);
      case dwarf::kAbs:
        return push(static_cast<std::int64_t>(pick(0)) < 0 ? -pop() : pop());
      case dwarf::kNeg:
        return push(-pop());
      case dwarf::kNot:
        return push(~pop());
      case dwarf::kPlusUconst:
        return push(pop() + uleb(cursor_));
      case dwarf::kSkip:
        return jump(true);
      case dwarf::kBra:
        return jump(pop() != 0);
      case dwarf::kNop:
        return;
      default: {
        const std::uint64_t right = pop();
        const Word result = combine(code, pop(), right);
        if (!result) malformed_ = true;
        return push(result.value_or(0));
      }
    }
  }

  std::string_view expression_;
  perfdata::Cursor cursor_;
  const Registers& registers_;
  const Stack& stack_;
  std::array<std::uint64_t, 32> values_{};
  std::size_t count_ = 0;
  bool malformed_ = false;
  bool lacks_input_ = false;
};

}  // namespace

Evaluation evaluate(std::string_view expression, Word first, const Registers& registers, const Stack& stack) {
  return Evaluator(expression, registers, stack).run(first);
}

}  // namespace pmukit::unwind
