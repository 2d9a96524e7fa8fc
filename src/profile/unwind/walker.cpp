#include "profile/unwind/walker.hpp"

#include <algorithm>
#include <bit>

#include "profile/perfdata/format.hpp"
#include "profile/unwind/expression.hpp"

namespace pmukit::unwind {
namespace {

constexpr std::array<std::uint8_t, 17> kX86Numbers = {0,  3,  2,  1,  4,  5,  6,  7, 16,
                                                      17, 18, 19, 20, 21, 22, 23, 8};
constexpr auto kArmNumbers = [] {
  std::array<std::uint8_t, kRegisterCount> numbers{};
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<std::uint8_t>(i);
  return numbers;
}();
constexpr Architecture kX86{kX86Numbers, perfdata::kX86UnwindRegisters, 7, 6, UINT64_MAX, false};
constexpr Architecture kArm{kArmNumbers, perfdata::kArmUnwindRegisters, 31, 29, (1ULL << 48) - 1, true};

/// A frame pointer further than this above the stack pointer is taken for another use of its register.
constexpr std::uint64_t kLargestFrame = std::uint64_t{8} << 20;

/// x86's `jmp *ADDRESS(%rip)`, perhaps after `endbr64` and `bnd`.
bool is_plt_stub(std::uint64_t bytes) {
  if ((bytes & 0xffffffff) == 0xfa1e0ff3) bytes >>= 32;
  if ((bytes & 0xff) == 0xf2) bytes >>= 8;
  return (bytes & 0xffff) == 0x25ff;
}

}  // namespace

const Architecture* Architecture::named(std::string_view name) {
  if (name == "x86_64") return &kX86;
  return name == "aarch64" ? &kArm : nullptr;
}

const Architecture* Architecture::native() {
#if defined(__x86_64__)
  return &kX86;
#elif defined(__aarch64__)
  return &kArm;
#else
  return nullptr;
#endif
}

Registers Architecture::registers_of(std::uint64_t mask, perfdata::Words sampled) const {
  std::array<Word, 64> by_kernel_number;
  std::size_t index = 0;
  for (; mask != 0 && index < sampled.size(); mask &= mask - 1)
    by_kernel_number[static_cast<std::size_t>(std::countr_zero(mask))] = sampled[index++];
  Registers registers;
  for (std::size_t i = 0; i < kernel_numbers.size(); ++i)
    registers.set(i, by_kernel_number[kernel_numbers[i]]);
  return registers;
}

bool Architecture::keeps_frame_pointer(const Row* row) const {
  if (row == nullptr) return true;
  if (!has_link_register)
    return row->cfa.kind == Rule::Kind::register_plus && row->cfa.source == frame_pointer;
  const Rule* pointer = row->rule_of(frame_pointer);
  const Rule* link = row->rule_of(row->return_register);
  return pointer != nullptr && link != nullptr && link->offset == pointer->offset + 8;
}

Call calls(Code& code, std::uint64_t return_address, std::uint64_t function) {
  const Word before = code.instructions_at(return_address - 8);
  if (!before || Architecture::native() != &kX86) return Call::possibly;
  const auto byte_before = [&](unsigned distance) { return *before >> (64 - 8 * distance) & 0xff; };
  if (byte_before(5) == 0xe8) {
    const auto distance = static_cast<std::int64_t>(*before) >> 32;
    const std::uint64_t target = return_address + static_cast<std::uint64_t>(distance);
    if (target == function) return Call::yes;
    if (is_plt_stub(code.instructions_at(target).value_or(0))) return Call::possibly;
  }
  // A call through a register or memory is 0xff, a ModRM byte whose middle field is 2, and its operands.
  for (const unsigned length : {2U, 3U, 4U, 6U, 7U}) {
    if (byte_before(length) == 0xff && (byte_before(length - 1) & 0x38) == 0x10) return Call::possibly;
  }
  return Call::no;
}

Walker::Walker(const Architecture& architecture, Code& code, const Registers& registers,
               std::string_view stack)
    : architecture_(&architecture),
      code_(&code),
      registers_(registers),
      stack_{{registers.get(architecture.stack_pointer).value_or(0), stack}},
      info_(code.at(address())) {}

std::uint64_t Walker::address() const {
  return registers_.get(architecture_->program_counter()).value_or(0) - (interrupted_ ? 0 : 1);
}

End Walker::walk(std::vector<Frame>& frames) {
  while (frames.size() < kMostFrames) {
    const CodeInfo info = info_;
    Frame& frame = frames.emplace_back(Frame{address()});
    if (info.row != nullptr) frame.function = frame.address - info.into_function;
    if (const Stop stop = step(info, frame)) return *stop;
    callee_in_python_ = info.in_python;
  }
  return End::too_deep;
}

Walker::Stop Walker::step(const CodeInfo& info, Frame& frame) {
  if (info.row != nullptr) return step_by_row(*info.row, frame);
  if (info.is_entry_point) return End::root;
  if (!info.in_file && callee_in_python_ && step_out_of_trampoline(frame)) return std::nullopt;
  return step_by_frame_pointer(info, frame);
}

Walker::Stop Walker::arrive(std::uint64_t return_address, std::uint64_t cfa, bool interrupted) {
  return_address &= architecture_->address_mask;
  if (return_address == 0) return End::root;
  const CodeInfo caller = code_->at(return_address - (interrupted ? 0 : 1));
  if (!caller.is_mapped) return End::no_rule;
  info_ = caller;
  interrupted_ = interrupted;
  came_by_frame_pointer_ = false;
  registers_.set(architecture_->program_counter(), return_address);
  registers_.set(architecture_->stack_pointer, cfa);
  return std::nullopt;
}

/// /proc tells a blocked thread's stack pointer but not its frame pointer. The frame of a function that needs
/// one then ends at the nearest return address that follows a call to that function.
Word Walker::search_for_cfa(const Frame& frame) const {
  const Word bottom = registers_.get(architecture_->stack_pointer);
  if (!bottom || !may_search_ || architecture_->has_link_register) return std::nullopt;
  for (std::uint64_t cfa = (*bottom + 31) / 16 * 16; const Word word = stack_.load(cfa - 8); cfa += 16) {
    if (code_->at(*word - 1).row == nullptr) continue;
    const Call call = calls(*code_, *word, frame.function);
    if (call == Call::yes) return cfa;
    if (call == Call::no) continue;
    // Stale return addresses lie among a frame's locals. Their callers lead nowhere, or back to this frame.
    Walker trial = *this;
    trial.may_search_ = false;
    trial.registers_.set(architecture_->frame_pointer, cfa - 16);
    std::vector<Frame> callers;
    const End end = trial.walk(callers);
    const bool recurs = std::ranges::count(callers, frame.function, &Frame::function) > 1;
    if (end == End::root && callers.size() > 1 && !recurs) return cfa;
  }
  return std::nullopt;
}

Walker::Stop Walker::step_by_row(const Row& row, Frame& frame) {
  using Kind = Rule::Kind;
  if (row.is_malformed) return End::bad_rule;
  const std::size_t frame_pointer = architecture_->frame_pointer;
  Word cfa;
  if (row.cfa.kind == Kind::expression) {
    const Evaluation result = evaluate(row.cfa.expression, std::nullopt, registers_, stack_);
    if (!result.value) return result.is_malformed ? End::bad_rule : End::beyond_copy;
    cfa = result.value;
  } else if (came_by_frame_pointer_ && architecture_->has_link_register &&
             architecture_->keeps_frame_pointer(&row)) {
    // Arm's frame record may be anywhere in a frame, so the last step left the stack pointer too low.
    cfa = registers_.get(frame_pointer).value_or(0) - row.rule_of(frame_pointer)->offset;
  } else if (const Word base = registers_.get(row.cfa.source); base && row.cfa.kind == Kind::register_plus) {
    cfa = *base + row.cfa.offset;
  } else if (row.cfa.source == frame_pointer && row.cfa.offset == 16) {
    cfa = search_for_cfa(frame);
  }
  if (!cfa) return End::no_rule;
  frame.cfa = *cfa;

  // Every rule is of this frame's registers, and a failed step must change none.
  std::array<std::uint64_t, kRegisterCount> values;  // NOLINT(*-member-init): as many as there are rules.
  std::uint64_t known = 0;
  Word return_address = registers_.get(row.return_register);
  for (std::size_t i = 0; i < row.rules.size(); ++i) {
    const Rule& rule = row.rules[i];
    Word value;
    if (rule.kind == Kind::at_cfa || rule.kind == Kind::cfa_plus) {
      value = *cfa + rule.offset;
    } else if (rule.kind == Kind::register_plus) {
      value = registers_.get(rule.source);
    } else if (rule.kind != Kind::undefined) {
      const Evaluation result = evaluate(rule.expression, cfa, registers_, stack_);
      if (result.is_malformed) return End::bad_rule;
      value = result.value;
    }
    const bool in_memory = value && (rule.kind == Kind::at_cfa || rule.kind == Kind::at_expression);
    const std::uint64_t slot = in_memory ? *value : 0;
    // An epilogue's rule still names the slot that a register was popped from, below the copy.
    if (in_memory) value = slot < stack_.copy.start ? registers_.get(rule.target) : stack_.load(slot);
    values[i] = value.value_or(0);
    known |= std::uint64_t{value.has_value()} << i;
    if (rule.target != row.return_register) continue;
    if (rule.kind == Kind::undefined) return End::root;
    if (in_memory && !value) return End::beyond_copy;
    return_address = value;
    frame.return_slot = slot;
  }
  const std::uint64_t bottom = registers_.get(architecture_->stack_pointer).value_or(0);
  // Only a signal handler's stack may lie above its caller's, and only a leaf has no frame at all.
  const bool rises = row.is_signal_frame || *cfa > bottom || (*cfa == bottom && interrupted_);
  if (!return_address || !rises) return End::no_rule;
  if (const Stop stop = arrive(*return_address, *cfa, row.is_signal_frame)) return stop;
  for (std::size_t i = 0; i < row.rules.size(); ++i) {
    const std::size_t target = row.rules[i].target;
    if (target == architecture_->program_counter()) continue;
    registers_.set(target, (known >> i & 1) != 0 ? Word(values[i]) : std::nullopt);
  }
  return std::nullopt;
}

/// With `-X perf`, Python calls each function through `sub $8,%rsp; call *%rcx; add $8,%rsp; ret`, which has
/// neither a row nor a frame pointer.
bool Walker::step_out_of_trampoline(Frame& frame) {
  const Word bottom = registers_.get(architecture_->stack_pointer);
  if (!bottom || architecture_->has_link_register) return false;
  if (bottom == registers_.get(architecture_->frame_pointer)) return false;  // Later versions keep one.
  const std::uint64_t slot = *bottom | 8;  // A call leaves the stack pointer 8 past a multiple of 16.
  const Word word = stack_.load(slot);
  if (!word || !code_->at(*word - 1).in_python) return false;
  frame.cfa = slot + 8;
  frame.return_slot = slot;
  return !arrive(*word, frame.cfa, false);
}

Walker::Stop Walker::step_by_frame_pointer(const CodeInfo& info, Frame& frame) {
  const std::uint64_t bottom = registers_.get(architecture_->stack_pointer).value_or(0);
  const Word pointer = registers_.get(architecture_->frame_pointer);
  if (pointer == 0 && came_by_frame_pointer_ && info.in_file) return End::root;  // As Go ends its stacks.
  if (!info.is_mapped) return End::no_rule;
  if (!pointer || *pointer - bottom > kLargestFrame || *pointer % 8 != 0) {
    if (!info.in_file) return stack_.load(bottom + 8) ? End::no_rule : End::beyond_copy;
    // Perhaps a stub or a leaf in assembly, which has pushed nothing.
    const Word word = architecture_->has_link_register ? registers_.get(30) : stack_.load(bottom);
    if (!interrupted_ || word.value_or(0) == 0) return End::no_rule;
    frame.cfa = architecture_->has_link_register ? bottom : bottom + 8;
    return arrive(*word, frame.cfa, false);
  }
  frame.cfa = *pointer + 16;
  const Word saved_pointer = stack_.load(*pointer);
  const Word return_address = stack_.load(*pointer + 8);
  if (!return_address) return End::beyond_copy;
  if (return_address == 0) return End::no_rule;
  frame.return_slot = *pointer + 8;
  if (const Stop stop = arrive(*return_address, frame.cfa, false)) return stop;
  registers_.forget_all();
  registers_.set(architecture_->program_counter(), *return_address & architecture_->address_mask);
  registers_.set(architecture_->stack_pointer, frame.cfa);
  registers_.set(architecture_->frame_pointer, saved_pointer);
  came_by_frame_pointer_ = true;
  return std::nullopt;
}

}  // namespace pmukit::unwind
