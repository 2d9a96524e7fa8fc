#pragma once

#include <string>
#include <string_view>

namespace pmukit::test {

/// A file of the checkout, such as "tests/encode/golden.tsv".
std::string source_path(std::string_view relative);
/// A file of the build tree, such as "bin/pmukit".
std::string build_path(std::string_view relative);

}  // namespace pmukit::test
