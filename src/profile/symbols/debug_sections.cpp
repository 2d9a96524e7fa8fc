#include "profile/symbols/debug_sections.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

#include "base/format.hpp"
#include "profile/symbols/cache.hpp"

namespace pmukit::profile {
namespace {

constexpr std::uint32_t kCompressZstd = 2;  // ELFCOMPRESS_ZSTD
constexpr std::uint64_t kLargestSection = std::uint64_t{16} << 30;
constexpr std::size_t kLeastKeptSection = std::size_t{64} << 10;
constexpr std::size_t kLargestKeptSection = std::size_t{64} << 20;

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

/// Puts a file of our own in the place of `room`, if it has that size.
bool map_over(const std::string& path, std::span<std::byte> room) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  return fstat(file.get(), &status) == 0 && status.st_uid == geteuid() &&
         static_cast<std::size_t>(status.st_size) == room.size() &&
         mmap(room.data(), room.size(), PROT_READ, MAP_PRIVATE | MAP_FIXED, file.get(), 0) != MAP_FAILED;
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

void DebugSections::adopt(Elf* elf, std::string_view build_id) {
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
    if (size >= kLeastKeptSection && size <= kLargestKeptSection) {
      sections_.back().kept =
          path_in_cache(build_id, format("debug.{}-{}", sections_.back().name, header.sh_size));
    }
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
    const std::string_view packed = std::exchange(section.packed, {});
    if (map_over(section.kept, plain)) continue;
    madvise(plain.data(), plain.size(), MADV_HUGEPAGE);  // Page faults would take a third of the time.
    if (decompress(section.method, packed, plain)) {
      keep_in_cache(section.kept, {reinterpret_cast<const char*>(plain.data()), plain.size()});
    } else {
      section.data->d_size = 0;
    }
  }
}

}  // namespace pmukit::profile
