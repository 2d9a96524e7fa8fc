#include "tools/verify/measure.hpp"

#include <algorithm>
#include <array>

#include "count/run/batches.hpp"

namespace pmukit::verify {
namespace {

constexpr std::array<std::uint64_t, 3> kMultiples = {1, 2, workload::kLargestMultiple};
/// Interrupts and neighbours only ever add events, so of these runs at each size the lowest is kept.
constexpr std::size_t kRepeats = 3;

class SlopeExperiment final : public count::Experiment {
 public:
  SlopeExperiment(std::span<const Events> requests, std::span<const workload::Workload> workloads,
                  const Rig& rig)
      : requests_(requests), workloads_(workloads), rig_(rig), results_(requests.size()) {}

  Result<Events> probe(std::size_t index) override {
    Events events = requests_[index];
    for (std::uint32_t item = 0; item < events.size(); ++item) {
      events[item].item = item;
      events[item].group = events.size() > 1 ? std::optional(0U) : std::nullopt;
    }
    return events;
  }

  Result<count::Work::Prepared> prepare() override { return count::Work::Prepared{Target::calling_thread()}; }

  Result<bool> run(count::Spans& spans) override {
    witnessed_.clear();
    for (const workload::Workload& work : workloads_) {
      for (std::size_t repeat = 0; repeat < kRepeats; ++repeat) {
        for (const std::uint64_t multiple : kMultiples) {
          PMUKIT_TRY(work.prepare());
          spans.begin();
          const workload::Witness before = rig_.witness();
          work.run(work.steps * multiple);
          const workload::Witness after = rig_.witness();
          spans.end();
          witnessed_.push_back(
              {after.nanoseconds - before.nanoseconds, after.context_switches - before.context_switches});
        }
      }
    }
    return true;
  }

  void finish(std::size_t index, std::vector<count::ExactCounts> items) override {
    items.resize(requests_[index].size(), count::ExactCounts(items.front()));
    for (count::ExactCounts& item : items) {
      Measured measured{.failure = std::move(item.failure), .counter = std::move(item.counter)};
      for (std::size_t work = 0; work < workloads_.size() && !measured.failure; ++work) {
        measured.profile.push_back(slope_on(work, item.counts));
      }
      results_[index].push_back(std::move(measured));
    }
  }

  std::vector<Measured> results() && {
    std::vector<Measured> all;
    for (std::vector<Measured>& request : results_) std::ranges::move(request, std::back_inserter(all));
    return all;
  }

 private:
  [[nodiscard]] Slope slope_on(std::size_t index, std::span<const std::uint64_t> spans) const {
    const workload::Workload& work = workloads_[index];
    std::array<double, kMultiples.size()> sizes{}, counts{}, nanoseconds{}, switches{};
    for (std::size_t size = 0; size < kMultiples.size(); ++size) {
      const std::size_t first = index * kRepeats * kMultiples.size() + size;
      std::size_t best = first;
      for (std::size_t repeat = 1; repeat < kRepeats; ++repeat) {
        const std::size_t span = first + repeat * kMultiples.size();
        if (spans[span] <= spans[best]) best = span;
      }
      sizes[size] = static_cast<double>(work.steps * kMultiples[size]);
      counts[size] = static_cast<double>(spans[best]);
      nanoseconds[size] = static_cast<double>(witnessed_[best].nanoseconds);
      switches[size] = static_cast<double>(witnessed_[best].context_switches);
    }
    workload::Facts facts =
        work.facts.with({{workload::Quantity::context_switches, {fit_slope(sizes, switches)}}});
    if (work.in_user_mode)
      facts = facts.with({{workload::Quantity::nanoseconds, {fit_slope(sizes, nanoseconds)}}});
    // Of the three sizes, the middle one weighs least in the fit.
    return {work.name, work.in_user_mode, facts, fit_slope(sizes, counts),
            -fit_slope(sizes, std::array{0.0, 1.0, 0.0})};
  }

  std::span<const Events> requests_;
  std::span<const workload::Workload> workloads_;
  const Rig& rig_;
  std::vector<workload::Witness> witnessed_;  // For each span of the latest round.
  std::vector<std::vector<Measured>> results_;
};

}  // namespace

Result<std::vector<Measured>> measure(kernel::Kernel& kernel, const Platform& platform,
                                      std::span<const Events> requests,
                                      std::span<const workload::Workload> workloads, const Rig& rig) {
  SlopeExperiment experiment(requests, workloads, rig);
  PMUKIT_TRY(count::count_in_batches(kernel, platform, requests.size(), experiment));
  return std::move(experiment).results();
}

}  // namespace pmukit::verify
