#include "profile/unwind/cfi.hpp"

#include <algorithm>
#include <array>

#include "profile/unwind/dwarf.hpp"
#include "profile/unwind/leb128.hpp"

namespace pmukit::unwind {

/// What a CIE says of the operands of its FDEs' instructions.
struct Factors {
  std::uint64_t code = 1;
  std::uint64_t data = 1;
  std::uint8_t pointer_encoding = dwarf::kAbsolute;
};

namespace {

using perfdata::Cursor;

std::optional<std::uint64_t> take_in_form(Cursor& cursor, unsigned encoding) {
  switch (encoding & 0xf) {
    case dwarf::kAbsolute:
    case dwarf::kUdata8:
    case dwarf::kSdata8:
      return cursor.u64();
    case dwarf::kUleb128:
      return uleb(cursor);
    case dwarf::kSleb128:
      return sleb(cursor);
    case dwarf::kUdata2:
      return cursor.take<std::uint16_t>();
    case dwarf::kSdata2:
      return widened<std::int16_t>(cursor);
    case dwarf::kUdata4:
      return cursor.u32();
    case dwarf::kSdata4:
      return widened<std::int32_t>(cursor);
    default:
      return std::nullopt;
  }
}

/// The cursor must be inside the section.
std::optional<std::uint64_t> take_pointer(Cursor& cursor, unsigned encoding, const Section& section) {
  if (cursor.rest().empty()) return std::nullopt;
  const auto position = static_cast<std::uint64_t>(cursor.rest().data() - section.bytes.data());
  const std::optional<std::uint64_t> value = take_in_form(cursor, encoding);
  if (!value || !cursor.ok()) return std::nullopt;
  switch (encoding & 0xf0) {
    case dwarf::kAbsolute:
      return value;
    case dwarf::kPcRelative:
      return section.address + position + *value;
    case dwarf::kDataRelative:
      return section.address + *value;
    default:
      return std::nullopt;
  }
}

/// A common information entry (CIE), or a frame description entry (FDE) that points to one.
struct Entry {
  std::optional<std::uint64_t> cie;  // For an FDE, the offset of its CIE.
  Cursor body;
  std::uint64_t next;
};

std::optional<Entry> entry_at(std::string_view section, std::uint64_t offset, bool is_eh_frame) {
  Cursor cursor(section);
  cursor.bytes(offset);
  std::uint64_t length = cursor.u32();
  const bool is_wide = length == UINT32_MAX;
  if (is_wide) length = cursor.u64();
  const std::uint64_t id_offset = section.size() - cursor.rest().size();
  Cursor body(cursor.bytes(length));
  const std::uint64_t id = is_wide && !is_eh_frame ? body.u64() : body.u32();
  if (!body.ok()) return std::nullopt;
  Entry entry{std::nullopt, body, id_offset + length};
  if (is_eh_frame && id != 0) entry.cie = id_offset - id;
  if (!is_eh_frame && id != (is_wide ? UINT64_MAX : UINT32_MAX)) entry.cie = id;
  return entry;
}

/// Runs call-frame instructions as far as one address.
class RowBuilder {
 public:
  RowBuilder(const Section& section, Factors factors, std::uint64_t start, std::uint64_t wanted)
      : section_(section), factors_(factors), location_(start), wanted_(wanted) {}

  /// False if an instruction is malformed or unknown.
  bool run(std::string_view instructions) {
    Cursor cursor(instructions);
    while (!cursor.rest().empty() && location_ <= wanted_) {
      if (!execute(cursor) || !cursor.ok()) return false;
    }
    return true;
  }

  void keep_as_initial() { initial_ = state_; }

  void fill(Row& row) const {
    row.cfa = state_.cfa;
    for (std::uint8_t number = 0; number < kRegisterCount; ++number) {
      if (state_.rules[number].kind != Kind::same)
        row.rules.emplace_back(state_.rules[number]).target = number;
    }
  }

 private:
  using Kind = Rule::Kind;
  struct State {
    Rule cfa{Kind::undefined};
    std::array<Rule, kRegisterCount + 1> rules{};  // The last takes those of registers that don't matter.
  };
  static constexpr std::size_t kMostRemembered = 64;

  static std::uint8_t take_register(Cursor& cursor) { return clamp_register(uleb(cursor)); }
  static std::uint8_t clamp_register(std::uint64_t number) {
    return static_cast<std::uint8_t>(std::min<std::uint64_t>(number, kRegisterCount));
  }

