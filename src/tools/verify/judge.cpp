#include "tools/verify/judge.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/format.hpp"

namespace pmukit::verify {
namespace {

using workload::Bounds;
using workload::Quantity;

/// Events a step under which a count may be mere noise, from interrupts or the measuring itself.
constexpr double kNoise = 0.02;
/// Two counters that watch the same event at the same time agree this closely.
constexpr double kAgreement = 0.02;
/// In separate runs they agree to this share of their largest slope.
constexpr double kAgreementApart = 0.25;
/// Two events that are this close on every workload are one.
constexpr double kAlike = 0.002;

/// An observation that has an expectation, and how far it may stray.
struct Trial {
  const Slope* slope;
  Bounds expected;
  double tolerance;

  /// By how much the observation lies outside `factor` times the expectation, as a share of that.
  [[nodiscard]] double error(double factor = 1) const {
    const double observed = slope->per_step / factor;
    if (observed < expected.low) return (expected.low - observed) / (expected.low > 0 ? expected.low : 1);
    return std::max(observed - expected.high, 0.0) / std::max(expected.high, 1.0);
  }
  [[nodiscard]] bool is_exact() const {
    return expected.is_point() && std::abs(slope->per_step - expected.low) < slope->resolution / 2;
  }
  [[nodiscard]] bool fits(double factor = 1) const { return is_exact() || error(factor) <= tolerance; }
  [[nodiscard]] bool should_count() const { return expected.low > 0; }
  [[nodiscard]] Observation observation() const { return {slope->workload, expected, slope->per_step}; }
};

using Trials = std::vector<Trial>;

Trials trials_of(const Profile& profile, const Expectation& expectation) {
  Trials trials;
  for (const Slope& slope : profile) {
    if (const auto expected = expectation.on(slope.workload, slope.facts)) {
      trials.push_back({&slope, *expected, expectation.tolerance});
    }
  }
  return trials;
}

bool all_fit(const Trials& trials, double factor = 1) {
  return std::ranges::all_of(trials, [&](const Trial& trial) { return trial.fits(factor); });
}

bool is_silent(const Profile& profile) {
  return std::ranges::all_of(profile, [](const Slope& slope) { return std::abs(slope.per_step) < kNoise; });
}

/// The quantity that the event counts, going by every workload; empty if there is none.
std::string_view resemblance(const Profile& profile) {
  for (std::size_t index = 0; index < workload::kQuantityNames.size(); ++index) {
    const Trials trials = trials_of(profile, Expectation::of(static_cast<Quantity>(index)));
    if (std::ranges::any_of(trials, &Trial::should_count) && all_fit(trials))
      return workload::kQuantityNames[index];
  }
  return {};
}

/// Judges trials, of which at least one should count.
Judgement judge_trials(const Trials& trials) {
  Judgement result;
  for (const Trial& trial : trials) result.evidence.push_back(trial.observation());
  const Trial& largest =
      *std::ranges::max_element(trials, {}, [](const Trial& trial) { return trial.expected.low; });
  result.telling = largest.observation();
  const double factor = 2 * largest.slope->per_step / (largest.expected.low + largest.expected.high);
  const auto is_still = [](const Trial& trial) {
    return std::abs(trial.slope->per_step) < (trial.should_count() ? trial.expected.low / 1000 : kNoise);
  };
  if (all_fit(trials)) {
    result.verdict =
        std::ranges::all_of(trials, &Trial::is_exact) ? Verdict::exact : Verdict::within_tolerance;
  } else if (std::ranges::all_of(trials, is_still)) {
    result.verdict = Verdict::dead;
  } else if (factor > 0 && all_fit(trials, factor)) {
    result.verdict = Verdict::off_by_factor;
    result.factor = factor;
    result.reason = format("it counts {:.3g} times what it should", factor);
  } else {
    result.verdict = Verdict::wrong;
    result.telling =
        std::ranges::max_element(trials, {}, [](const Trial& trial) { return trial.error(); })->observation();
  }
  return result;
}

Judgement untested(const Profile& profile, std::string reason) {
  Judgement result{.reason = std::move(reason)};
  for (const Slope& slope : profile)
    result.evidence.push_back({slope.workload, std::nullopt, slope.per_step});
  if (!is_silent(profile)) result.telling = std::ranges::max(result.evidence, {}, &Observation::observed);
  return result;
}

/// Counters switch modes at slightly different instants, so pairs are compared in user mode alone.
Trials paired_trials(const Profile& profile, const Profile& reference, double tolerance) {
  Trials trials;
  for (std::size_t i = 0; i < profile.size(); ++i) {
    if (!profile[i].in_user_mode) continue;
    const double expected = reference[i].per_step;
    const bool noisy = std::abs(expected) < kNoise && expected != 0;
    trials.push_back({&profile[i], noisy ? Bounds{0, kNoise} : Bounds{std::max(expected, 0.0)}, tolerance});
  }
  return trials;
}

bool any_counted(const Trials& trials) {
  return std::ranges::any_of(
      trials, [](const Trial& trial) { return trial.should_count() || trial.slope->per_step >= 2 * kNoise; });
}

constexpr std::string_view kNeitherCounted = "neither counted on any workload";

}  // namespace

std::string_view to_string(Verdict verdict) {
  constexpr std::array<std::string_view, 11> kNames = {
      "exact",    "within_tolerance", "off_by_factor", "wrong", "dead",   "aliased",
      "distinct", "no_test",          "unavailable",   "opens", "refused"};
  return kNames[static_cast<std::size_t>(verdict)];
}

bool is_pass(Verdict verdict) {
  return verdict == Verdict::exact || verdict == Verdict::within_tolerance || verdict == Verdict::distinct;
}

bool is_failure(Verdict verdict) {
  return !is_pass(verdict) && verdict != Verdict::no_test && verdict != Verdict::unavailable &&
         verdict != Verdict::opens;
}

double fit_slope(std::span<const double> sizes, std::span<const double> counts) {
  // Sums of whole numbers, divided once, so that a whole slope comes out whole.
  const auto points = static_cast<double>(sizes.size());
  const double total = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  double rise = 0;
  double run = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const double weight = points * sizes[i] - total;
    rise += weight * counts[i];
    run += weight * sizes[i];
  }
  return rise / run;
}

