#include "profile/symbols/cache.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "profile/perfdata/kept.hpp"

namespace pmukit::profile {

std::string path_in_cache(std::string_view build_id, std::string_view name) {
  const std::string cache = perfdata::build_id_cache();
  return cache.empty() || build_id.empty()
             ? ""
             : format("{}/{}", perfdata::folder_in_store(cache, build_id), name);
}

bool keep_in_cache(const std::string& path, std::string_view bytes) {
  const char* megabytes = std::getenv("PMUKIT_BUILDID_MB");
  if (megabytes != nullptr && parse_unsigned(trim(megabytes), 10).value_or(0) <= bytes.size() >> 20)
    return false;
  if (path.empty() || !perfdata::make_own_folder(path.substr(0, path.rfind('/')))) return false;
  std::string partial = path + ".XXXXXX";
  const Fd file(mkostemp(partial.data(), O_CLOEXEC));
  const bool kept =
      file && write_all(file.get(), bytes, path) && std::rename(partial.c_str(), path.c_str()) == 0;
  if (file && !kept) unlink(partial.c_str());
  return kept;
}

}  // namespace pmukit::profile
