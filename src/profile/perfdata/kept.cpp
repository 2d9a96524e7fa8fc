#include "profile/perfdata/kept.hpp"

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

}  // namespace pmukit::perfdata
