// One binary and its separate debug file, through elfutils. Addresses are the file's own.
#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/symbols/debug_info.hpp"
#include "profile/symbols/debug_sections.hpp"
#include "profile/symbols/symbols.hpp"
#include "profile/unwind/call_frames.hpp"

namespace pmukit::profile {

/// Debug files are sought beside a binary and under /usr/lib/debug, by build id and by debug link.
struct DebugSearch {
  std::string root;      // What /usr/lib/debug is under.
  bool fetches = false;  // Last, ask the servers of $DEBUGINFOD_URLS.
  std::string kept;      // A file to try first.
};

class ElfFile {
 public:
  /// Null unless it is a regular file that holds an ELF program or library.
  static std::unique_ptr<ElfFile> open(const std::string& path, const DebugSearch& search = {});
  static std::unique_ptr<ElfFile> of_image(std::string_view image, const DebugSearch& search);

  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  [[nodiscard]] std::string build_id() const;
  /// The address of the code at an offset in the file.
  [[nodiscard]] std::optional<std::uint64_t> address_of(std::uint64_t offset) const;

  [[nodiscard]] std::uint64_t offset_of(std::uint64_t address) const;
  /// Past the last byte of its segments.
  [[nodiscard]] std::uint64_t end() const { return segments_.back().p_vaddr + segments_.back().p_memsz; }
  [[nodiscard]] GElf_Ehdr header() const;
  /// The bytes between two addresses, as far as the file has them.
  [[nodiscard]] std::string_view code(std::uint64_t start, std::uint64_t end) const;
  /// The separate debug file that has been read; empty if none has.
  [[nodiscard]] std::string debug_file() const;

  /// Its functions. Their names live as long as this.
  [[nodiscard]] Symbols read_symbols();
  /// Null if there is none.
  [[nodiscard]] const Symbol* variable_at(std::uint64_t address);
  /// As DebugInfo::frames_at.
  [[nodiscard]] std::vector<SourceFrame> source_frames(std::uint64_t address, bool inlines, bool lines);
  /// Where the compiler ran, which is where the paths of sources start; empty if unknown.
  [[nodiscard]] std::string build_folder(std::uint64_t address);
  /// How to find the callers of its code.
  [[nodiscard]] unwind::CallFrames& call_frames();

 private:
  explicit ElfFile(const DebugSearch& search);
  bool attach(Elf* elf, const std::string& path);
  /// Empty if none is found.
  [[nodiscard]] std::string debug_file_by_name(std::string_view path, const char* link,
                                               std::uint32_t checksum) const;
  [[nodiscard]] std::string_view image() const;
  /// Returns this, or the file that stands in for its debug information.
  ElfFile& load_dwarf();

  DebugSearch search_;
  std::string image_;
  std::string debug_path_;
  char* debug_path_text_;
  Dwfl_Callbacks callbacks_{};
  Dwfl* session_ = nullptr;
  Dwfl_Module* module_ = nullptr;
  Elf* elf_ = nullptr;  // Owned by the session.
  Dwarf_Addr bias_ = 0;
  Dwarf_Addr debug_bias_ = 0;
  std::vector<GElf_Phdr> segments_;
  std::deque<std::string> stub_names_;
  std::optional<Symbols> variables_;
  bool tried_dwarf_ = false;
  DebugSections sections_;
  Dwarf* dwarf_ = nullptr;
  std::optional<DebugInfo> debug_info_;
  std::unique_ptr<ElfFile> stand_in_;
  std::optional<unwind::CallFrames> call_frames_;
};

}  // namespace pmukit::profile
