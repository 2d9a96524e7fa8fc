#include "profile/symbols/debug_sections.hpp"

#include <gelf.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

namespace pmukit::profile {
namespace {

constexpr std::uint32_t kCompressZstd = 2;  // ELFCOMPRESS_ZSTD
constexpr std::uint64_t kLargestSection = std::uint64_t{16} << 30;

std::string_view section_name(Elf* elf, Elf_Scn* section, GElf_Shdr& header) {
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0 || gelf_getshdr(section, &header) == nullptr) return {};
  const char* name = elf_strptr(elf, names, header.sh_name);
  return name == nullptr || header.sh_type == SHT_NOBITS ? "" : name;
}

bool decompress(std::uint32_t method, std::string_view packed, std::span<std::byte> plain) {
  if (method == kCompressZstd) {
    return ZSTD_decompress(plain.data(), plain.size(), packed.data(), packed.size()) == plain.size();
  }
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> zlib(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return zlib && libdeflate_zlib_decompress(zlib.get(), packed.data(), packed.size(), plain.data(),
                                            plain.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

Elf_Scn* find_section(Elf* elf, std::string_view name) {
  GElf_Shdr header{};
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    if (section_name(elf, section, header) == name) return section;
  }
  return nullptr;
}

std::string_view bytes_of(Elf_Scn* section) {
  const Elf_Data* data = elf_getdata(section, nullptr);
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {static_cast<const char*>(data->d_buf), data->d_size};
}

void DebugSections::adopt(Elf* elf) {
  constexpr std::string_view kPrefix = ".debug_";
  const std::size_t header_size = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    GElf_Chdr compression{};
    const std::string_view name = section_name(elf, section, header);
    if (!name.starts_with(kPrefix) || (header.sh_flags & SHF_COMPRESSED) == 0 ||
        gelf_getchdr(section, &compression) == nullptr || compression.ch_size > kLargestSection) {
      continue;
    }
    const std::size_t size = compression.ch_size;
    void* room =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED) continue;
    Elf_Data* data = elf_getdata(section, nullptr);
    sections_.push_back({name.substr(kPrefix.size()), compression.ch_type,
                         bytes_of(section).substr(header_size), Mapping(room, size), data});
    data->d_buf = room;
    data->d_size = size;
    data->d_type = ELF_T_BYTE;
    header.sh_flags &= ~std::uint64_t{SHF_COMPRESSED};
    gelf_update_shdr(section, &header);
  }
}

void DebugSections::inflate(std::initializer_list<std::string_view> names) {
  for (Section& section : sections_) {
    if (section.packed.empty() || std::ranges::find(names, section.name) == names.end()) continue;
    const std::span<std::byte> plain = section.plain.bytes();
    madvise(plain.data(), plain.size(), MADV_HUGEPAGE);  // Page faults would take a third of the time.
    if (!decompress(section.method, std::exchange(section.packed, {}), plain)) section.data->d_size = 0;
  }
}

}  // namespace pmukit::profile
