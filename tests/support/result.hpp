#pragma once

#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "pmukit/result.hpp"

namespace pmukit::test {

/// The value of a result that should be good. An error fails the test with its message.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message());
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

/// The error of a result that should be bad.
template <class T>
Error refusal(const Result<T>& result) {
  if (result) throw std::runtime_error("expected an error, and got a value");
  return result.error();
}

}  // namespace pmukit::test
