// What a spec's terms and modifiers mean for a count, beyond the bits that they set.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/error.hpp"
#include "events/encode/event.hpp"

namespace pmukit::count {

/// The value of one of Event::options.
[[nodiscard]] std::optional<std::string_view> term_of(const Event& event, std::string_view key);

/// What the term `inherit` or `no-inherit` asks for, if the event has one.
[[nodiscard]] std::optional<bool> own_inheritance(const Event& event);

enum class Purpose : std::uint8_t { counting, sampling };

/// Why the event must not be counted, where the kernel would accept it and give a number that isn't what its
/// modifiers ask for.
[[nodiscard]] std::optional<Error> check_modifiers(const Event& event, bool on_cpus, Purpose purpose);

}  // namespace pmukit::count
