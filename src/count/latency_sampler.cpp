#include "count/latency_sampler.hpp"

#include <sys/timerfd.h>

#include <cmath>
#include <map>

#include "base/format.hpp"
#include "events/plan/latency.hpp"
#include "os/diagnose/diagnose.hpp"
#include "os/kernel/attr.hpp"
#include "os/kernel/ring.hpp"

namespace pmukit::count {
namespace {

/// Ten counters at this rate take about 1% of a core's time, and fill a third of a ring between two drains.
constexpr std::uint64_t kSamplesASecond = 250;
constexpr std::size_t kLatencyRingPages = 8;
constexpr long kNanosecondsBetweenDrains = 100'000'000;
/// Each is copied for every thread that the command starts.
constexpr std::size_t kMostSamplers = 16384;

struct LatencySample {
  perf_event_header header;
  std::uint64_t id;
  std::uint64_t period;
  std::uint32_t load_latency;
  std::uint16_t instruction_latency;
  std::uint16_t retire_latency;
};

/// One counter of a latency sum. The ring of an inherited event can only be one CPU's, so a thread has a
/// sampler on each.
struct LatencySum {
  std::size_t reading = 0;
  std::vector<kernel::Handle> samplers;
  bool waits_for_exec = false;

  double sampled_cycles = 0;  // Each sample's latency times its period, since the last read.
  double sampled_events = 0;
  std::optional<double> mean;
  std::uint64_t events = 0;  // Those whose latencies are in `cycles`.
  double cycles = 0;
};

class LatencySampler final : public Backend {
 public:
  LatencySampler(std::unique_ptr<Backend> backend, kernel::Kernel& kernel, const Resolved& resolved)
      : backend_(std::move(backend)), kernel_(kernel), resolved_(resolved) {
    layout_ = backend_->layout();
  }