Judgement judge_counts(const Profile& profile, const Expectation& expectation) {
  const Trials trials = trials_of(profile, expectation);
  if (std::ranges::none_of(trials, &Trial::should_count))
    return untested(profile, "no workload here makes it count");
  Judgement result = judge_trials(trials);
  if (is_pass(result.verdict)) return result;
  const std::string_view instead = resemblance(profile);
  if (!instead.empty() &&
      (expectation.terms.size() > 1 || instead != to_string(expectation.terms[0].first))) {
    result.verdict = Verdict::wrong;
    result.factor.reset();
    result.reason = format("it counts {} instead", instead);
  }
  return result;
}

Judgement describe_counts(const Profile& profile) {
  const std::string_view quantity = resemblance(profile);
  return untested(profile, quantity.empty()
                               ? "no rule says what it counts"
                               : format("no rule says what it counts; it looks like {}", quantity));
}

Judgement judge_agreement(const Profile& profile, const Profile& reference, bool apart) {
  Trials trials = paired_trials(profile, reference, kAgreement);
  double margin = 0;
  for (const Trial& trial : trials)
    margin = std::max(margin, apart ? kAgreementApart * trial.expected.low : 0);
  for (Trial& trial : trials)
    trial.expected = {std::max(trial.expected.low - margin, 0.0), trial.expected.high + margin};
  if (!any_counted(trials)) return {.reason = std::string(kNeitherCounted)};
  if (std::ranges::any_of(trials, &Trial::should_count)) return judge_trials(trials);
  Judgement result = judge_trials(paired_trials(reference, profile, kAgreement));
  result.verdict = Verdict::dead;
  result.reason = "it is the second that is dead; expected is what the first counted";
  return result;
}

Judgement judge_difference(const Profile& profile, const Profile& other) {
  const Trials trials = paired_trials(profile, other, kAlike);
  if (!any_counted(trials)) return {.reason = std::string(kNeitherCounted)};
  const bool alike = all_fit(trials);
  Judgement result = untested(profile, alike ? "they count alike on every workload, and should differ" : "");
  result.verdict = alike ? Verdict::aliased : Verdict::distinct;
  const auto tells = [&](const Trial& trial) { return alike ? trial.slope->per_step : trial.error(); };
  result.telling = std::ranges::max_element(trials, {}, tells)->observation();
  result.telling->expected.reset();
  return result;
}

}  // namespace pmukit::verify
