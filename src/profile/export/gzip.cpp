#include "profile/export/gzip.hpp"

#include <libdeflate.h>

#include <cerrno>
#include <memory>

namespace pmukit::profile {

Result<std::string> gzip(std::string_view plain) {
  constexpr int kLevel = 6;
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(kLevel), libdeflate_free_compressor);
  if (!compressor) return fail_errno(ENOMEM, "compress", "the profile");
  std::string packed(libdeflate_gzip_compress_bound(compressor.get(), plain.size()), '\0');
  packed.resize(
      libdeflate_gzip_compress(compressor.get(), plain.data(), plain.size(), packed.data(), packed.size()));
  return packed;
}

}  // namespace pmukit::profile
