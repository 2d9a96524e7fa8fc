#include "profile/symbols/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "base/file.hpp"
#include "base/format.hpp"
#include "profile/symbols/elf_symbols.hpp"
#include "profile/symbols/plt.hpp"

namespace pmukit::profile {

ElfFile::ElfFile(const DebugSearch& search)
    : search_(search),
      debug_path_(format(":.debug:{}/usr/lib/debug", search.root)),
      debug_path_text_(debug_path_.data()) {
  elf_version(EV_CURRENT);
  callbacks_.find_elf = [](Dwfl_Module*, void** data, const char* name, Dwarf_Addr, char** path, Elf** elf) {
    *elf = static_cast<ElfFile*>(*data)->elf_;
    *path = strdup(name);
    return -1;
  };
  callbacks_.find_debuginfo = [](Dwfl_Module* module, void** data, const char* name, Dwarf_Addr base,
                                 const char* file, const char* link, GElf_Word checksum, char** path) {
    const ElfFile& self = *static_cast<ElfFile*>(*data);
    // Once it has debug information, libdwfl calls again for the file that dwz shares among binaries.
    const bool is_first = self.debug_file().empty() && find_section(self.elf_, ".debug_info") == nullptr;
    const std::string named =
        is_first ? self.debug_file_by_name(file != nullptr ? file : "", link, checksum) : "";
    if (!named.empty()) return ::open(*path = strdup(named.c_str()), O_RDONLY | O_CLOEXEC);
    // libdwfl's whole search loads libcurl, and uses the network if the environment names a server.
    const auto find = self.search_.fetches ? dwfl_standard_find_debuginfo : dwfl_build_id_find_debuginfo;
    return find(module, data, name, base, file, link, checksum, path);
  };
  callbacks_.debuginfo_path = &debug_path_text_;
}

std::string ElfFile::debug_file_by_name(std::string_view path, const char* link,
                                        std::uint32_t checksum) const {
  const std::string folder(path.substr(0, path.rfind('/') + 1));
  const std::string name = link != nullptr ? link : format("{}.debug", path.substr(folder.size()));
  const std::string system = search_.root + "/usr/lib/debug/";
  const std::string own_folder = folder.substr(folder.starts_with(search_.root) ? search_.root.size() : 0);
  for (const std::string& place : {search_.kept, folder + name, format("{}.debug/{}", folder, name),
                                   format("{}{}{}", system, own_folder, name), system + name}) {
    const std::unique_ptr<ElfFile> debug = place == path ? nullptr : open(place);
    if (!debug) continue;
    const std::string_view bytes = debug->image();
    if (build_id().empty() ? link != nullptr && libdeflate_crc32(0, bytes.data(), bytes.size()) == checksum
                           : debug->build_id() == build_id())
      return place;
  }
  return {};
}

ElfFile::~ElfFile() { dwfl_end(session_); }

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path, const DebugSearch& search) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  const Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::unique_ptr<ElfFile> file(new ElfFile(search));
  Elf* elf = elf_begin(fd.get(), ELF_C_READ_MMAP_PRIVATE, nullptr);
  elf_cntl(elf, ELF_C_FDDONE);
  return file->attach(elf, path) ? std::move(file) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::of_image(std::string_view image, const DebugSearch& search) {
  std::unique_ptr<ElfFile> file(new ElfFile(search));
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
  *data = this;
  elf_ = elf;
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

std::uint64_t ElfFile::offset_of(std::uint64_t address) const {
  for (const GElf_Phdr& segment : segments_) {
    if (address - segment.p_vaddr < segment.p_filesz) return address - segment.p_vaddr + segment.p_offset;
  }
  return address;
}

std::string_view ElfFile::image() const {
  std::size_t size = 0;
  const char* bytes = elf_rawfile(elf_, &size);
  return {bytes, size};
}

std::string_view ElfFile::code(std::uint64_t start, std::uint64_t end) const {
  for (const GElf_Phdr& segment : segments_) {
    const std::uint64_t offset = start - segment.p_vaddr;
    if (offset >= segment.p_filesz || segment.p_offset + offset > image().size()) continue;
    return image().substr(segment.p_offset + offset, std::min(end - start, segment.p_filesz - offset));
  }
  return {};
}

GElf_Ehdr ElfFile::header() const {
  GElf_Ehdr header{};
  gelf_getehdr(elf_, &header);
  return header;
}

Symbols ElfFile::read_symbols() {
  Symbols others = read_plt(elf_);
  for (Symbol& stub : others) stub.name = stub_names_.emplace_back(stub.name).append("@plt");
  // Go's runtime has a table of its functions, which stripping leaves.
  Elf_Scn* go_table = find_section(elf_, ".gopclntab");
  if (go_table == nullptr) go_table = find_section(elf_, ".data.rel.ro.gopclntab");
  GElf_Shdr text{};
  if (go_table != nullptr && find_section(elf_, ".symtab") == nullptr &&
      gelf_getshdr(find_section(elf_, ".text"), &text) != nullptr) {
    const Symbols functions = parse_go_functions(bytes_of(go_table), text.sh_addr);
    others.insert(others.end(), functions.begin(), functions.end());
  }
  return read_elf_symbols(module_, SymbolKind::function, others);
}

const Symbol* ElfFile::variable_at(std::uint64_t address) {
  if (!variables_) variables_ = read_elf_symbols(module_, SymbolKind::variable);
  return find_symbol(*variables_, address);
}

std::string ElfFile::debug_file() const {
  const char* path = nullptr;
  dwfl_module_info(module_, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, &path);
  return path != nullptr ? path : "";
}

ElfFile& ElfFile::load_dwarf() {
  if (std::exchange(tried_dwarf_, true)) return stand_in_ ? *stand_in_ : *this;
  sections_.adopt(elf_, {});
  // The symbol table leads to the debug file, if the binary has none of its own.
  Elf* holder = nullptr;
  GElf_Sym symbol{};
  GElf_Addr unused = 0;
  dwfl_module_getsym_info(module_, 0, &symbol, &unused, nullptr, &holder, nullptr);
  // Only the system's debug files are worth keeping: they are few, and in profile after profile.
  if (holder != nullptr && holder != elf_)
    sections_.adopt(holder, debug_file().starts_with("/usr/lib/debug/") ? build_id() : "");
  sections_.inflate(
      {"info", "abbrev", "aranges", "str", "line_str", "str_offsets", "addr", "ranges", "rnglists"});
  dwarf_ = dwfl_module_getdwarf(module_, &debug_bias_);
  if (dwarf_ != nullptr) debug_info_.emplace(dwarf_);
  // Otherwise libdw may have opened the debug file only now, and not known its compression.
  Dwarf_CU* unit = nullptr;
  const bool has_units = dwarf_get_units(dwarf_, nullptr, &unit, nullptr, nullptr, nullptr, nullptr) == 0;
  if (!has_units && holder == elf_ && find_section(elf_, ".debug_info") == nullptr) {
    stand_in_ = open(debug_file());
    if (stand_in_ && find_section(stand_in_->elf_, ".debug_info") != nullptr) return stand_in_->load_dwarf();
    stand_in_.reset();
  }
  return *this;
}

std::vector<SourceFrame> ElfFile::source_frames(std::uint64_t address, bool inlines, bool lines) {
  ElfFile& file = load_dwarf();
  if (!file.debug_info_) return std::vector<SourceFrame>(1);
  if (lines) file.sections_.inflate({"line"});
  return file.debug_info_->frames_at(address + file.bias_ - file.debug_bias_, inlines, lines);
}

std::string ElfFile::build_folder(std::uint64_t address) {
  ElfFile& file = load_dwarf();
  const char* folder =
      file.debug_info_ ? file.debug_info_->build_folder(address + file.bias_ - file.debug_bias_) : nullptr;
  return folder != nullptr ? folder : "";
}

unwind::CallFrames& ElfFile::call_frames() {
  if (call_frames_) return *call_frames_;
  const auto read_debug_frame = [this] {
    ElfFile& file = load_dwarf();
    file.sections_.inflate({"frame"});
    Elf* debug = dwarf_getelf(file.dwarf_);
    Elf_Scn* section = find_section(debug, ".debug_frame");
    return std::string(bytes_of(section != nullptr ? section : find_section(debug, ".zdebug_frame")));
  };
  const char* path = dwfl_module_info(module_, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  return call_frames_.emplace(path, unwind::CallFrames::reader_of(image()), read_debug_frame);
}

}  // namespace pmukit::profile
