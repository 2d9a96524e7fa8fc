#pragma once

#include <map>
#include <string>

#include "events/platform/platform.hpp"
#include "support/result.hpp"

namespace pmukit::test {

/// The platform that `--cpu` gives, made once.
inline const Platform& described(const std::string& cpu) {
  static std::map<std::string, Platform> made;
  if (const auto known = made.find(cpu); known != made.end()) return known->second;
  return made.emplace(cpu, must(Platform::open({.cpu = cpu}))).first->second;
}

}  // namespace pmukit::test
