#include "support/paths.hpp"

namespace pmukit::test {

std::string source_path(std::string_view relative) { return PMUKIT_SOURCE_DIR "/" + std::string(relative); }
std::string build_path(std::string_view relative) { return PMUKIT_BINARY_DIR "/" + std::string(relative); }

}  // namespace pmukit::test
