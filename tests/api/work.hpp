// Work whose count is known without measuring it.
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <string>

#include "pmukit/pmukit.hpp"
#include "support/probe.hpp"
#include "support/result.hpp"

namespace pmukit::test {

/// A word that a breakpoint event watches: each `poke` counts exactly one, on any machine and for any user.
class Watched : public testing::Test {
 protected:
  void SetUp() override { PMUKIT_NEEDS(breakpoints); }

  [[gnu::no_sanitize_thread]] void poke(int times) {
    for (int i = 0; i < times; ++i) word = 1;
  }

  volatile std::uint64_t word = 0;
  const std::string spec = "mem:" + std::to_string(reinterpret_cast<std::uintptr_t>(&word)) + "/8:w:u";
};

}  // namespace pmukit::test
