#include "tools/compare/compare.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "base/format.hpp"
#include "base/text.hpp"
#include "tools/compare/meter.hpp"

namespace pmukit::compare {
namespace {

class Comparer {
 public:
  Comparer(const launch::Launcher& launcher, const Trial& trial, Meter& meter)
      : launcher_(launcher), trial_(trial), meter_(meter), series_(trial.commands.size()) {}

  Result<Comparison> compare() {
    for (std::size_t round = 0; round < trial_.warmup && !interrupted(); ++round) PMUKIT_TRY(run_round());
    const launch::Clock::time_point start = launch::Clock::now();
    while (!interrupted()) {
      const std::vector<std::vector<Value>> round = PMUKIT_TRY(run_round());
      if (interrupted()) break;
      keep(round);
      const double spent = trial_.rounds ? static_cast<double>(rounds_) / static_cast<double>(*trial_.rounds)
                                         : (launch::Clock::now() - start) / trial_.budget;
      if (trial_.progress) trial_.progress(rounds_, spent);
      if (trial_.rounds ? rounds_ == *trial_.rounds : is_enough(spent >= 1)) break;
    }
    if (rounds_ == 0) return fail(ErrorKind::system, "interrupted before a whole round had run");
    Comparison comparison{.runs = std::vector(series_.size(), rounds_), .notes = meter_.notes()};
    for (std::size_t command = 1; command < series_.size(); ++command) {
      for (std::size_t subject = 0; subject < meter_.subjects().size(); ++subject)
        comparison.rows.push_back(row_of(command, subject));
    }
    note_few_simulated_runs(comparison);
    return comparison;
  }

 private:
  [[nodiscard]] bool interrupted() const { return launcher_.interruption() != 0; }

  /// The values of each command.
  Result<std::vector<std::vector<Value>>> run_round() {
    std::vector<std::size_t> order(trial_.commands.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    std::vector<std::vector<Value>> values(order.size());
    for (const std::size_t command : order) {
      if (!interrupted()) values[command] = PMUKIT_TRY(meter_.run(trial_.commands[command]));
    }
    return values;
  }

  void keep(const std::vector<std::vector<Value>>& round) {
    ++rounds_;
    for (std::size_t command = 0; command < round.size(); ++command) {
      series_[command].resize(round[command].size());
      for (std::size_t subject = 0; subject < round[command].size(); ++subject)
        series_[command][subject].add(round[command][subject]);
    }
  }

  [[nodiscard]] Row row_of(std::size_t command, std::size_t subject) const {
    const std::vector<Subject>& subjects = meter_.subjects();
    const double risk = kFalseAlarms / static_cast<double>((series_.size() - 1) * subjects.size());
    Row row{
        .command = command,
        .subject = subjects[subject],
        .chosen = subject == 0 || (!trial_.has_default_events() && subjects[subject].name != kPeakMemory)};
    judge(row, series_[0][subject], series_[command][subject], [&](auto baseline, auto values) {
      return change_between(baseline, values, risk, trial_.rounds ? Stopping::fixed : Stopping::adaptive);
    });
    return row;
  }

  /// Even past the budget, there must be rounds enough for an interval.
  bool is_enough(bool over_budget) {
    if (rounds_ == kMostRounds) return true;
    // Each look sorts every round, so they come further and further apart.
    if (rounds_ < kRunsToShowRepeatable || (!over_budget && rounds_ < next_look_)) return false;
    next_look_ = rounds_ + rounds_ / 16;
    for (std::size_t command = 1; command < series_.size(); ++command) {
      for (std::size_t subject = 0; subject < meter_.subjects().size(); ++subject) {
        const std::optional<Change> change = row_of(command, subject).change;
        if (!change) continue;
        if (!change->interval) return false;
        const double width = change->interval->high - change->interval->low;
        if (subject == 0 && !over_budget && change->percent(width) > trial_.precision) return false;
      }
    }
    return true;
  }

  const launch::Launcher& launcher_;
  const Trial& trial_;
  Meter& meter_;
  std::vector<std::vector<Series>> series_;  // For each command and subject.
  std::mt19937_64 random_{std::random_device()()};
  std::size_t rounds_ = 0;
  std::size_t next_look_ = 0;
};

}  // namespace

Result<void> Meter::check_status(const Trial& trial, int status, std::span<const std::string> words) {
  if (status == 0 || trial.ignore_failure) return {};
  return fail(ErrorKind::bad_input, format("it ended with status {}", status),
              "see why with --show-output; if that status is no failure, add --ignore-failure",
              join(words, " "));
}

Result<Comparison> run(kernel::Kernel& kernel, launch::Launcher& launcher, const Platform& platform,
                       const Trial& trial) {
  const std::unique_ptr<Meter> meter =
      trial.query.simulate ? make_simulating_meter(kernel, launcher, platform, trial)
                           : PMUKIT_TRY(open_counting_meter(kernel, launcher, platform, trial));
  return Comparer(launcher, trial, *meter).compare();
}

}  // namespace pmukit::compare
