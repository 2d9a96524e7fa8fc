#include "profile/symbols/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "base/file.hpp"
#include "base/format.hpp"
#include "profile/symbols/plt.hpp"

namespace pmukit::profile {
namespace {

struct Candidate {
  Symbol symbol;
  bool sized = false;  // If not, its end is that of its section.
  unsigned binding = STB_GLOBAL;

  /// Of several names for one address, the least by this is shown. It is perf's choice.
  [[nodiscard]] auto rank() const {
    return std::tuple(!sized, binding == STB_WEAK, binding != STB_GLOBAL, symbol.name.find_first_not_of('_'),
                      ~symbol.name.size());
  }
};

std::optional<Candidate> read_candidate(Dwfl_Module* module, int index, Dwarf_Addr bias) {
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
  if (type != STT_FUNC && type != STT_GNU_IFUNC && !is_label) return std::nullopt;
  address -= bias;
  std::uint64_t end = address + entry.st_size;
  if (entry.st_size == 0) {
    GElf_Shdr section{};
    if (gelf_getshdr(elf_getscn(holder, section_index), &section) == nullptr) return std::nullopt;
    if ((section.sh_flags & SHF_EXECINSTR) == 0) return std::nullopt;
    end = address + (section.sh_addr + section.sh_size - entry.st_value);
  }
  return Candidate{
      {address, end, name}, entry.st_size != 0, static_cast<unsigned>(GELF_ST_BIND(entry.st_info))};
}

Symbols without_overlaps(std::vector<Candidate> candidates) {
  std::stable_sort(candidates.begin(), candidates.end(), [](const Candidate& a, const Candidate& b) {
    return a.symbol.start != b.symbol.start ? a.symbol.start < b.symbol.start : a.rank() < b.rank();
  });
  Symbols symbols;
  bool last_is_sized = false;
  for (const auto& [symbol, sized, binding] : candidates) {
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

ElfFile::ElfFile(const std::string& root)
    : debug_path_(format(":.debug:{}/usr/lib/debug", root)), debug_path_text_(debug_path_.data()) {
  elf_version(EV_CURRENT);
  callbacks_.find_elf = [](Dwfl_Module*, void** data, const char* name, Dwarf_Addr, char** path, Elf** elf) {
    *elf = static_cast<Elf*>(*data);
    *path = strdup(name);
    return -1;
  };
  callbacks_.find_debuginfo = dwfl_standard_find_debuginfo;
  callbacks_.debuginfo_path = &debug_path_text_;
}

ElfFile::~ElfFile() { dwfl_end(session_); }

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path, const std::string& root) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  const Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::unique_ptr<ElfFile> file(new ElfFile(root));
  Elf* elf = elf_begin(fd.get(), ELF_C_READ_MMAP_PRIVATE, nullptr);
  elf_cntl(elf, ELF_C_FDDONE);
  return file->attach(elf, path) ? std::move(file) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::of_image(std::string_view image, const std::string& root) {
  std::unique_ptr<ElfFile> file(new ElfFile(root));
  file->image_ = image;
  return file->attach(elf_memory(file->image_.data(), image.size()), "[vdso]") ? std::move(file) : nullptr;
}

bool ElfFile::attach(Elf* elf, const std::string& path) {
  GElf_Phdr segment{};
  for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_LOAD) segments_.push_back(segment);
  }
  session_ = segments_.empty() ? nullptr : dwfl_begin(&callbacks_);
  if (session_ != nullptr) {
    module_ =
        dwfl_report_module(session_, path.c_str(), segments_.front().p_vaddr & -segments_.front().p_align,
                           segments_.back().p_vaddr + segments_.back().p_memsz);
    dwfl_report_end(session_, nullptr, nullptr);
  }
  if (module_ == nullptr) {
    elf_end(elf);
    return false;
  }
  void** data = nullptr;
  dwfl_module_info(module_, &data, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  *data = elf;
  elf_ = dwfl_module_getelf(module_, &bias_);
  return elf_ != nullptr;
}

std::string ElfFile::build_id() const {
  const void* bytes = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf_, &bytes);
  return size > 0 ? std::string(static_cast<const char*>(bytes), static_cast<std::size_t>(size)) : "";
}

std::optional<std::uint64_t> ElfFile::address_of(std::uint64_t offset) const {
  for (const GElf_Phdr& segment : segments_) {
    if (offset - segment.p_offset < segment.p_filesz) return offset - segment.p_offset + segment.p_vaddr;
  }
  return std::nullopt;
}

Symbols ElfFile::read_symbols() {
  std::vector<Candidate> candidates;
  const int count = dwfl_module_getsymtab(module_);
  for (int i = 1; i < count; ++i) {
    if (const auto candidate = read_candidate(module_, i, bias_)) candidates.push_back(*candidate);
  }
  for (const Symbol& stub : read_plt(elf_)) {
    candidates.push_back({{stub.start, stub.end, stub_names_.emplace_back(stub.name).append("@plt")}, true});
  }
  return without_overlaps(std::move(candidates));
}

/// From the units themselves, since clang writes no .debug_aranges.
std::vector<ElfFile::Unit> ElfFile::read_units() {
  std::vector<Unit> units;
  for (Dwarf_Die* die = nullptr; (die = dwfl_module_nextcu(module_, die, &debug_bias_)) != nullptr;) {
    Dwarf_Addr base = 0;
    Unit unit{0, 0, *die};
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &unit.start, &unit.end)) > 0;) {
      if (unit.start != 0 && unit.start < unit.end) units.push_back(unit);  // Discarded code is left at 0.
    }
  }
  std::sort(units.begin(), units.end(), [](const Unit& a, const Unit& b) { return a.start < b.start; });
  return units;
}

std::string ElfFile::source_of(std::uint64_t address) {
  std::vector<Unit>& units = units_ ? *units_ : units_.emplace(read_units());
  address += bias_ - debug_bias_;
  const auto after = std::partition_point(units.begin(), units.end(),
                                          [&](const Unit& unit) { return unit.start <= address; });
  if (after == units.begin() || address >= after[-1].end) return {};
  Dwarf_Line* line = dwarf_getsrc_die(&after[-1].die, address);
  const char* file = dwarf_linesrc(line, nullptr, nullptr);
  int number = 0;
  return file == nullptr || dwarf_lineno(line, &number) != 0 ? "" : format("{}:{}", file, number);
}

unwind::CallFrames& ElfFile::call_frames() {
  if (call_frames_) return *call_frames_;
  const auto read_debug_frame = [this]() -> std::string {
    Dwarf_Addr bias = 0;
    Elf* debug = dwarf_getelf(dwfl_module_getdwarf(module_, &bias));  // That has decompressed its sections.
    std::size_t names = 0;
    if (elf_getshdrstrndx(debug, &names) != 0) return {};
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(debug, section)) != nullptr;) {
      GElf_Shdr header{};
      const char* name = gelf_getshdr(section, &header) ? elf_strptr(debug, names, header.sh_name) : nullptr;
      if (name == nullptr || !std::string_view(name).ends_with("debug_frame")) continue;
      const Elf_Data* data = elf_getdata(section, nullptr);
      if (data != nullptr && data->d_buf != nullptr)
        return {static_cast<const char*>(data->d_buf), data->d_size};
    }
    return {};
  };
  std::size_t size = 0;
  const char* image = elf_rawfile(elf_, &size);
  const char* path = dwfl_module_info(module_, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  return call_frames_.emplace(path, unwind::CallFrames::reader_of({image, size}), read_debug_frame);
}

}  // namespace pmukit::profile
