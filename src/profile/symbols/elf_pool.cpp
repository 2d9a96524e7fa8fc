#include "profile/symbols/elf_pool.hpp"

namespace pmukit::profile {

std::shared_ptr<ElfFile> ElfPool::open(const std::string& path, const DebugSearch& search) {
  // Recordings that bring their own copies share nothing, and each open file may hold a descriptor.
  constexpr std::size_t kMostFiles = 512;
  std::pair key(path, search.kept);
  if (const auto found = files_.find(key); found != files_.end()) return found->second;
  std::shared_ptr<ElfFile> file = ElfFile::open(path, search);
  if (!file || files_.size() == kMostFiles) return file;
  symbols_.try_emplace(file.get());
  return files_[std::move(key)] = std::move(file);
}

Symbols ElfPool::symbols_of(ElfFile& file) {
  const auto found = symbols_.find(&file);
  if (found == symbols_.end()) return file.read_symbols();
  if (found->second.empty()) found->second = file.read_symbols();
  return found->second;
}

}  // namespace pmukit::profile
