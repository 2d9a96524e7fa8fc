// From measured slopes to verdicts. Pure.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/verify/rules.hpp"
#include "tools/workload/quantity.hpp"

namespace pmukit::verify {

/// What one event did on one workload.
struct Slope {
  std::string_view workload;
  bool in_user_mode = true;
  workload::Facts facts;  // With what the Witness saw in the same runs.
  double per_step = 0;
  double resolution = 0;  // What a single event, more or less, would do to `per_step`.
};

/// An event's slopes, on the same workloads and in the same order as any other's on that CPU.
using Profile = std::vector<Slope>;

enum class Verdict : std::uint8_t {
  exact,
  within_tolerance,
  off_by_factor,
  wrong,  // It counts, but no one factor relates that to what it should count.
  dead,
  aliased,   // It counts the same as an event that it should differ from.
  distinct,  // It differs from that event, as it should.
  no_test,
  unavailable,  // It couldn't be counted here.
  opens,
  refused,  // It couldn't be opened, though it was asked for.
};

[[nodiscard]] std::string_view to_string(Verdict verdict);
[[nodiscard]] bool is_pass(Verdict verdict);
[[nodiscard]] bool is_failure(Verdict verdict);

/// Events for each step of a workload.
struct Observation {
  std::string_view workload;
  std::optional<workload::Bounds> expected;
  double observed = 0;
};

struct Judgement {
  Verdict verdict = Verdict::no_test;
  std::string reason;
  std::optional<double> factor;        // Observed over expected, for off_by_factor.
  std::optional<Observation> telling;  // The one that shows the verdict best.
  std::vector<Observation> evidence;
};

/// The least-squares slope of `counts` over `sizes`, in which any fixed overhead cancels.
[[nodiscard]] double fit_slope(std::span<const double> sizes, std::span<const double> counts);

[[nodiscard]] Judgement judge_counts(const Profile& profile, const Expectation& expectation);
/// For an event without a rule: no verdict, but what it appears to count.
[[nodiscard]] Judgement describe_counts(const Profile& profile);
/// Of two events that should agree, how `profile` stands to `reference`. Runs that were `apart` agree less.
[[nodiscard]] Judgement judge_agreement(const Profile& profile, const Profile& reference, bool apart);
/// Aliased, distinct, or no test if neither counted.
[[nodiscard]] Judgement judge_difference(const Profile& profile, const Profile& other);

}  // namespace pmukit::verify
