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

#include "profile/symbols/symbols.hpp"
#include "profile/unwind/call_frames.hpp"

namespace pmukit::profile {

class ElfFile {
 public:
  /// Null unless it is a regular file that holds an ELF program or library. Debug files are sought beside it
  /// and under `root`/usr/lib/debug; and on the servers of $DEBUGINFOD_URLS, if that is set.
  static std::unique_ptr<ElfFile> open(const std::string& path, const std::string& root);
  static std::unique_ptr<ElfFile> of_image(std::string_view image, const std::string& root);

  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  [[nodiscard]] std::string build_id() const;
  /// The address of the code at an offset in the file.
  [[nodiscard]] std::optional<std::uint64_t> address_of(std::uint64_t offset) const;

  /// Their names live as long as this.
  [[nodiscard]] Symbols read_symbols();
  /// "path:line"; empty if unknown.
  [[nodiscard]] std::string source_of(std::uint64_t address);
  /// How to find the callers of its code.
  [[nodiscard]] unwind::CallFrames& call_frames();

 private:
  struct Unit {
    std::uint64_t start;
    std::uint64_t end;
    Dwarf_Die die;
  };

  explicit ElfFile(const std::string& root);
  bool attach(Elf* elf, const std::string& path);
  std::vector<Unit> read_units();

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
  std::optional<std::vector<Unit>> units_;
  std::optional<unwind::CallFrames> call_frames_;
};

}  // namespace pmukit::profile
