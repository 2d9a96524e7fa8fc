// How busy CPUs were in an interval, by the kernel's own accounts.
#pragma once

#include <functional>
#include <optional>

#include "events/machine/usage.hpp"

namespace pmukit::commands {

class Utilisation {
 public:
  /// In percent of the CPUs' time.
  struct Shares {
    double user = 0;
    double system = 0;
    double steal = 0;

    [[nodiscard]] double busy() const { return user + system; }
  };

  explicit Utilisation(Machine machine) : machine_(std::move(machine)), latest_(usage::of_cpus(machine_)) {}

  [[nodiscard]] bool is_known() const { return !latest_.empty(); }
  void end_interval() { earlier_ = std::exchange(latest_, usage::of_cpus(machine_)); }
  /// Of the CPUs that pass. None if the interval had no tick of theirs.
  [[nodiscard]] std::optional<Shares> of(const std::function<bool(int cpu)>& passes) const;

 private:
  Machine machine_;
  std::map<int, usage::CpuTimes> earlier_;
  std::map<int, usage::CpuTimes> latest_;
};

/// How far an account has grown. Some step back a little, as the kernel divides time anew.
constexpr double growth(std::uint64_t earlier, std::uint64_t later) {
  return later > earlier ? static_cast<double>(later - earlier) : 0;
}

}  // namespace pmukit::commands
