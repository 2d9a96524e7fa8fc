#include "profile/unwind/unwind.hpp"

#include <dwarf.h>

#include <array>
#include <bit>
#include <optional>
#include <span>

namespace pmukit::profile {
namespace {

using Word = std::optional<std::uint64_t>;
using Registers = std::array<Word, 33>;  // By DWARF's numbers.

struct Architecture {
  std::span<const std::uint8_t> kernel_numbers;  // Of each DWARF register; the last is the program counter.
  std::size_t stack_pointer;
  std::size_t frame_pointer;
  std::uint64_t address_mask;  // Arm keeps a signature in a return address's top bits.
};

constexpr std::array<std::uint8_t, 17> kX86Numbers = {0,  3,  2,  1,  4,  5,  6,  7, 16,
                                                      17, 18, 19, 20, 21, 22, 23, 8};
constexpr auto kArmNumbers = [] {
  std::array<std::uint8_t, 33> numbers{};
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<std::uint8_t>(i);
  return numbers;
}();
constexpr Architecture kX86{kX86Numbers, 7, 6, UINT64_MAX};
constexpr Architecture kArm{kArmNumbers, 31, 29, (std::uint64_t{1} << 48) - 1};

Word combine(std::uint8_t operation, std::uint64_t a, std::uint64_t b) {
  switch (operation) {
    case DW_OP_plus:
      return a + b;
    case DW_OP_minus:
      return a - b;
    case DW_OP_mul:
      return a * b;
    case DW_OP_and:
      return a & b;
    case DW_OP_shl:
      return b < 64 ? a << b : 0;
    case DW_OP_ge:
      return static_cast<std::int64_t>(a) >= static_cast<std::int64_t>(b) ? 1 : 0;
    default:
      return std::nullopt;
  }
}

class Walker {
 public:
  Walker(const Architecture& architecture, std::uint64_t mask, const perfdata::Sample& sample)
      : architecture_(architecture), counter_(architecture.kernel_numbers.size() - 1), stack_(sample.stack) {
    for (std::size_t i = 0; i <= counter_; ++i) {
      const std::uint64_t bit = std::uint64_t{1} << architecture.kernel_numbers[i];
      const auto index = static_cast<std::size_t>(std::popcount(mask & (bit - 1)));
      if ((mask & bit) != 0) registers_[i] = sample.registers[index];
    }
    base_ = registers_[architecture.stack_pointer].value_or(0);
  }

  /// An address in the current frame's instruction; 0 at the end.
  [[nodiscard]] std::uint64_t address() const {
    const std::uint64_t counter = registers_[counter_].value_or(0);
    return counter == 0 || interrupted_ ? counter : counter - 1;
  }

  /// Moves to the caller; without a rule, as in JIT code, by the frame pointer. False if there is none.
  bool step(Dwarf_Frame* rule) {
    Registers caller = rule != nullptr ? by_rule(rule) : by_frame_pointer();
    Word& counter = caller[counter_];
    if (counter) *counter &= architecture_.address_mask;
    const Word above = caller[architecture_.stack_pointer];
    const Word below = registers_[architecture_.stack_pointer];
    if (above < below || (above == below && counter == registers_[counter_])) return false;
    registers_ = caller;
    return address() != 0;
  }

 private:
  struct Location {
    Word value;
    bool in_memory = true;
  };

  [[nodiscard]] Word load(Word address) const {
    if (!address || stack_.size() < 8 || *address - base_ > stack_.size() - 8) return std::nullopt;
    return perfdata::Cursor(stack_.substr(*address - base_)).u64();
  }

  [[nodiscard]] Word register_plus(std::uint64_t number, std::uint64_t offset) const {
    const Word value = number < registers_.size() ? registers_[number] : std::nullopt;
    return value ? Word(*value + offset) : value;
  }

