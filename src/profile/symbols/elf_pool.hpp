// Opens each binary once for many recordings, so that the ranks of a job share its symbols and DWARF.
#pragma once

#include <map>

#include "profile/symbols/elf_file.hpp"

namespace pmukit::profile {

class ElfPool {
 public:
  /// As ElfFile::open. Only `search.kept` may differ from call to call.
  std::shared_ptr<ElfFile> open(const std::string& path, const DebugSearch& search);
  /// As ElfFile::read_symbols, for any file.
  Symbols symbols_of(ElfFile& file);

 private:
  std::map<std::pair<std::string, std::string>, std::shared_ptr<ElfFile>> files_;
  std::map<const ElfFile*, Symbols> symbols_;  // An entry for each of those; empty until they are read.
};

}  // namespace pmukit::profile
