#include "profile/symbols/debug_info.hpp"

#include <dwarf.h>

#include <algorithm>
#include <string_view>

namespace pmukit::profile {
namespace {

constexpr int kDeepestScope = 200;

std::uint64_t number_in(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) == 0 ? value : 0;
}

/// The mangled name has the namespaces. C's linkage names are only aliases, such as "__GI_strlen".
const char* function_name(Dwarf_Die& die) {
  for (const unsigned name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
    Dwarf_Attribute attribute;
    const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
    if (text != nullptr && text[0] == '_' && (text[1] == 'Z' || text[1] == 'R')) return text;
  }
  return dwarf_diename(&die);
}

SourceFrame call_site(Dwarf_Die& unit, Dwarf_Die& call) {
  Dwarf_Files* files = nullptr;
  if (dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return {};
  return {nullptr, dwarf_filesrc(files, number_in(call, DW_AT_call_file), nullptr, nullptr),
          number_in(call, DW_AT_call_line)};
}

}  // namespace

DebugInfo::DebugInfo(Dwarf* dwarf) : dwarf_(dwarf) {}

DebugInfo::Scope* DebugInfo::unit_at(std::uint64_t address) {
  // .debug_aranges is quicker than asking each unit, but clang writes none.
  Dwarf_Die die;
  if (root_.read == Scope::Read::nothing && dwarf_addrdie(dwarf_, address, &die) != nullptr &&
      dwarf_haspc(&die, address) == 1) {
    return &indexed_units_.try_emplace(die.addr, Scope{die}).first->second;
  }
  return child_at(root_, address, DW_TAG_compile_unit, Scope::Read::shallow);
}

void DebugInfo::read_units() {
  Dwarf_Die die;
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(dwarf_, unit, &unit, nullptr, nullptr, &die, nullptr) == 0;) {
    add_child(root_, die);
  }
}

void DebugInfo::add_child(Scope& parent, Dwarf_Die& die) {
  Dwarf_Addr base = 0;
  Range range{};
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &range.start, &range.end)) > 0;) {
    if (range.start == 0 || range.start >= range.end) continue;  // Discarded code is left at 0.
    if (range.scope == nullptr) range.scope = &scopes_.emplace_back(Scope{die});
    parent.children.push_back(range);
  }
}

void DebugInfo::add_children(Scope& parent, Dwarf_Die& container, int tag, int depth) {
  Dwarf_Die die;
  if (depth == kDeepestScope || dwarf_child(&container, &die) != 0) return;
  do {
    const int found = dwarf_tag(&die);
    if (found == tag) add_child(parent, die);
    if (found == DW_TAG_namespace || found == DW_TAG_module || found == DW_TAG_lexical_block ||
        parent.read == Scope::Read::deep) {
      add_children(parent, die, tag, depth + 1);
    }
  } while (dwarf_siblingof(&die, &die) == 0);
}

DebugInfo::Scope* DebugInfo::child_at(Scope& parent, std::uint64_t address, int tag, Scope::Read read) {
  std::vector<Range>& children = parent.children;
  if (parent.read < read) {
    parent.read = read;
    children.clear();
    // With -gsplit-dwarf a unit is a skeleton, whose functions are in another file.
    Dwarf_Die split{};
    if (tag == DW_TAG_subprogram && dwarf_haschildren(&parent.die) == 0) {
      dwarf_cu_info(parent.die.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
    }
    &parent == &root_ ? read_units()
                      : add_children(parent, split.addr != nullptr ? split : parent.die, tag, 0);
    std::ranges::sort(children, {}, &Range::start);
  }
  const auto after = std::ranges::upper_bound(children, address, {}, &Range::start);
  return after == children.begin() || address >= after[-1].end ? nullptr : after[-1].scope;
}

std::vector<SourceFrame> DebugInfo::frames_at(std::uint64_t address, bool inlines, bool lines) {
  using Read = Scope::Read;
  std::vector<SourceFrame> frames(1);
  Scope* unit = unit_at(address);
  if (unit == nullptr) return frames;
  Scope* scope = inlines ? child_at(*unit, address, DW_TAG_subprogram, Read::shallow) : nullptr;
  // A lambda, or a method of a local class, may be described inside another function.
  if (inlines && scope == nullptr) scope = child_at(*unit, address, DW_TAG_subprogram, Read::deep);
  while (scope != nullptr &&
         (scope = child_at(*scope, address, DW_TAG_inlined_subroutine, Read::shallow)) != nullptr) {
    const char* name = function_name(scope->die);
    if (name == nullptr) break;
    const SourceFrame site = lines ? call_site(unit->die, scope->die) : SourceFrame();
    frames.back() = {frames.back().inlined, site.file, site.line};
    frames.push_back({name});
  }
  int number = 0;
  if (Dwarf_Line* line = lines ? dwarf_getsrc_die(&unit->die, address) : nullptr;
      dwarf_lineno(line, &number) == 0) {
    frames.back() = {frames.back().inlined, dwarf_linesrc(line, nullptr, nullptr),
                     static_cast<unsigned>(number)};
  }
  std::ranges::reverse(frames);
  return frames;
}

const char* DebugInfo::build_folder(std::uint64_t address) {
  Scope* unit = unit_at(address);
  Dwarf_Attribute attribute;
  return unit == nullptr ? nullptr : dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
}

}  // namespace pmukit::profile
