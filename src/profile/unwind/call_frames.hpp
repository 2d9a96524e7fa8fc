// What unwinding needs to know of one ELF file.
#pragma once

#include <elf.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "profile/unwind/cfi.hpp"

namespace pmukit::unwind {

/// What is known of the code at one address.
struct CodeInfo {
  const Row* row = nullptr;
  std::uint64_t into_function = 0;  // How far past its function's start it is, if there is a row.
  bool is_mapped = false;
  bool in_file = false;         // As opposed to what a JIT compiler made.
  bool is_entry_point = false;  // The dynamic loader's has no row.
  bool in_python = false;       // The interpreter, which may call itself through trampolines.
};

class CallFrames {
 public:
  /// Gives as much of a range of the file as exists. A file that is mapped would instead raise SIGBUS if
  /// someone overwrote it.
  using ReadRange = std::function<std::string(std::uint64_t offset, std::uint64_t size)>;
  /// Gives the .debug_frame of a separate debug file, or one that is compressed.
  using ReadDebugFrame = std::function<std::string()>;

  /// Anything but a 64-bit ELF file of this byte order has no rows.
  CallFrames(std::string_view path, const ReadRange& read, ReadDebugFrame read_debug_frame = {});
  CallFrames(const CallFrames&) = delete;
  CallFrames& operator=(const CallFrames&) = delete;
  static ReadRange reader_of(std::string_view image);

  /// `offset` is in the file.
  const CodeInfo& at(std::uint64_t offset) {
    const auto [known, is_new] = known_.try_emplace(offset);
    if (is_new) describe(offset, known->second);
    return known->second.info;
  }

 private:
  struct Known {
    CodeInfo info;
    std::optional<Row> row;
  };

  void read_by_segments(const ReadRange& read);
  void read_by_sections(const ReadRange& read, const Elf64_Ehdr& header);
  void describe(std::uint64_t offset, Known& known);

  bool is_python_;
  std::uint64_t entry_point_ = 0;
  std::vector<Elf64_Phdr> segments_;
  std::optional<CfiSection> eh_frame_;
  std::optional<CfiSection> debug_frame_;
  ReadDebugFrame read_debug_frame_;
  std::unordered_map<std::uint64_t, Known> known_;
};

}  // namespace pmukit::unwind
