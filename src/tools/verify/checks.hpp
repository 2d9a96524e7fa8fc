// Which checks a machine gets. Pure.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "events/encode/event.hpp"
#include "events/platform/platform.hpp"
#include "events/spec/dialect.hpp"
#include "tools/verify/rules.hpp"

namespace pmukit::verify {

enum class CheckKind : std::uint8_t {
  counts,    // One event against its rule.
  fixed,     // An event on its fixed counter against its programmable twin.
  generic,   // A generic event against the native one that the driver should choose.
  distinct,  // Two events that should differ.
  opens,     // One event, which is only opened.
};

[[nodiscard]] std::string_view to_string(CheckKind kind);

struct Check {
  CheckKind kind = CheckKind::counts;
  Events events;  // One, a pair on one PMU, or to be opened one for each box. None if the spec couldn't be
                  // encoded.
  std::optional<Expectation> expectation;
  std::string caveat;             // Why the expectation that its name suggests doesn't hold.
  bool apart = false;             // The pair needs one and the same counter, so each has a run of its own.
  bool required = false;          // The user named it, so it is a failure if it can't be counted.
  std::optional<Error> obstacle;  // Why there are no events. Its place is the spec.
};

/// The checks of the events that `specs` name, or with no specs of every event that has a rule.
/// On a hybrid CPU each core type has its own.
Result<std::vector<Check>> choose_checks(const Platform& platform, std::span<const std::string> specs,
                                         Dialect dialect);

/// An `opens` check for each event that the catalog has for this machine.
Result<std::vector<Check>> catalog_checks(const Platform& platform);

}  // namespace pmukit::verify
