#include "base/error.hpp"

#include <cerrno>
#include <system_error>

#include "base/format.hpp"

namespace pmukit {

Failure fail(ErrorKind kind, std::string cause, std::string remedy, std::string place) {
  return Failure(Error{kind, std::move(cause), std::move(remedy), std::move(place)});
}

Failure fail(Error error) { return Failure(std::move(error)); }

Failure fail_at(std::string_view place, Error error) {
  if (error.place.empty()) error.place = place;
  return Failure(std::move(error));
}

Failure fail_errno(int code, std::string_view action, std::string_view place) {
  ErrorKind kind = ErrorKind::system;
  std::string remedy;
  if (code == ENOENT && action == "read" && place.empty())
    return fail(ErrorKind::bad_input, "can't read a file whose name is empty", "name one");
  if (code == ENOENT || code == ENOTDIR || code == EISDIR) {
    kind = ErrorKind::bad_input;
    remedy = "check the path";
  } else if (code == EACCES || code == EPERM) {
    kind = ErrorKind::permission;
    remedy = "check its owner and mode";
  } else if (code == ENOSPC || code == EDQUOT) {
    remedy = "free some space, or write elsewhere";
  } else if (code == EMFILE) {
    kind = ErrorKind::limit;
    remedy = "raise the limit with `ulimit -n`";
  }
  return fail(kind, format("can't {}: {}", action, std::generic_category().message(code)), std::move(remedy),
              std::string(place));
}

}  // namespace pmukit
