// What is known of a thread at one moment: some of its registers, and some of its stack.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "profile/unwind/cfi.hpp"

namespace pmukit::unwind {

using Word = std::optional<std::uint64_t>;

class Registers {
 public:
  [[nodiscard]] Word get(std::size_t number) const {
    return number < kRegisterCount && (known_ >> number & 1) != 0 ? Word(values_[number]) : std::nullopt;
  }
  void set(std::size_t number, Word value) {
    const std::uint64_t bit = std::uint64_t{1} << number;
    known_ = value ? known_ | bit : known_ & ~bit;
    values_[number] = value.value_or(0);
  }
  void forget_all() { known_ = 0; }

 private:
  std::array<std::uint64_t, kRegisterCount> values_{};
  std::uint64_t known_ = 0;
};

/// A copy of the memory at `start`.
struct Memory {
  std::uint64_t start = 0;
  std::string_view bytes;

  [[nodiscard]] std::uint64_t end() const { return start + bytes.size(); }
  [[nodiscard]] Word load(std::uint64_t address) const {
    if (bytes.size() < 8 || address - start > bytes.size() - 8) return std::nullopt;
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + (address - start), 8);
    return word;
  }
};

struct Stack {
  Memory copy;    // From the stack pointer up.
  Memory beyond;  // More of it, read at another time.

  [[nodiscard]] Word load(std::uint64_t address) const {
    const Word word = copy.load(address);
    return word ? word : beyond.load(address);
  }
};

}  // namespace pmukit::unwind