  std::optional<Rule> take_rule(unsigned code, Cursor& cursor) const {
    switch (code) {
      case dwarf::kOffsetExtended:
        return Rule{.kind = Kind::at_cfa, .offset = uleb(cursor) * factors_.data};
      case dwarf::kOffsetExtendedSf:
        return Rule{.kind = Kind::at_cfa, .offset = sleb(cursor) * factors_.data};
      case dwarf::kNegativeOffsetExtended:
        return Rule{.kind = Kind::at_cfa, .offset = -uleb(cursor) * factors_.data};
      case dwarf::kValOffset:
        return Rule{.kind = Kind::cfa_plus, .offset = uleb(cursor) * factors_.data};
      case dwarf::kValOffsetSf:
        return Rule{.kind = Kind::cfa_plus, .offset = sleb(cursor) * factors_.data};
      case dwarf::kUndefined:
        return Rule{Kind::undefined};
      case dwarf::kSameValue:
        return Rule{Kind::same};
      case dwarf::kRegister:
        return Rule{.kind = Kind::register_plus, .source = take_register(cursor)};
      case dwarf::kExpression:
        return Rule{.kind = Kind::at_expression, .expression = cursor.bytes(uleb(cursor))};
      case dwarf::kValExpression:
        return Rule{.kind = Kind::expression, .expression = cursor.bytes(uleb(cursor))};
      default:
        return std::nullopt;
    }
  }

  bool set_rule(std::uint8_t number, unsigned code, Cursor& cursor) {
    const std::optional<Rule> rule =
        code == dwarf::kRestoreExtended ? initial_.rules[number] : take_rule(code, cursor);
    if (rule) state_.rules[number] = *rule;
    return rule.has_value();
  }

  bool advance(std::uint64_t delta) {
    location_ += delta * factors_.code;
    return true;
  }

  void set_cfa(unsigned code, Cursor& cursor) {
    Rule& cfa = state_.cfa;
    if (code != dwarf::kDefCfaOffset && code != dwarf::kDefCfaOffsetSf) {
      cfa.kind = Kind::register_plus;
      cfa.source = take_register(cursor);
    }
    if (code == dwarf::kDefCfa || code == dwarf::kDefCfaOffset) cfa.offset = uleb(cursor);
    if (code == dwarf::kDefCfaSf || code == dwarf::kDefCfaOffsetSf) cfa.offset = sleb(cursor) * factors_.data;
  }

  bool execute(Cursor& cursor) {
    const unsigned code = cursor.take<std::uint8_t>();
    const unsigned operand = code & 0x3f;
    switch (code >= dwarf::kAdvanceLoc ? code - operand : code) {
      case dwarf::kAdvanceLoc:
        return advance(operand);
      case dwarf::kAdvanceLoc1:
        return advance(cursor.take<std::uint8_t>());
      case dwarf::kAdvanceLoc2:
        return advance(cursor.take<std::uint16_t>());
      case dwarf::kAdvanceLoc4:
        return advance(cursor.u32());
      case dwarf::kSetLoc:
        location_ = take_pointer(cursor, factors_.pointer_encoding, section_).value_or(0);
        return location_ != 0;
      case dwarf::kOffset:
        return set_rule(clamp_register(operand), dwarf::kOffsetExtended, cursor);
      case dwarf::kRestore:
        return set_rule(clamp_register(operand), dwarf::kRestoreExtended, cursor);
      case dwarf::kDefCfa:
      case dwarf::kDefCfaSf:
      case dwarf::kDefCfaRegister:
      case dwarf::kDefCfaOffset:
      case dwarf::kDefCfaOffsetSf:
        set_cfa(code, cursor);
        return true;
      case dwarf::kDefCfaExpression:
        state_.cfa.kind = Kind::expression;
        state_.cfa.expression = cursor.bytes(uleb(cursor));
        return true;
      case dwarf::kRememberState:
        remembered_.push_back(state_);
        return remembered_.size() <= kMostRemembered;
      case dwarf::kRestoreState:
        if (remembered_.empty()) return false;
        state_ = remembered_.back();
        remembered_.pop_back();
        return true;
      case dwarf::kArgsSize:
        uleb(cursor);
        return true;
      case dwarf::kNoInstruction:
      case dwarf::kNegateRaState:  // Arm's signatures are masked off every return address.
      case dwarf::kNegateRaStateWithPc:
        return true;
      default:
        return set_rule(take_register(cursor), code, cursor);
    }
  }

