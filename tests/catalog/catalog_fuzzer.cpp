// Reads the input as the body of a catalog file, behind a header that fits it.
#include "walk.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pmukit::catalog;
  if (size == 0) return 0;
  const std::string_view body(reinterpret_cast<const char*>(data) + 1, size - 1);
  const Header header{kMagic, kFormatVersion, data[0] % 12U, sizeof(Header) + body.size(), checksum(body)};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  if (const auto file = Catalog::from_bytes(bytes.append(body), "input")) pmukit::test::walk(**file);
  return 0;
}
