#include "count/noise.hpp"

#include <array>
#include <utility>

namespace pmukit::count {

void NoiseMeter::observe(std::span<const Reading> change) {
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    State& cell = cells_[i];
    cell.waited += change[i].enabled;
    if (change[i].running == 0 || change[i].lost) continue;
    const auto running = static_cast<double>(change[i].running);
    const double rate = static_cast<double>(change[i].value) / running;
    if (cell.turns++ != 0) {
      // A rate seen for a short time is expected to stray further, so it weighs less.
      const double intensity = (rate - cell.rate) * (rate - cell.rate) / (1 / running + 1 / cell.running);
      cell.noise = cell.noise.value_or(0) + intensity * static_cast<double>(std::exchange(cell.waited, 0));
    }
    cell.rate = rate;
    cell.running = running;
  }
}

void NoiseMeter::restart() {
  for (State& cell : cells_) {
    cell.noise.reset();
    cell.waited = 0;
  }
}

std::optional<double> NoiseMeter::of(std::size_t cell) const {
  // Student's t at 95%, by the number of turns from 3. With more it is near 2, which the error assumes.
  constexpr std::array kWidths = {4.3, 3.2, 2.8, 2.6, 2.4, 2.4, 2.3, 2.3};
  constexpr std::uint64_t kFewestTurns = 3;
  const State& state = cells_[cell];
  if (state.turns < kFewestTurns || !state.noise) return std::nullopt;
  const double width = state.turns - kFewestTurns < kWidths.size() ? kWidths[state.turns - kFewestTurns] : 2;
  return *state.noise * width * width / 4;
}

}  // namespace pmukit::count
