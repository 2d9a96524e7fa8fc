// The numbers that DWARF 5 (section 7) and the Linux Standard Base give to what call-frame information holds.
// They are here so that the recorder builds without elfutils, as it must for guests.
#pragma once

#include <cstdint>

namespace pmukit::unwind::dwarf {

// clang-format off
/// DW_EH_PE_*: the low four bits are a pointer's form, and the next three what it is relative to.
enum Pointer : std::uint8_t {
  kAbsolute, kUleb128, kUdata2, kUdata4, kUdata8, kSleb128 = 9, kSdata2, kSdata4, kSdata8,
  kPcRelative = 0x10, kDataRelative = 0x30,
};

/// DW_CFA_*. The last three hold an operand in their low six bits.
enum Instruction : std::uint8_t {
  kNoInstruction, kSetLoc, kAdvanceLoc1, kAdvanceLoc2, kAdvanceLoc4, kOffsetExtended, kRestoreExtended,
  kUndefined, kSameValue, kRegister, kRememberState, kRestoreState, kDefCfa, kDefCfaRegister, kDefCfaOffset,
  kDefCfaExpression, kExpression, kOffsetExtendedSf, kDefCfaSf, kDefCfaOffsetSf, kValOffset, kValOffsetSf,
  kValExpression, kNegateRaStateWithPc = 0x2c, kNegateRaState, kArgsSize, kNegativeOffsetExtended,
  kAdvanceLoc = 0x40, kOffset = 0x80, kRestore = 0xc0,
};

/// DW_OP_*
enum Operation : std::uint8_t {
  kDeref = 6, kConst1u = 8, kConst1s, kConst2u, kConst2s, kConst4u, kConst4s, kConst8u, kConst8s, kConstu,
  kConsts, kDup, kDrop, kOver, kPick, kSwap, kRot, kAbs = 0x19, kAnd, kDiv, kMinus, kMod, kMul, kNeg, kNot,
  kOr, kPlus, kPlusUconst, kShl, kShr, kShra, kXor, kBra, kEq, kGe, kGt, kLe, kLt, kNe, kSkip, kLit0,
  kReg0 = 0x50, kBreg0 = 0x70, kRegx = 0x90, kBregx = 0x92, kDerefSize = 0x94, kNop = 0x96,
};
// clang-format on

}  // namespace pmukit::unwind::dwarf