  void open(const std::vector<std::size_t>& readings, bool start_on_exec) {
    std::size_t wanted = 0;
    for (const std::size_t reading : readings) wanted += cpus_of(layout_.counters[reading]).size();
    if (wanted > kMostSamplers) {
      return give_up({ErrorKind::limit, format("that would take {} counters", wanted),
                      "count fewer threads or metrics"});
    }
    if (const Result<void> room = check_descriptors(wanted); !room) return give_up(room.error());
    for (const std::size_t reading : readings) {
      if (const Result<void> added = add(reading, start_on_exec); !added) give_up(added.error());
    }
    if (sums_.empty()) return;
    timer_ = Fd(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
    const itimerspec every{{0, kNanosecondsBetweenDrains}, {0, kNanosecondsBetweenDrains}};
    timerfd_settime(timer_.get(), 0, &every, nullptr);
  }

  void enable() override {
    backend_->enable();
    for (LatencySum& sum : sums_) {
      if (std::exchange(sum.waits_for_exec, false)) continue;
      for (const kernel::Handle& sampler : sum.samplers) sampler.enable();
    }
  }

  void disable() override {
    backend_->disable();
    for (const LatencySum& sum : sums_) {
      for (const kernel::Handle& sampler : sum.samplers) sampler.disable();
    }
  }

  void read(std::span<Reading> totals) override {
    backend_->read(totals);
    fill(totals);
  }

  void poll(std::span<Reading> totals) override {
    backend_->poll(totals);
    fill(totals);
  }

  Result<void> follow_cgroup(int cgroup) override { return backend_->follow_cgroup(cgroup); }

  [[nodiscard]] std::optional<int> samples_due() const override {
    return sums_.empty() ? std::nullopt : std::optional(timer_.get());
  }

  void take_samples() override {
    std::uint64_t expirations = 0;
    if (::read(timer_.get(), &expirations, sizeof expirations) > 0) drain();
  }

 private:
  [[nodiscard]] CpuList cpus_of(const Counter& counter) const {
    if (const int cpu = layout_.targets[counter.target].cpu; cpu >= 0) return {cpu};
    const CpuList& own = resolved_.event_of(counter.member).pmu->cpus;
    return own.empty() ? resolved_.platform.machine().online().value_or(CpuList()) : own;
  }

  void give_up(const Error& why) {
    if (std::exchange(gave_up_, true)) return;
    layout_.notes.push_back(
        {why.kind, format("retirement latencies are the vendor's defaults, not sampled: {}", why.cause),
         why.remedy});
  }

  Result<void> add(std::size_t reading, bool start_on_exec) {
    const Counter& counter = layout_.counters[reading];
    const Event& event = resolved_.event_of(counter.member);
    const int thread = layout_.targets[counter.target].thread;
    LatencySum sum{.reading = reading, .waits_for_exec = start_on_exec && thread >= 0};

    // The stand-in's attr has the privilege levels and the inheritance.
    kernel::Attr attr = layout_.outcomes[counter.member].attr;
    attr.type = event.type.value_or(PERF_TYPE_MAX);
    attr.config = event.config[0];
    attr.config1 = event.config[1];
    attr.precise_ip = attr.freq = attr.disabled = 1;
    attr.enable_on_exec = sum.waits_for_exec;
    attr.sample_freq = kSamplesASecond;
    attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT_STRUCT;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;

    std::vector<std::uint64_t> ids;
    for (const int cpu : cpus_of(counter)) {
      const kernel::Target target{thread, cpu};
      auto sampler = kernel::Handle::open(kernel_, attr, target);
      if (!sampler && sampler.error() == ESRCH) return {};
      if (!sampler)
        return fail(diagnose::explain(resolved_.platform, event, {sampler.error(), attr, target}));
      PMUKIT_TRY(join_ring(*sampler, cpu));
      sampler->ioctl(PERF_EVENT_IOC_ID, reinterpret_cast<unsigned long>(&ids.emplace_back()));
      sum.samplers.push_back(std::move(*sampler));
    }
    for (const std::uint64_t id : ids) sum_of_id_[id] = sums_.size();
    sums_.push_back(std::move(sum));
    return {};
  }

  /// Each CPU's ring belongs to an event of its own, which outlives any sampler.
  Result<void> join_ring(const kernel::Handle& sampler, int cpu) {
    auto ring = rings_.find(cpu);
    if (ring == rings_.end()) {
      kernel::Attr attr = kernel::dummy_attr();
      attr.disabled = 1;
      auto owner = kernel::Handle::open(kernel_, attr, {.cpu = cpu});
      auto pages = owner ? kernel::Ring::map(*owner, kLatencyRingPages) : tl::unexpected(owner.error());
      if (!pages) {
        return fail(ErrorKind::limit, "there is no locked memory left for their samples",
                    "raise kernel.perf_event_mlock_kb");
      }
      ring = rings_.try_emplace(cpu, std::move(*owner), std::move(*pages)).first;
    }
    if (sampler.ioctl(PERF_EVENT_IOC_SET_OUTPUT, static_cast<unsigned long>(ring->second.first.fd())) < 0)
      return fail(ErrorKind::system, "the kernel won't put their samples in one buffer");
    return {};
  }

  void drain() {
    for (auto& [cpu, ring] : rings_) {
      ring.second.take_each([&](std::string_view record) {
        LatencySample sample{};
        if (record.size() != sizeof sample) return;
        std::memcpy(&sample, record.data(), sizeof sample);
        const auto found = sum_of_id_.find(sample.id);
        if (sample.header.type != PERF_RECORD_SAMPLE || found == sum_of_id_.end()) return;
        LatencySum& sum = sums_[found->second];
        sum.sampled_events += static_cast<double>(sample.period);
        sum.sampled_cycles += static_cast<double>(sample.period) * sample.retire_latency;
      });
    }
  }

  /// The events since the last read take the mean of the samples since then, or else the last such mean.
  void fill(std::span<Reading> totals) {
    drain();
    for (LatencySum& sum : sums_) {
      std::uint64_t events = 0, running = 0;
      for (const kernel::Handle& sampler : sum.samplers) {
        std::array<std::uint64_t, 2> words{};
        if (sampler.read(words) != sizeof words) totals[sum.reading].lost = true;
        events += words[0];
        running += words[1];
      }
      if (sum.sampled_events > 0)
        sum.mean = std::exchange(sum.sampled_cycles, 0) / std::exchange(sum.sampled_events, 0);
      if (sum.mean && events > sum.events)
        sum.cycles += *sum.mean * static_cast<double>(events - std::exchange(sum.events, events));
      Reading& total = totals[sum.reading];
      total.value = static_cast<std::uint64_t>(std::llround(sum.cycles));
      total.running = std::min(running, total.enabled);
    }
  }

  std::unique_ptr<Backend> backend_;
  kernel::Kernel& kernel_;
  const Resolved& resolved_;
  std::map<int, std::pair<kernel::Handle, kernel::Ring>> rings_;
  std::vector<LatencySum> sums_;
  std::map<std::uint64_t, std::size_t> sum_of_id_;
  Fd timer_;
  bool gave_up_ = false;
};

}  // namespace

std::unique_ptr<Backend> sample_latencies(std::unique_ptr<Backend> backend, kernel::Kernel& kernel,
                                          const Resolved& resolved, const OpenOptions& options) {
  std::vector<std::size_t> readings;
  const Layout& layout = backend->layout();
  for (std::size_t i = 0; i < layout.counters.size(); ++i) {
    const Counter& counter = layout.counters[i];
    if (plan::is_latency_sum(resolved.event_of(counter.member)) && layout.targets[counter.target].cgroup < 0)
      readings.push_back(i);
  }
  if (readings.empty()) return backend;
  auto sampler = std::make_unique<LatencySampler>(std::move(backend), kernel, resolved);
  sampler->open(readings, options.start_on_exec);
  return sampler;
}

}  // namespace pmukit::count
