#include "profile/symbols/elf_symbols.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_set>

#include "profile/perfdata/cursor.hpp"
#include "profile/symbols/debug_sections.hpp"

namespace pmukit::profile {
namespace {

using NameSet = std::unordered_set<std::string_view>;

struct Candidate {
  Symbol symbol;
  bool sized = false;  // If not, its end is that of its section.
  unsigned binding = STB_GLOBAL;

  /// Of several names for one address, the least by this is shown: the one that a programmer would have
  /// typed.
  [[nodiscard]] auto rank(const NameSet& obsolete) const {
    return std::tuple(!sized, obsolete.contains(symbol.name), symbol.name.find_first_not_of('_'),
                      binding == STB_WEAK, binding != STB_GLOBAL, ~symbol.name.size());
  }
};

/// Names that a library keeps only for old programs, such as "cfree": they have no default version.
NameSet obsolete_names(Elf* elf) {
  constexpr std::uint16_t kHiddenVersion = 0x8000;
  Elf_Scn* table = find_section(elf, ".dynsym");
  GElf_Shdr header{};
  if (find_section(elf, ".gnu.version_d") == nullptr || gelf_getshdr(table, &header) == nullptr) return {};
  perfdata::Cursor versions(bytes_of(find_section(elf, ".gnu.version")));
  NameSet obsolete;
  std::vector<std::string_view> current;
  GElf_Sym entry{};
  for (int i = 0; gelf_getsym(elf_getdata(table, nullptr), i, &entry) != nullptr; ++i) {
    const bool hidden = (versions.take<std::uint16_t>() & kHiddenVersion) != 0;
    const char* name = elf_strptr(elf, header.sh_link, entry.st_name);
    if (name != nullptr) hidden ? void(obsolete.insert(name)) : current.push_back(name);
  }
  for (const std::string_view name : current) obsolete.erase(name);
  return obsolete;
}

std::optional<Candidate> read_candidate(Dwfl_Module* module, int index, Dwarf_Addr bias, SymbolKind kind) {
  GElf_Sym entry{};
  GElf_Addr address = 0;
  GElf_Word section_index = 0;
  Elf* holder = nullptr;
  const char* name =
      dwfl_module_getsym_info(module, index, &entry, &address, &section_index, &holder, nullptr);
  // Names that start with '$' tell Arm's code from data.
  if (name == nullptr || *name == '\0' || *name == '$' || section_index == SHN_UNDEF) return std::nullopt;
  const unsigned type = GELF_ST_TYPE(entry.st_info);
  const bool is_label = type == STT_NOTYPE && GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT;
  const bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC || is_label;
  if (kind == SymbolKind::function ? !is_code : type != STT_OBJECT) return std::nullopt;
  address -= bias;
  std::uint64_t end = address + entry.st_size;
  if (entry.st_size == 0) {
    GElf_Shdr section{};
    if (gelf_getshdr(elf_getscn(holder, section_index), &section) == nullptr) return std::nullopt;
    if ((section.sh_flags & SHF_EXECINSTR) == 0) return std::nullopt;
    end = address + (section.sh_addr + section.sh_size - entry.st_value);
  }
  // A version follows '@', as in "fopen@@GLIBC_2.2.5".
  const std::string_view whole = name;
  return Candidate{{address, end, whole.substr(0, whole.find('@', 1))},
                   entry.st_size != 0,
                   static_cast<unsigned>(GELF_ST_BIND(entry.st_info))};
}

Symbols without_overlaps(const std::vector<Candidate>& candidates, const NameSet& obsolete) {
  std::vector<std::pair<std::uint64_t, std::size_t>> order;  // A start, and an index.
  order.reserve(candidates.size());
  for (const Candidate& candidate : candidates) order.emplace_back(candidate.symbol.start, order.size());
  std::ranges::sort(order);
  // A rank is dear, so only the names of one address are compared by it.
  for (auto first = order.begin(); first != order.end();) {
    const auto last =
        std::find_if(first, order.end(), [&](const auto& each) { return each.first != first->first; });
    std::ranges::sort(std::exchange(first, last), last, {}, [&](const auto& each) {
      return std::pair(candidates[each.second].rank(obsolete), each.second);
    });
  }
  Symbols symbols;
  symbols.reserve(order.size());
  bool last_is_sized = false;
  for (const auto& [start, index] : order) {
    const auto& [symbol, sized, binding] = candidates[index];
    if (!symbols.empty()) {
      Symbol& last = symbols.back();
      const bool inside = last_is_sized && symbol.start < last.end && (!sized || symbol.end <= last.end);
      if (symbol.start == last.start || inside) continue;
      last.end = std::min(last.end, symbol.start);
    }
    symbols.push_back(symbol);
    last_is_sized = sized;
  }
  return symbols;
}

}  // namespace

Symbols read_elf_symbols(Dwfl_Module* module, SymbolKind kind, const Symbols& others) {
  Dwarf_Addr bias = 0;
  const NameSet obsolete = obsolete_names(dwfl_module_getelf(module, &bias));
  std::vector<Candidate> candidates;
  const int count = dwfl_module_getsymtab(module);
  candidates.reserve(static_cast<std::size_t>(std::max(count, 0)) + others.size());
  for (int i = 1; i < count; ++i) {
    if (const auto candidate = read_candidate(module, i, bias, kind)) candidates.push_back(*candidate);
  }
  for (const Symbol& symbol : others) candidates.push_back({symbol, true});
  return without_overlaps(candidates, obsolete);
}

}  // namespace pmukit::profile
