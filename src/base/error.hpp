// Making and passing on errors.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "pmukit/result.hpp"

namespace pmukit {

using Failure = tl::unexpected<Error>;

[[nodiscard, gnu::cold]] Failure fail(ErrorKind kind, std::string cause, std::string remedy = {},
                                      std::string place = {});
[[nodiscard, gnu::cold]] Failure fail(Error error);

/// `error`, placed at `place` unless it has a place already.
[[nodiscard, gnu::cold]] Failure fail_at(std::string_view place, Error error);

/// "can't ACTION: strerror(code)", for a failed system call on `place`.
[[nodiscard, gnu::cold]] Failure fail_errno(int code, std::string_view action, std::string_view place);

namespace detail {
template <class T>
T unwrap(Result<T>&& result) {
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}
}  // namespace detail

}  // namespace pmukit

/// The value of a Result, or a return of its error from the enclosing function. Under clang 14, that
/// return leaks the earlier members of a braced list that it stands in.
#define PMUKIT_TRY(...) PMUKIT_TRY_NUMBERED(__COUNTER__, __VA_ARGS__)
#define PMUKIT_TRY_NUMBERED(n, ...) PMUKIT_TRY_NAMED(n, __VA_ARGS__)
#define PMUKIT_TRY_NAMED(n, ...)                                         \
  __extension__({                                                        \
    auto tried_##n = (__VA_ARGS__);                                      \
    if (!tried_##n) return ::pmukit::fail(std::move(tried_##n.error())); \
    ::pmukit::detail::unwrap(std::move(tried_##n));                      \
  })
