// Walks from a frame to its callers: by call-frame information where there is any, or else by frame pointer.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "profile/perfdata/cursor.hpp"
#include "profile/unwind/call_frames.hpp"
#include "profile/unwind/state.hpp"

namespace pmukit::unwind {

inline constexpr std::size_t kMostFrames = 4096;

struct Architecture {
  std::span<const std::uint8_t> kernel_numbers;  // Of each DWARF register; the last is the program counter.
  std::uint64_t register_mask;                   // attr.sample_regs_user for those.
  std::size_t stack_pointer;
  std::size_t frame_pointer;
  std::uint64_t address_mask;  // Arm keeps a signature in a return address's top bits.
  bool has_link_register;

  /// By uname's name for it. Null unless it is x86-64 or arm64.
  static const Architecture* named(std::string_view name);
  static const Architecture* native();

  [[nodiscard]] std::size_t program_counter() const { return kernel_numbers.size() - 1; }
  /// From a sample's registers, which are those of `mask`.
  [[nodiscard]] Registers registers_of(std::uint64_t mask, perfdata::Words sampled) const;
  /// Whether the frame pointer leads to the caller, as it is taken to in code that has no row.
  [[nodiscard]] bool keeps_frame_pointer(const Row* row) const;
};

/// The code that a process has mapped.
class Code {
 public:
  virtual CodeInfo at(std::uint64_t address) = 0;
  /// Eight bytes of instructions, where they can be read.
  virtual Word instructions_at(std::uint64_t /*address*/) { return std::nullopt; }

 protected:
  ~Code() = default;
};

struct Frame {
  std::uint64_t address = 0;      // Inside its instruction: for a caller, the return address less 1.
  std::uint64_t function = 0;     // Where its function starts; 0 without a row.
  std::uint64_t cfa = 0;          // Its caller's stack pointer; 0 if unknown.
  std::uint64_t return_slot = 0;  // Where its return address was found; 0 if not in memory.
};

enum class End : std::uint8_t {
  root,
  beyond_copy,  // The last frame's return address is further up the stack than is known.
  no_rule,      // Its code has no row, and no frame pointer; or a register that the row needs isn't known.
  bad_rule,     // Its row is malformed, or has an operation that means nothing in call-frame information.
  too_deep,
};

/// Whether the instruction before a return address could have called a function.
enum class Call : std::uint8_t { no, possibly, yes };
[[nodiscard]] Call calls(Code& code, std::uint64_t return_address, std::uint64_t function);

class Walker {
 public:
  Walker(const Architecture& architecture, Code& code, const Registers& registers, std::string_view stack);

  /// Appends the current frame and its callers, and stays at the last. After End::beyond_copy, more of the
  /// stack may be given for another walk.
  End walk(std::vector<Frame>& frames);

  [[nodiscard]] const Registers& registers() const { return registers_; }
  [[nodiscard]] Stack& stack() { return stack_; }

 private:
  // These move to the caller, or say why they can't.
  using Stop = std::optional<End>;
  Stop step(const CodeInfo& info, Frame& frame);
  Stop step_by_row(const Row& row, Frame& frame);
  Stop step_by_frame_pointer(const CodeInfo& info, Frame& frame);
  bool step_out_of_trampoline(Frame& frame);
  Stop arrive(std::uint64_t return_address, std::uint64_t cfa, bool interrupted);

  [[nodiscard]] Word search_for_cfa(const Frame& frame) const;
  [[nodiscard]] std::uint64_t address() const;

  const Architecture* architecture_;
  Code* code_;
  Registers registers_;
  Stack stack_;
  bool interrupted_ = true;  // The program counter is exact, not a return address.
  bool callee_in_python_ = true;
  bool came_by_frame_pointer_ = false;
  bool may_search_ = true;
  CodeInfo info_;  // Of the current frame.
};

}  // namespace pmukit::unwind
