#include "profile/perfdata/kept.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/file.hpp"
#include "base/format.hpp"
#include "profile/perfdata/build_id.hpp"
#include "profile/perfdata/format.hpp"

namespace pmukit::perfdata {

std::string build_id_cache() {
  if (const char* folder = std::getenv("PMUKIT_BUILDID_DIR")) return folder;
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && *cache == '/')
    return format("{}/pmukit/buildid", cache);
  const char* home = std::getenv("HOME");
  return home != nullptr && *home == '/' ? format("{}/.cache/pmukit/buildid", home) : "";
}

std::string folder_in_store(std::string_view store, std::string_view build_id) {
  return format("{}/{}", store, build_id_text(build_id.substr(0, kLargestBuildId)));
}

std::string find_kept(const std::string& recording, std::string_view build_id, std::string_view name) {
  for (const std::string& store : {archived_store(recording), build_id_cache()}) {
    std::string path = format("{}/{}", folder_in_store(store, build_id), name);
    if (!store.empty() && !build_id.empty() && exists(path)) return path;
  }
  return {};
}

bool make_own_folder(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) return status.st_uid == geteuid() || status.st_uid == 0;
  const std::size_t slash = path.rfind('/');
  const std::string parent =
      slash == std::string::npos ? "." : path.substr(0, std::max<std::size_t>(slash, 1));
  return errno == ENOENT && path != parent && make_own_folder(parent) &&
         (mkdir(path.c_str(), 0700) == 0 || errno == EEXIST);
}

}  // namespace pmukit::perfdata
