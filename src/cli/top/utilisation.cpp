#include "utilisation.hpp"

namespace pmukit::commands {

std::optional<Utilisation::Shares> Utilisation::of(const std::function<bool(int cpu)>& passes) const {
  Shares ticks;
  double idle = 0;
  for (const auto& [cpu, now] : latest_) {
    const auto before = earlier_.find(cpu);
    if (before == earlier_.end() || !passes(cpu)) continue;
    ticks.user += growth(before->second.user, now.user);
    ticks.system += growth(before->second.system, now.system);
    ticks.steal += growth(before->second.steal, now.steal);
    idle += growth(before->second.idle, now.idle);
  }
  const double total = ticks.busy() + ticks.steal + idle;
  if (total == 0) return std::nullopt;
  return Shares{100 * ticks.user / total, 100 * ticks.system / total, 100 * ticks.steal / total};
}

}  // namespace pmukit::commands
