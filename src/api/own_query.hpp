// What a program asks to count of itself, and the way from the engine's results to its report.
#pragma once

#include <memory>
#include <string_view>

#include "count/session.hpp"
#include "pmukit/counters.hpp"
#include "pmukit/regions.hpp"

namespace pmukit::api {

inline constexpr const char* kOpenedBeforeFork = "it was opened before a fork; open it again in this process";

/// Options, checked and opened.
struct Setting {
  Platform platform;
  Dialect dialect = Dialect::automatic;

  static Result<Setting> open(const Options& options, bool counting);
};

/// Immutable once made.
struct OwnQuery {
  std::shared_ptr<const count::Resolved> resolved;
  std::vector<count::OutputIndex> reported;  // The events that the caller named, and then the metrics.
  Target target;
  bool user_reads = false;

  /// `names` has events and metrics.
  static Result<OwnQuery> make(const Setting& setting, std::string_view names, const Options& options);

  /// Its counters, running, with one view of `reported`.
  [[nodiscard]] Result<count::Session> open(kernel::Kernel& kernel, bool timed) const;

  /// `values` has one for each of `reported`.
  [[nodiscard]] Report report(std::span<const Value> values) const;
  /// A report in which nothing has a value.
  [[nodiscard]] Report blank_report(std::string_view reason) const;
  /// What a reader of any count must know.
  [[nodiscard]] std::vector<std::string> notes(const count::Session& session) const;
};

/// Opens the public classes on any kernel.
struct Access {
  static Result<Counters> counters(kernel::Kernel& kernel, OwnQuery query);
  static Result<Regions> regions(kernel::Kernel& kernel, OwnQuery query);
};

}  // namespace pmukit::api
