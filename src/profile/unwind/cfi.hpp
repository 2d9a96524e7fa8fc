// Call-frame information: for each instruction, where its function keeps its caller's registers. Section 6.4
// of DWARF 5 defines .debug_frame, and the Linux Standard Base how .eh_frame differs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pmukit::unwind {

/// Registers go by DWARF's numbers. Those from here up, such as vectors, never lead to a caller.
inline constexpr std::size_t kRegisterCount = 33;

struct Rule {
  enum class Kind : std::uint8_t {
    same,
    undefined,
    at_cfa,    // Saved at the canonical frame address (CFA) plus `offset`.
    cfa_plus,  // That sum is the value.
    register_plus,
    at_expression,
    expression,
  };
  Kind kind = Kind::same;
  std::uint8_t target = 0;  // The register that it gives.
  std::uint8_t source = 0;  // For register_plus.
  std::uint64_t offset = 0;
  std::string_view expression;
};

struct Row {
  std::uint64_t function = 0;  // Where the code that this belongs to starts.
  Rule cfa{Rule::Kind::undefined};
  std::vector<Rule> rules;  // For the registers that the caller had other values in.
  std::uint8_t return_register = 0;
  bool is_signal_frame = false;
  bool is_malformed = false;

  [[nodiscard]] const Rule* rule_of(std::size_t number) const;
};

/// A section's bytes, and the address that the file gives it.
struct Section {
  std::string bytes;
  std::uint64_t address = 0;
};

/// One section of call-frame information, of a 64-bit program.
class CfiSection {
 public:
  /// Without .eh_frame_hdr's search table, the section is scanned for one.
  static CfiSection eh_frame(Section frames, const Section& header);
  static CfiSection debug_frame(std::string frames);
  /// Where the .eh_frame is that an .eh_frame_hdr belongs to.
  static std::optional<std::uint64_t> eh_frame_address(const Section& header);

  /// None if nothing covers the address. Its expressions point into this object.
  [[nodiscard]] std::optional<Row> row_at(std::uint64_t address) const;

 private:
  struct Cie;
  struct Fde;
  [[nodiscard]] std::optional<Cie> cie_at(std::uint64_t offset) const;
  [[nodiscard]] std::optional<Fde> fde_at(std::uint64_t offset) const;
  void scan();

  Section frames_;
  bool is_eh_frame_ = false;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> index_;  // Each FDE's first address and its offset.
};

}  // namespace pmukit::unwind
