// What a modelled CPU counts: the source of these tests' expected values.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "kernel/model/rate.h"
#include "support/paths.hpp"
#include "support/process.hpp"

namespace pmukit::x86 {

/// Where a code is counted, and with what in the register that qualifies it.
struct Circumstances {
  std::uint64_t qualifier = 0;
  bool second_phase = false;
  bool small_core = false;
};

constexpr double kTicksASecond = 1e9;

/// Events a tick in one box of the first socket. The second socket's boxes count twice as fast.
inline double box_rate(std::uint64_t code, std::uint64_t qualifier = 0) {
  return static_cast<double>(hashed_rate(code, qualifier, 0, false)) / +RATE_UNIT;
}

class Model {
 public:
  explicit Model(const std::string& name)
      : description_(test::run({test::source_path("tests/x86/describe"), name}).out) {}

  /// Events a tick. A tick is one instruction of the guest.
  [[nodiscard]] double rate(std::uint64_t code, const Circumstances& where = {}) const {
    std::uint64_t found = hashed_rate(code, where.qualifier, where.second_phase ? 1 : 0, where.small_core);
    for (const std::string_view line : lines(description_)) {
      if (!line.starts_with("rate ") || value_of(line, "code=") != code) continue;
      if (line.ends_with(" small") && !where.small_core) continue;
      const bool differs = where.second_phase && line.find("second=") != std::string_view::npos;
      found = value_of(line, differs ? "second=" : "first=");
    }
    return static_cast<double>(found) / +RATE_UNIT;
  }

 private:
  static std::uint64_t value_of(std::string_view line, std::string_view key) {
    return std::stoull(std::string(line.substr(line.find(key) + key.size())), nullptr, 0);
  }

  std::string description_;
};

}  // namespace pmukit::x86
