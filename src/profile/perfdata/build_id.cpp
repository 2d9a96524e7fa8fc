#include "profile/perfdata/build_id.hpp"

#include <elf.h>

#include "base/format.hpp"
#include "profile/perfdata/cursor.hpp"
#include "profile/perfdata/format.hpp"

namespace pmukit::perfdata {
namespace {

template <class FileHead, class SegmentHead>
std::string build_id_in_segments(std::string_view image) {
  const auto file = Cursor(image).take<FileHead>();
  Cursor table(image);
  table.bytes(file.e_phoff);
  for (unsigned i = 0; i < file.e_phnum && table.ok(); ++i) {
    const auto segment = table.take<SegmentHead>();
    if (segment.p_type != PT_NOTE) continue;
    Cursor notes(image);
    notes.bytes(segment.p_offset);
    if (std::string id = build_id_in_notes(notes.bytes(segment.p_filesz)); !id.empty()) return id;
  }
  return {};
}

}  // namespace

std::string build_id_in_notes(std::string_view notes) {
  const auto padded = [](std::uint64_t size) { return (size + 3) / 4 * 4; };
  for (Cursor cursor(notes); !cursor.rest().empty();) {
    const auto note = cursor.take<Elf64_Nhdr>();
    const std::string_view owner = cursor.bytes(padded(note.n_namesz));
    const std::string_view value = cursor.bytes(padded(note.n_descsz));
    if (note.n_type == NT_GNU_BUILD_ID && owner == std::string_view(ELF_NOTE_GNU, sizeof ELF_NOTE_GNU)) {
      return std::string(value.substr(0, note.n_descsz));
    }
  }
  return {};
}

std::string build_id_in_image(std::string_view image) {
  if (image.size() < EI_NIDENT || !image.starts_with(ELFMAG)) return {};
  return image[EI_CLASS] == ELFCLASS32 ? build_id_in_segments<Elf32_Ehdr, Elf32_Phdr>(image)
                                       : build_id_in_segments<Elf64_Ehdr, Elf64_Phdr>(image);
}

bool same_build_id(std::string_view a, std::string_view b) {
  const auto significant = [](std::string_view id) {
    id = id.substr(0, kLargestBuildId);
    return id.substr(0, id.find_last_not_of('\0') + 1);
  };
  return significant(a) == significant(b);
}

std::string build_id_text(std::string_view id) {
  std::string text;
  for (const char byte : id) append(text, "{:02x}", static_cast<unsigned char>(byte));
  return text;
}

}  // namespace pmukit::perfdata
