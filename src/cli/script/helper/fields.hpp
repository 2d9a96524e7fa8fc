// The fields that `script` can print, under perf's names.
#pragma once

#include <bitset>
#include <cstdint>
#include <span>
#include <string>

#include "base/error.hpp"
#include "profile/perfdata/format.hpp"

namespace pmukit::commands {

enum class Field : std::uint8_t {
  comm,
  pid,
  tid,
  cpu,
  time,
  period,
  event,
  trace,
  addr,
  data_src,
  weight,
  ip,
  sym,
  symoff,
  dso,
  srcline,
  brstack,
  brstacksym,
  phys_addr,
};

class Fields {
 public:
  /// What an event shows, given the values of -F. A list may start with "hw:", "sw:" or "trace:", and may
  /// change the default with "+NAME" and "-NAME".
  static Result<Fields> choose(const perfdata::EventType& event, std::span<const std::string> lists);

  [[nodiscard]] bool has(Field field) const { return bits_[static_cast<std::size_t>(field)]; }
  void set(Field field, bool on) { bits_[static_cast<std::size_t>(field)] = on; }

 private:
  std::bitset<32> bits_;
};

/// Refuses a field that the lists ask for, and that no event has recorded.
Result<void> check_recorded(std::span<const perfdata::EventType> events, std::span<const std::string> lists);

}  // namespace pmukit::commands
