#pragma once

#include <string>

#include "support/paths.hpp"
#include "support/process.hpp"

namespace pmukit::monitor {

/// The folder that a Debian package is unpacked in; empty if it can't be had.
inline std::string unpacked(const std::string& package) {
  const std::string folder = test::build_path("tools/" + package);
  return test::run({test::source_path("tools/unpack-deb"), folder, package}).status == 0 ? folder : "";
}

}  // namespace pmukit::monitor
