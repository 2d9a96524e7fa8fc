// Compressed debug sections, inflated only when they are needed.
//
// libdw inflates all of them when it opens a file, with zlib, and Debian 12's doesn't know zstd. So each is
// shown to it as a plain section, whose bytes are filled in before the call that reads them.
#pragma once

#include <libelf.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace pmukit::profile {

/// Null if there is none of that name, or if it takes no room in the file.
[[nodiscard]] Elf_Scn* find_section(Elf* elf, std::string_view name);
[[nodiscard]] std::string_view bytes_of(Elf_Scn* section);

class DebugSections {
 public:
  /// `elf` must be a private mapping, which libdw has not yet read.
  /// With a build id, large sections are kept in the cache, from which only the pages in use are then read.
  void adopt(Elf* elf, std::string_view build_id);
  /// Names lack their ".debug_". A section that is corrupt stays empty.
  void inflate(std::initializer_list<std::string_view> names);

 private:
  struct Section {
    std::string_view name;
    std::uint32_t method = 0;
    std::string_view packed;  // Empty once it is inflated.
    Mapping plain;
    Elf_Data* data = nullptr;
    std::string kept;  // Its path in the cache, if it belongs there.
  };
  std::vector<Section> sections_;
};

}  // namespace pmukit::profile
