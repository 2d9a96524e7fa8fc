#include "api/c_support.hpp"

#include <memory>

#include "api/error_kind.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

struct pmukit_error {
  const char* kind;
  const char* message;
  std::string* storage;
};

namespace pmukit::api {
namespace {

constexpr pmukit_error kOutOfMemory{"limit", "out of memory", nullptr};

/// The index of `value` among `choices`.
Result<std::size_t> choose(std::string_view key, std::string_view value,
                           std::initializer_list<std::string_view> choices) {
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (same_name(value, choices.begin()[i])) return i;
  }
  return fail(ErrorKind::usage, format("'{}' is not a known {}", value, key),
              "use one of: " + join(choices, ", "));
}

Result<void> set_option(Options& options, std::string_view key, std::string_view value) {
  enum Key { cpu, sysroot, catalog, dialect, metric, scope, user_reads };
  switch (PMUKIT_TRY(
      choose("option", key, {"cpu", "sysroot", "catalog", "dialect", "metric", "scope", "user_reads"}))) {
    case cpu:
      options.cpu = value;
      break;
    case sysroot:
      options.sysroot = value;
      break;
    case catalog:
      options.catalogs.emplace_back(value);
      break;
    case dialect:
      options.dialect = value;
      break;
    case metric:
      options.metrics.emplace_back(value);
      break;
    case scope:
      options.scope = static_cast<Scope>(PMUKIT_TRY(choose("scope", value, {"thread", "process", "system"})));
      break;
    case user_reads:
      options.user_reads = PMUKIT_TRY(choose("answer", value, {"no", "yes"})) != 0;
  }
  return {};
}

}  // namespace

void hand_over(const Error* error, pmukit_error** out) noexcept {
  if (out == nullptr) return;
  *out = const_cast<pmukit_error*>(&kOutOfMemory);
  if (error == nullptr) return;
  try {
    auto text = std::make_unique<std::string>(error->message());
    *out = new pmukit_error{kind_name(error->kind), text->c_str(), text.release()};
  } catch (const std::bad_alloc&) {
    return;
  }
}

}  // namespace pmukit::api

const char* pmukit_error_message(const pmukit_error* error) {
  return error != nullptr ? error->message : nullptr;
}

const char* pmukit_error_kind(const pmukit_error* error) { return error != nullptr ? error->kind : nullptr; }

void pmukit_error_free(pmukit_error* error) {
  if (error == nullptr || error == &pmukit::api::kOutOfMemory) return;
  delete error->storage;
  delete error;
}

pmukit_options* pmukit_options_new() { return new (std::nothrow) pmukit_options; }

int pmukit_options_set(pmukit_options* options, const char* key, const char* value, pmukit_error** error) {
  const auto set = [&]() -> pmukit::Result<void> {
    PMUKIT_TRY(pmukit::api::given(options, key, value));
    return pmukit::api::set_option(options->value, key, value);
  };
  return pmukit::api::guarded(error, set) ? 0 : -1;
}

void pmukit_options_free(pmukit_options* options) { delete options; }