  const Section& section_;
  Factors factors_;
  std::uint64_t location_;
  std::uint64_t wanted_;
  State state_;
  State initial_;
  std::vector<State> remembered_;
};

}  // namespace

struct CfiSection::Cie {
  Factors factors;
  std::uint64_t return_register = 0;
  bool has_augmentation_data = false;
  bool is_signal_frame = false;
  std::string_view instructions;
};

struct CfiSection::Fde {
  Cie cie;
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::string_view instructions;
};

const Rule* Row::rule_of(std::size_t number) const {
  const auto found = std::ranges::find(rules, number, &Rule::target);
  return found == rules.end() ? nullptr : &*found;
}

std::optional<CfiSection::Cie> CfiSection::cie_at(std::uint64_t offset) const {
  std::optional<Entry> entry = entry_at(frames_.bytes, offset, is_eh_frame_);
  if (!entry || entry->cie) return std::nullopt;
  Cursor& cursor = entry->body;
  const auto version = cursor.take<std::uint8_t>();
  const std::string_view augmentation = cursor.text();
  if (version >= 4) cursor.bytes(2);  // The sizes of an address and of a segment selector.
  Cie cie{.factors = {uleb(cursor), sleb(cursor)}};
  cie.return_register = version == 1 ? cursor.take<std::uint8_t>() : uleb(cursor);
  cie.has_augmentation_data = augmentation.starts_with('z');
  Cursor data(cie.has_augmentation_data ? cursor.bytes(uleb(cursor)) : std::string_view());
  for (const char letter : augmentation) {
    if (letter == 'R') cie.factors.pointer_encoding = data.take<std::uint8_t>();
    if (letter == 'P') take_in_form(data, data.take<std::uint8_t>());
    if (letter == 'L') data.take<std::uint8_t>();
    if (letter == 'S') cie.is_signal_frame = true;
  }
  cie.instructions = cursor.rest();
  if (!cursor.ok() || !data.ok() || cie.return_register >= kRegisterCount) return std::nullopt;
  return cie;
}

std::optional<CfiSection::Fde> CfiSection::fde_at(std::uint64_t offset) const {
  std::optional<Entry> entry = entry_at(frames_.bytes, offset, is_eh_frame_);
  const std::optional<Cie> cie = entry && entry->cie ? cie_at(*entry->cie) : std::nullopt;
  if (!cie) return std::nullopt;
  Cursor& cursor = entry->body;
  const auto start = take_pointer(cursor, cie->factors.pointer_encoding, frames_);
  const auto size = take_in_form(cursor, cie->factors.pointer_encoding);
  if (cie->has_augmentation_data) cursor.bytes(uleb(cursor));
  if (!start || !size || !cursor.ok()) return std::nullopt;
  return Fde{*cie, *start, *size, cursor.rest()};
}

void CfiSection::scan() {
  index_.clear();
  std::uint64_t offset = 0;
  while (const std::optional<Entry> entry = entry_at(frames_.bytes, offset, is_eh_frame_)) {
    // A linker leaves the entries of discarded functions at address 0.
    if (const auto fde = fde_at(offset); fde && fde->start != 0 && fde->size != 0)
      index_.emplace_back(fde->start, offset);
    offset = entry->next;
  }
  std::ranges::sort(index_);
}

std::optional<std::uint64_t> CfiSection::eh_frame_address(const Section& header) {
  Cursor cursor(header.bytes);
  const auto encodings = cursor.take<std::array<std::uint8_t, 4>>();
  return take_pointer(cursor, encodings[1], header);
}

CfiSection CfiSection::eh_frame(Section frames, const Section& header) {
  CfiSection section;
  section.frames_ = std::move(frames);
  section.is_eh_frame_ = true;
  Cursor cursor(header.bytes);
  const auto [version, of_frames, of_count, of_table] = cursor.take<std::array<std::uint8_t, 4>>();
  take_pointer(cursor, of_frames, header);
  const std::uint64_t count = version == 1 ? take_pointer(cursor, of_count, header).value_or(0) : 0;
  for (std::uint64_t i = 0; i < count; ++i) {
    const auto start = take_pointer(cursor, of_table, header);
    const auto fde = take_pointer(cursor, of_table, header);
    if (!start || !fde) break;
    section.index_.emplace_back(*start, *fde - section.frames_.address);
  }
  if (count == 0 || section.index_.size() != count || !std::ranges::is_sorted(section.index_)) section.scan();
  return section;
}

CfiSection CfiSection::debug_frame(std::string frames) {
  CfiSection section;
  section.frames_.bytes = std::move(frames);
  section.scan();
  return section;
}

std::optional<Row> CfiSection::row_at(std::uint64_t address) const {
  const auto after = std::upper_bound(index_.begin(), index_.end(), std::pair(address, UINT64_MAX));
  const std::optional<Fde> fde = after == index_.begin() ? std::nullopt : fde_at(after[-1].second);
  if (!fde || address - fde->start >= fde->size) return std::nullopt;
  Row row{.function = fde->start,
          .return_register = static_cast<std::uint8_t>(fde->cie.return_register),
          .is_signal_frame = fde->cie.is_signal_frame};
  RowBuilder builder(frames_, fde->cie.factors, fde->start, address);
  const bool has_start = builder.run(fde->cie.instructions);
  builder.keep_as_initial();
  row.is_malformed = !has_start || !builder.run(fde->instructions);
  builder.fill(row);
  return row;
}

}  // namespace pmukit::unwind
