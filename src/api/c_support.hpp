// What the functions of the C API share: its errors and options, and the wall that stops exceptions.
#pragma once

#include <exception>
#include <memory>
#include <new>

#include "base/error.hpp"
#include "pmukit/options.hpp"
#include "pmukit/pmukit.h"

struct pmukit_options {
  pmukit::Options value;
};

namespace pmukit::api {

/// Sets `*out`, unless `out` is null. `error` is null if memory ran out.
void hand_over(const Error* error, pmukit_error** out) noexcept;

/// Runs `work`, which returns a Result<void>, and says whether it succeeded.
template <class Work>
bool guarded(pmukit_error** error, Work work) noexcept {
  if (error != nullptr) *error = nullptr;
  try {
    const Result<void> result = work();
    if (!result) hand_over(&result.error(), error);
    return result.has_value();
  } catch (const std::exception&) {
    hand_over(nullptr, error);  // The standard library's allocations are all that throws here.
    return false;
  }
}

/// A new handle around what `make` returns in a Result, or null.
template <class Handle, class Make>
Handle* new_handle(pmukit_error** error, Make make) noexcept {
  Handle* handle = nullptr;
  guarded(error, [&]() -> Result<void> {
    handle = std::make_unique<Handle>(Handle{PMUKIT_TRY(make())}).release();
    return {};
  });
  return handle;
}

/// An error if any is null.
template <class... Pointers>
Result<void> given(const Pointers*... arguments) {
  if ((... && (arguments != nullptr))) return {};
  return fail(ErrorKind::usage, "a required argument is NULL");
}

inline Options options_or_default(const pmukit_options* options) {
  return options != nullptr ? options->value : Options{};
}

template <class Handle>
std::size_t rows_in(const Handle* handle) {
  return handle != nullptr ? handle->rows.size() : 0;
}

/// Null if there is no such row.
template <class Handle>
const auto* row_of(const Handle* handle, std::size_t row) {
  return row < rows_in(handle) ? &handle->rows[row] : nullptr;
}

template <class Row>
const char* text_of(const Row* row, std::string Row::*field) {
  return row != nullptr ? (row->*field).c_str() : nullptr;
}

template <class Row, class Number>
Number number_of(const Row* row, Number Row::*field) {
  return row != nullptr ? row->*field : 0;
}

}  // namespace pmukit::api
