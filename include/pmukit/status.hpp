#pragma once

#include <cstdint>
#include <string_view>

namespace pmukit {

/// How far a value can be trusted. From strongest to weakest: exact, estimated, simulated, and then the two
/// without a value. The numbers are part of the ABI, so compare through the functions below.
enum class Status : std::uint8_t {
  exact,        // Counted for the whole time.
  estimated,    // Counted for part of the time, and scaled.
  not_counted,  // Opened, but never given a counter. There is no value.
  unsupported,  // Could not be opened. There is no value.
  simulated,    // From a model of a CPU, and not from a counter. Only Query::simulate gives it.
};

/// Whether there was a count. A metric of counted events can still lack a value, as in a division by zero.
constexpr bool is_counted(Status status) {
  return status != Status::not_counted && status != Status::unsupported;
}

constexpr Status weakest(Status a, Status b) {
  if (is_counted(a) != is_counted(b)) return is_counted(a) ? b : a;
  return a < b ? b : a;
}

constexpr std::string_view to_string(Status status) {
  switch (status) {
    case Status::exact:
      return "exact";
    case Status::estimated:
      return "estimated";
    case Status::simulated:
      return "simulated";
    case Status::not_counted:
      return "not_counted";
    case Status::unsupported:
      break;
  }
  return "unsupported";
}

}  // namespace pmukit
