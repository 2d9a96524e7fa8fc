#include "base/installation.hpp"

#include <link.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdlib>

#include "base/file.hpp"
#include "base/format.hpp"

namespace pmukit {
namespace {

/// The deepest place of our code under the prefix is lib/TRIPLET/pmukit/libpfm/FILE.
constexpr int kDeepestUnderPrefix = 5;

/// The file that this code was loaded from.
std::string own_file() {
  std::string name;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* found) {
        const auto address = reinterpret_cast<std::uintptr_t>(&own_file) - object->dlpi_addr;
        for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz) {
            *static_cast<std::string*>(found) = object->dlpi_name;
            return 1;
          }
        }
        return 0;
      },
      &name);
  return name.empty() ? "/proc/self/exe" : name;
}

}  // namespace

Result<std::string> installed_file(std::string_view relative) {
  std::array<char, PATH_MAX> buffer;
  const std::string self = own_file();
  if (realpath(self.c_str(), buffer.data()) == nullptr) return fail_errno(errno, "resolve", self);
  std::string_view prefix = buffer.data();
  for (int depth = 0; depth < kDeepestUnderPrefix && !prefix.empty(); ++depth) {
    prefix = prefix.substr(0, prefix.rfind('/'));
    // The first folder up is bin or lib, never the prefix.
    if (std::string path = format("{}/{}", prefix, relative); depth > 0 && exists(path)) return path;
  }
  return fail(ErrorKind::bad_input,
              format("{} is missing from the installation of {}", relative, buffer.data()),
              "build or install pmukit again");
}

}  // namespace pmukit
