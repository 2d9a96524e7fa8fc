#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace pmukit {

/// How an event is counted, whichever dialect said so.
struct Modifiers {
  bool exclude_user = false;
  bool exclude_kernel = false;
  bool exclude_hv = false;
  bool exclude_idle = false;
  bool exclude_host = false;
  bool exclude_guest = false;
  bool levels_given =
      false;  // The user chose privilege levels, so they may not be narrowed to gain permission.
  std::uint8_t precise = 0;     // 0 to 3
  bool most_precise = false;    // P: the highest level that the kernel accepts.
  bool sample_read = false;     // S
  bool pinned = false;          // D
  bool weak_group = false;      // W: the group may be split if it doesn't fit.
  bool exclusive = false;       // e
  bool bpf = false;             // b
  bool retire_latency = false;  // R
  bool no_regroup = false;      // X

  bool operator==(const Modifiers&) const = default;
};

/// Whether `text` is a run of perf's modifier letters.
[[nodiscard]] bool is_modifier_run(std::string_view text);

/// Reads an event's own letters together with those of its group, which add to them.
Result<Modifiers> parse_modifiers(std::string_view own, std::string_view group = {});

/// perf's letters for `modifiers`; empty for the default.
[[nodiscard]] std::string modifier_letters(const Modifiers& modifiers);

}  // namespace pmukit
