#include "base/installation.hpp"

#include <dlfcn.h>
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

/// The deepest place of our code under the prefix is lib/python3/dist-packages/pmukit/_lib/FILE.
constexpr int kDeepestUnderPrefix = 6;

/// The file that this code was loaded from.
std::string own_file() {
  Dl_info symbol{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_file), &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  if (object == nullptr || *object->l_name == '\0') return "/proc/self/exe";
  // The name may be relative to a folder that the process has left since; the origin never is.
  std::array<char, PATH_MAX> origin{};
  dlinfo(object, RTLD_DI_ORIGIN, origin.data());
  const std::string_view name = object->l_name;
  return format("{}/{}", origin.data(), name.substr(name.rfind('/') + 1));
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
