#include "profile/annotate/sources.hpp"

#include <sys/stat.h>

#include "base/file.hpp"
#include "base/text.hpp"

namespace pmukit::profile {

const SourceFile& Sources::file(const std::string& name, const Binary& binary, std::uint64_t address) {
  const auto [entry, is_new] = files_.try_emplace(name);
  SourceFile& file = entry->second;
  if (!is_new) return file;
  file.path = root_ + (name.starts_with('/') ? "" : binary.elf->build_folder(address) + '/') + name;
  struct stat status {};
  if (stat(file.path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return file;
  file.has_changed = nanoseconds(status.st_mtim) > recorded_at_ && root_.empty();
  if (file.has_changed) return file;
  file.text = read_text_file(file.path).value_or("");
  file.lines = lines(file.text);
  return file;
}

}  // namespace pmukit::profile
