// The reader of call-frame information, against libdw's and against the examples of DWARF's standard.
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gmock/gmock.h>

#include "base/file.hpp"
#include "profile/unwind/call_frames.hpp"
#include "profile/unwind/expression.hpp"
#include "support/result.hpp"

namespace pmukit::unwind {
namespace {

void expect_same_row(const Row& row, Dwarf_Frame* theirs) {
  bool is_signal_frame = false;
  EXPECT_FALSE(row.is_malformed);
  EXPECT_EQ(dwarf_frame_info(theirs, nullptr, nullptr, &is_signal_frame), row.return_register);
  EXPECT_EQ(row.is_signal_frame, is_signal_frame);
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  ASSERT_EQ(dwarf_frame_cfa(theirs, &operations, &count), 0);
  const bool is_plain = count == 1 && operations[0].atom == DW_OP_bregx;
  ASSERT_EQ(row.cfa.kind, is_plain ? Rule::Kind::register_plus : Rule::Kind::expression);
  if (is_plain) {
    EXPECT_EQ(std::pair(std::uint64_t{row.cfa.source}, row.cfa.offset),
              std::pair(operations[0].number, operations[0].number2));
  }
  for (std::size_t number = 0; number <= row.return_register; ++number) {
    std::array<Dwarf_Op, 3> room{};
    ASSERT_EQ(dwarf_frame_register(theirs, static_cast<int>(number), room.data(), &operations, &count), 0);
    const bool at_cfa =
        count == 2 && operations[0].atom == DW_OP_call_frame_cfa && operations[1].atom == DW_OP_plus_uconst;
    const Rule* rule = row.rule_of(number);
    const bool has_offset = rule != nullptr && rule->kind == Rule::Kind::at_cfa && rule->offset != 0;
    ASSERT_EQ(has_offset, at_cfa) << "register " << number;
    if (at_cfa) {
      EXPECT_EQ(rule->offset, operations[1].number) << "register " << number;
    }
  }
}

TEST(CallFrameRows, EqualLibdwsThroughoutTheCLibrary) {
  Dl_info library{};
  ASSERT_NE(dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &library), 0);
  const std::string image = test::must(read_text_file(library.dli_fname));
  std::string without_sections = image;
  without_sections.replace(offsetof(Elf64_Ehdr, e_shnum), 2, 2, '\0');
  CallFrames by_sections("libc.so", CallFrames::reader_of(image));
  CallFrames by_segments("libc.so", CallFrames::reader_of(without_sections));

  const Fd file(open(library.dli_fname, O_RDONLY | O_CLOEXEC));
  elf_version(EV_CURRENT);
  Elf* elf = elf_begin(file.get(), ELF_C_READ_MMAP, nullptr);
  Dwarf_CFI* table = dwarf_getcfi_elf(elf);
  std::size_t compared = 0;
  // In this library, the address of code is its offset.
  for (std::uint64_t address = 0; address < image.size() && !HasFailure(); address += 61) {
    SCOPED_TRACE(address);
    Dwarf_Frame* theirs = nullptr;
    const bool has_row = dwarf_cfi_addrframe(table, address, &theirs) == 0;
    for (CallFrames* ours : {&by_sections, &by_segments}) {
      const Row* row = ours->at(address).row;
      EXPECT_EQ(row != nullptr, has_row);
      if (row != nullptr && has_row) expect_same_row(*row, theirs);
    }
    compared += has_row ? 1 : 0;
    std::free(theirs);
  }
  EXPECT_GT(compared, 10'000U);
  dwarf_cfi_end(table);
  elf_end(elf);
}

Evaluation run(std::initializer_list<int> codes) {
  const std::string expression(codes.begin(), codes.end());
  Registers registers;
  registers.set(7, 0x1000);
  return evaluate(expression, std::nullopt, registers,
                  {{0x1000, "\x11\x22\x33\x44\x55\x66\x77\x08........"}});
}

TEST(DwarfExpressions, ComputeWhatTheStandardDefines) {
  const auto minus = [](std::uint64_t value) { return -value; };
  const std::pair<Evaluation, std::uint64_t> cases[] = {
      {run({DW_OP_const1s, 0xfe, DW_OP_abs}), 2},
      {run({DW_OP_const2s, 0xf9, 0xff, DW_OP_lit2, DW_OP_div}), minus(3)},
      {run({DW_OP_constu, 0xe5, 0x8e, 0x26}), 624485},
      {run({DW_OP_consts, 0xff, 0x7e}), minus(129)},
      {run({DW_OP_const4u, 7, 0, 0, 0, DW_OP_lit4, DW_OP_mod}), 3},
      {run({DW_OP_lit8, DW_OP_neg, DW_OP_lit1, DW_OP_shra}), minus(4)},
      {run({DW_OP_lit0, DW_OP_not, DW_OP_const1u, 60, DW_OP_shr}), 15},
      {run({DW_OP_lit12, DW_OP_lit10, DW_OP_xor, DW_OP_lit1, DW_OP_or, DW_OP_lit2, DW_OP_shl}), 28},
      {run({DW_OP_lit1, DW_OP_neg, DW_OP_lit1, DW_OP_lt}), 1},
      {run({DW_OP_lit3, DW_OP_lit3, DW_OP_le, DW_OP_lit3, DW_OP_lit3, DW_OP_gt, DW_OP_ne}), 1},
      {run({DW_OP_lit9, DW_OP_lit4, DW_OP_swap, DW_OP_minus}), minus(5)},
      {run({DW_OP_lit9, DW_OP_lit4, DW_OP_over, DW_OP_mul, DW_OP_plus}), 45},
      {run({DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot}), 2},
      {run({DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2}), 3},
      {run({DW_OP_lit1, DW_OP_lit2, DW_OP_drop, DW_OP_nop, DW_OP_plus_uconst, 5}), 6},
      {run({DW_OP_lit1, DW_OP_skip, 1, 0, DW_OP_lit2}), 1},
      // Counts down from 3, by a branch back.
      {run({DW_OP_lit3, DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra, 0xfa, 0xff}), 0},
      {run({DW_OP_breg7, 0, DW_OP_deref}), 0x0877665544332211},
      {run({DW_OP_bregx, 7, 1, DW_OP_deref_size, 2}), 0x3322},
  };
  for (const auto& [result, expected] : cases) EXPECT_EQ(result.value, expected);
}

TEST(DwarfExpressions, TellWhatIsUnknownFromWhatIsMalformed) {
  for (const Evaluation& unknown : {run({DW_OP_breg6, 0}), run({DW_OP_lit1, DW_OP_deref})}) {
    EXPECT_FALSE(unknown.value || unknown.is_malformed);
  }
  for (const Evaluation& bad :
       {run({}), run({DW_OP_plus}), run({DW_OP_lit1, DW_OP_lit0, DW_OP_div}), run({DW_OP_const4u, 1}),
        run({DW_OP_skip, 0xfd, 0xff}), run({DW_OP_lit1, DW_OP_lit1, DW_OP_call_frame_cfa}),
        run({DW_OP_lit1, DW_OP_lit1, DW_OP_form_tls_address})}) {
    EXPECT_TRUE(!bad.value && bad.is_malformed);
  }
}

}  // namespace
}  // namespace pmukit::unwind
