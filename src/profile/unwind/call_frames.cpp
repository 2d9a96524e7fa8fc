#include "profile/unwind/call_frames.hpp"

#include <algorithm>
#include <bit>

#include "profile/perfdata/cursor.hpp"

namespace pmukit::unwind {
namespace {

/// Chromium's .eh_frame has a tenth of this.
constexpr std::uint64_t kLargestSection = std::uint64_t{256} << 20;
/// The dynamic loader's start-up code is shorter than this.
constexpr std::uint64_t kEntryCodeBytes = 128;

template <class Item>
std::vector<Item> read_table(const CallFrames::ReadRange& read, std::uint64_t offset, std::uint16_t count) {
  const std::string bytes = read(offset, count * sizeof(Item));
  std::vector<Item> items(bytes.size() / sizeof(Item));
  perfdata::Cursor cursor(bytes);
  for (Item& item : items) item = cursor.take<Item>();
  return items;
}

std::string read_section(const CallFrames::ReadRange& read, std::uint64_t offset, std::uint64_t size) {
  return read(offset, std::min(size, kLargestSection));
}

}  // namespace

CallFrames::ReadRange CallFrames::reader_of(std::string_view image) {
  return [image](std::uint64_t offset, std::uint64_t size) {
    return std::string(offset < image.size() ? image.substr(offset, size) : "");
  };
}

CallFrames::CallFrames(std::string_view path, const ReadRange& read, ReadDebugFrame read_debug_frame)
    : is_python_(path.find("python", path.rfind('/') + 1) != std::string_view::npos),
      read_debug_frame_(std::move(read_debug_frame)) {
  constexpr unsigned kByteOrder = std::endian::native == std::endian::little ? ELFDATA2LSB : ELFDATA2MSB;
  const std::string start = read(0, sizeof(Elf64_Ehdr));
  const auto header = perfdata::Cursor(start).take<Elf64_Ehdr>();
  if (!start.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64) return;
  if (header.e_ident[EI_DATA] != kByteOrder) return;
  // A library's entry point may be just the start of its code.
  if (path.find("/ld-") != std::string_view::npos || path.find(".so") == std::string_view::npos)
    entry_point_ = header.e_entry;
  segments_ = read_table<Elf64_Phdr>(read, header.e_phoff, header.e_phnum);
  read_by_sections(read, header);
  if (!eh_frame_) read_by_segments(read);
}

void CallFrames::read_by_sections(const ReadRange& read, const Elf64_Ehdr& header) {
  const auto sections = read_table<Elf64_Shdr>(read, header.e_shoff, header.e_shnum);
  if (header.e_shstrndx >= sections.size()) return;
  const std::string names =
      read_section(read, sections[header.e_shstrndx].sh_offset, sections[header.e_shstrndx].sh_size);
  const auto named = [&](std::string_view wanted) -> Section {
    for (const Elf64_Shdr& section : sections) {
      const bool is_plain = section.sh_type != SHT_NOBITS && (section.sh_flags & SHF_COMPRESSED) == 0;
      if (is_plain && section.sh_name < names.size() && names.c_str() + section.sh_name == wanted)
        return {read_section(read, section.sh_offset, section.sh_size), section.sh_addr};
    }
    return {};
  };
  if (Section frames = named(".eh_frame"); !frames.bytes.empty())
    eh_frame_ = CfiSection::eh_frame(std::move(frames), named(".eh_frame_hdr"));
  if (Section frames = named(".debug_frame"); !frames.bytes.empty())
    debug_frame_ = CfiSection::debug_frame(std::move(frames.bytes));
}

void CallFrames::read_by_segments(const ReadRange& read) {
  const auto table = std::ranges::find(segments_, Elf64_Word{PT_GNU_EH_FRAME}, &Elf64_Phdr::p_type);
  if (table == segments_.end()) return;
  const Section header{read_section(read, table->p_offset, table->p_filesz), table->p_vaddr};
  const std::uint64_t address = CfiSection::eh_frame_address(header).value_or(0);
  for (const Elf64_Phdr& segment : segments_) {
    const std::uint64_t into = address - segment.p_vaddr;
    if (segment.p_type != PT_LOAD || into >= segment.p_filesz) continue;
    eh_frame_ = CfiSection::eh_frame(
        {read_section(read, segment.p_offset + into, segment.p_filesz - into), address}, header);
    return;
  }
}

void CallFrames::describe(std::uint64_t offset, Known& known) {
  known.info = {.is_mapped = true, .in_file = !segments_.empty(), .in_python = is_python_};
  const auto segment = std::ranges::find_if(segments_, [&](const Elf64_Phdr& candidate) {
    return candidate.p_type == PT_LOAD && offset - candidate.p_offset < candidate.p_filesz;
  });
  if (segment == segments_.end()) return;
  const std::uint64_t address = offset - segment->p_offset + segment->p_vaddr;
  if (eh_frame_) known.row = eh_frame_->row_at(address);
  const bool near_entry = entry_point_ != 0 && address - entry_point_ < kEntryCodeBytes;
  if (!known.row && !near_entry && !debug_frame_ && read_debug_frame_)
    debug_frame_ = CfiSection::debug_frame(read_debug_frame_());
  if (!known.row && debug_frame_) known.row = debug_frame_->row_at(address);
  known.info.is_entry_point = near_entry && !known.row;
  if (!known.row) return;
  known.info.row = &*known.row;
  known.info.into_function = address - known.row->function;
}

}  // namespace pmukit::unwind
