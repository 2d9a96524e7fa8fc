// What can be counted on this machine, found by trying it. Nothing is changed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "os/diagnose/diagnose.hpp"

namespace pmukit::doctor {

enum class Health : std::uint8_t { ok, limited, unavailable };

[[nodiscard]] std::string_view to_string(Health health);

struct Finding {
  Health health = Health::ok;
  std::string detail;  // What works, or the cause of what doesn't.
  std::string remedy;  // The fix that grants the least; empty if none is needed.
};

struct Check {
  std::string_view name;
  Finding finding;
};

struct Survey {
  std::vector<Check> checks;  // Those that apply: without hardware events, none that presupposes them.
  bool can_count = false;     // Whether any event counts at all.
};

[[nodiscard]] Survey survey(kernel::Kernel& kernel, const Platform& platform,
                            const diagnose::Privileges& privileges = diagnose::Privileges::current());

}  // namespace pmukit::doctor