  /// Knows the operations that compilers and the C library put in call-frame tables.
  [[nodiscard]] Location evaluate(std::span<const Dwarf_Op> operations, Word frame_address) const {
    std::array<std::uint64_t, 8> values{};
    std::size_t count = 0;
    const auto pop = [&] { return count > 0 ? values[--count] : 0; };
    bool in_memory = true;
    for (const Dwarf_Op& operation : operations) {
      const std::uint8_t code = operation.atom;
      Word result;
      if (code == DW_OP_call_frame_cfa) {
        result = frame_address;
      } else if (code == DW_OP_plus_uconst) {
        result = pop() + operation.number;
      } else if (code == DW_OP_bregx) {
        result = register_plus(operation.number, operation.number2);
      } else if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
        result = register_plus(code - unsigned{DW_OP_breg0}, operation.number);
      } else if (code == DW_OP_regx || code == DW_OP_stack_value) {
        result = code == DW_OP_regx ? register_plus(operation.number, 0) : pop();
        in_memory = false;
      } else if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
        result = code - unsigned{DW_OP_lit0};
      } else if (code >= DW_OP_const1u && code <= DW_OP_consts) {
        result = operation.number;
      } else if (code == DW_OP_deref) {
        result = load(pop());
      } else {
        const std::uint64_t right = pop();
        result = combine(code, pop(), right);
      }
      if (!result || count == values.size()) return {};
      values[count++] = *result;
    }
    return {count > 0 ? Word(pop()) : std::nullopt, in_memory};
  }

  Registers by_rule(Dwarf_Frame* rule) {
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    const auto return_register =
        static_cast<std::size_t>(dwarf_frame_info(rule, nullptr, nullptr, &interrupted_));
    if (return_register > counter_ || dwarf_frame_cfa(rule, &operations, &count) != 0) return {};
    const Word frame_address = evaluate({operations, count}, std::nullopt).value;
    Registers caller = registers_;
    for (std::size_t i = 0; i <= counter_; ++i) {
      std::array<Dwarf_Op, 3> room{};
      if (dwarf_frame_register(rule, static_cast<int>(i), room.data(), &operations, &count) != 0) return {};
      if (count != 0) {
        const Location location = evaluate({operations, count}, frame_address);
        const Word saved = location.in_memory ? load(location.value) : location.value;
        // An epilogue's rule still names the slot that a register was popped from, below the copy.
        const bool popped = location.in_memory && location.value && *location.value < base_;
        if (!popped) caller[i] = saved;
      } else if (operations != nullptr && i == return_register) {
        return {};  // An undefined return address marks the outermost frame.
      }
    }
    caller[counter_] = caller[return_register];
    caller[architecture_.stack_pointer] = frame_address;
    return caller;
  }

  Registers by_frame_pointer() {
    const std::size_t pointer = architecture_.frame_pointer;
    Registers caller;
    caller[pointer] = load(registers_[pointer]);
    caller[counter_] = load(register_plus(pointer, 8));
    caller[architecture_.stack_pointer] = register_plus(pointer, 16);
    interrupted_ = false;
    return caller;
  }

  const Architecture& architecture_;
  std::size_t counter_;
  std::string_view stack_;
  std::uint64_t base_ = 0;
  Registers registers_;
  bool interrupted_ = true;  // The program counter is exact, not a return address.
};

}  // namespace

bool unwind(std::string_view arch, const perf_event_attr& attr, const perfdata::Sample& sample,
            AddressSpace& space, Binaries& binaries, std::vector<std::uint64_t>& addresses) {
  addresses.clear();
  if (sample.register_abi == PERF_SAMPLE_REGS_ABI_NONE) return true;  // A thread of the kernel's.
  const std::uint64_t mask = attr.sample_regs_user;
  if (arch.empty()) arch = mask == perfdata::kArmUnwindRegisters ? "aarch64" : "x86_64";
  if (sample.register_abi != PERF_SAMPLE_REGS_ABI_64 || (arch != "x86_64" && arch != "aarch64")) return false;

  Walker walker(arch == "x86_64" ? kX86 : kArm, mask, sample);
  while (addresses.size() < kDeepestUnwind) {
    Interval unused;
    const std::uint64_t address = addresses.emplace_back(walker.address());
    const Place place = binaries.locate(space, space.find(address, sample.time, unused), address);
    ElfFile* elf = place.binary->elf.get();
    Dwarf_Frame* rule = elf != nullptr && place.address ? elf->frame_at(*place.address) : nullptr;
    if (!walker.step(rule)) break;
  }
  return true;
}

}  // namespace pmukit::profile
