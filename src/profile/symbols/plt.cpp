#include "profile/symbols/plt.hpp"

#include <gelf.h>

#include <unordered_map>

#include "profile/perfdata/cursor.hpp"

namespace pmukit::profile {
namespace {

/// The function whose address the loader puts in each slot.
using SlotNames = std::unordered_map<std::uint64_t, std::string_view>;

void read_slots(Elf* elf, Elf_Scn* relocations, const GElf_Shdr& header, SlotNames& slots) {
  Elf_Scn* table = elf_getscn(elf, header.sh_link);
  GElf_Shdr table_header{};
  if (gelf_getshdr(table, &table_header) == nullptr) return;
  Elf_Data* entries = elf_getdata(relocations, nullptr);
  Elf_Data* symbols = elf_getdata(table, nullptr);
  GElf_Rela entry{};
  for (int i = 0; gelf_getrela(entries, i, &entry) != nullptr; ++i) {
    const auto type = GELF_R_TYPE(entry.r_info);
    if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_AARCH64_JUMP_SLOT) continue;
    GElf_Sym symbol{};
    if (gelf_getsym(symbols, static_cast<int>(GELF_R_SYM(entry.r_info)), &symbol) == nullptr) continue;
    if (const char* name = elf_strptr(elf, table_header.sh_link, symbol.st_name))
      slots[entry.r_offset] = name;
  }
}

/// The slot of `jmp *slot(%rip)`, which may follow `endbr64` and `bnd`.
std::uint64_t x86_slot(std::string_view code, std::uint64_t address) {
  const std::size_t at = code.find("\xff\x25");
  if (at > 5) return 0;
  const std::int64_t distance = perfdata::Cursor(code.substr(at + 2)).take<std::int32_t>();
  return address + at + 6 + static_cast<std::uint64_t>(distance);
}

/// The slot of `adrp x16, page; ldr x17, [x16, offset]`.
std::uint64_t arm_slot(std::string_view code, std::uint64_t address) {
  perfdata::Cursor cursor(code);
  const std::uint64_t adrp = cursor.u32();
  const std::uint64_t load = cursor.u32();
  if ((adrp & 0x9f00001f) != 0x90000010) return 0;
  const std::uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
  return ((address >> 12) + pages) * 4096 + (load >> 10 & 0xfff) * 8;
}

}  // namespace

Symbols read_plt(Elf* elf) {
  GElf_Ehdr file{};
  std::size_t section_names = 0;
  if (gelf_getehdr(elf, &file) == nullptr || elf_getshdrstrndx(elf, &section_names) != 0) return {};
  const bool is_x86 = file.e_machine == EM_X86_64;
  if (!is_x86 && file.e_machine != EM_AARCH64) return {};

  SlotNames slots;
  Symbols stubs;
  GElf_Shdr header{};
  for (Elf_Scn* section = nullptr; gelf_getshdr(section = elf_nextscn(elf, section), &header) != nullptr;) {
    if (header.sh_type == SHT_RELA) read_slots(elf, section, header, slots);
  }
  for (Elf_Scn* section = nullptr; gelf_getshdr(section = elf_nextscn(elf, section), &header) != nullptr;) {
    const char* name = elf_strptr(elf, section_names, header.sh_name);
    if (name == nullptr || !std::string_view(name).starts_with(".plt")) continue;
    const Elf_Data* data = elf_getdata(section, nullptr);
    if (data == nullptr || data->d_buf == nullptr) continue;
    const std::string_view code(static_cast<const char*>(data->d_buf), data->d_size);
    const std::size_t size = header.sh_entsize == 8 ? 8 : 16;
    const std::size_t step = is_x86 ? size : 4;  // Arm's stubs vary in size.
    for (std::size_t at = 0; at + size <= code.size(); at += step) {
      const std::uint64_t address = header.sh_addr + at;
      const auto slot = slots.find((is_x86 ? x86_slot : arm_slot)(code.substr(at, size), address));
      if (slot != slots.end()) stubs.push_back({address, address + size, slot->second});
    }
  }
  return stubs;
}

}  // namespace pmukit::profile
