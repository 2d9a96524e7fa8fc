// How pmukit reports failure: a value or an Error, never an exception, a print or an exit.
#pragma once

#include <cstdint>
#include <string>
#include <tl/expected.hpp>

namespace pmukit {

enum class ErrorKind : std::uint8_t {
  usage,          // The request makes no sense: bad flags or syntax.
  bad_input,      // A file can't be read or is malformed.
  unknown_event,  // No CPU in the catalog has that name.
  other_cpu,      // The name is another CPU's.
  ambiguous,      // The text has two different readings.
  no_pmu,         // The PMU is absent here, as in most virtual machines.
  permission,     // The kernel would allow it with more privilege.
  unsupported,    // This kernel or PMU can't do it.
  conflict,       // The events can't be counted together.
  limit,          // A stated limit or a resource limit was passed.
  system,         // Any other failure of a system call.
};

struct Error {
  ErrorKind kind = ErrorKind::system;
  std::string cause;   // What is wrong.
  std::string remedy;  // What to do about it; may be empty.
  std::string place;   // A file and line, or the text at fault; may be empty.

  /// "place: cause; remedy", on one line.
  [[nodiscard]] std::string message() const {
    return (place.empty() ? "" : place + ": ") + cause + (remedy.empty() ? "" : "; " + remedy);
  }
};

}  // namespace pmukit

/// What Result::value throws if there is no value. The general one would only say "Bad expected access".
template <>
class tl::bad_expected_access<pmukit::Error> : public std::exception {
 public:
  explicit bad_expected_access(pmukit::Error error) : error_(std::move(error)), message_(error_.message()) {}
  [[nodiscard]] const char* what() const noexcept override { return message_.c_str(); }
  [[nodiscard]] const pmukit::Error& error() const { return error_; }

 private:
  pmukit::Error error_;
  std::string message_;
};

namespace pmukit {

template <class T>
class [[nodiscard]] Result : public tl::expected<T, Error> {
 public:
  using tl::expected<T, Error>::expected;
};

}  // namespace pmukit
