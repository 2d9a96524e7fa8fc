// Adds a back end's counters up for each CPU, core, thread or other aggregate.
#pragma once

#include <map>
#include <span>

#include "count/backend.hpp"
#include "count/noise.hpp"

namespace pmukit::count {

/// What one aggregate counted.
struct Totals {
  IndexedVector<MemberIndex, Sum> sums;
  /// On a hybrid CPU: how long the tasks of each member's counters ran, on any core type.
  IndexedVector<MemberIndex, std::uint64_t> task_time;
  std::uint32_t cpus = 0;
  int cgroup = -1;  // An index into Target::cgroups.
  bool one_cpu = false;

  explicit Totals(const Resolved& resolved)
      : sums(resolved.members.size()), task_time(resolved.core_types.empty() ? 0 : sums.size()) {}

  /// Adds another thread's.
  Totals& operator+=(const Totals& other);
};

class Aggregator {
 public:
  struct Row {
    Aggregate aggregate;
    Totals totals;
  };

  /// Fails only if the aggregation needs a topology that can't be read.
  static Result<Aggregator> make(const Resolved& resolved, Aggregation aggregation);

  Aggregator(Aggregator&&) = default;
  Aggregator& operator=(Aggregator&&) = default;
  ~Aggregator() = default;

  /// Goes on with another back end of the same plan. Members that it hasn't tried keep their sums.
  void follow(const Layout& layout, const Target& target);
  /// Forgets every aggregate, for a run whose threads may be others.
  void clear();
  void rename_thread(int thread, const std::string& name);

  /// Replaces the sums of the back end's members. `raw` is `change` before time was divided among core types.
  /// Doesn't allocate.
  void update(const Layout& layout, std::span<const Reading> change, std::span<const Reading> raw,
              const NoiseMeter* noise);

  [[nodiscard]] Aggregation aggregation() const { return aggregation_; }
  /// In ascending order. There is always one, once a back end is followed.
  [[nodiscard]] std::span<const Row* const> rows() const { return ordered_; }
  [[nodiscard]] const Totals& totals_of(TargetIndex target) const { return *of_target_[target]; }

 private:
  using Key = std::array<int, 9>;

  Aggregator(const Resolved& resolved, Aggregation aggregation)
      : resolved_(&resolved), aggregation_(aggregation) {}
  [[nodiscard]] Aggregate aggregate_of(const CounterTarget& target) const;
  Row& row_of(const CounterTarget& at, const Target& target);

  const Resolved* resolved_;
  Aggregation aggregation_;
  const Topology* topology_ = nullptr;
  std::map<Key, Row> rows_;
  std::vector<const Row*> ordered_;
  IndexedVector<TargetIndex, Totals*> of_target_;
  std::vector<MemberIndex> tried_;
};

}  // namespace pmukit::count
