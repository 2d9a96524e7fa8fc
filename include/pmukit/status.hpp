#pragma once

#include <cstdint>
#include <string_view>

namespace pmukit {

/// How far a value can be trusted, from strongest to weakest.
enum class Status : std::uint8_t {
  exact,        // Counted for the whole time.
  estimated,    // Counted for part of the time, and scaled.
  not_counted,  // Opened, but never given a counter. There is no value.
  unsupported,  // Could not be opened. There is no value.
};

constexpr Status weakest(Status a, Status b) { return a < b ? b : a; }

constexpr std::string_view to_string(Status status) {
  switch (status) {
    case Status::exact:
      return "exact";
    case Status::estimated:
      return "estimated";
    case Status::not_counted:
      return "not_counted";
    case Status::unsupported:
      break;
  }
  return "unsupported";
}

}  // namespace pmukit
