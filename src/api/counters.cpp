#include "pmukit/counters.hpp"

#include <algorithm>

#include "api/meter.hpp"

namespace pmukit {
namespace api {

struct Stopwatch {
  enum class State : std::uint8_t { new_or_reset, running, stopped };

  explicit Stopwatch(Meter opened)
      : meter(std::move(opened)), mark(meter.size()), now(meter.size()), total(mark), scratch(mark) {}

  /// `sum` = `base` + what happened between the two. With no `base`, from zero.
  void add(Readings& sum, const Readings* base, const count::Reading* earlier,
           const count::Reading* later) const {
    for (std::size_t i = 0; i < sum.size(); ++i)
      sum[i] =
          advanced(base != nullptr ? (*base)[i] : count::Reading{}, earlier[i], later[i], meter.is_level(i));
  }

  /// Of what the meter has loaded.
  [[nodiscard]] Report report() const {
    std::vector<ColumnTotal> totals;
    totals.reserve(meter.request().columns.size());
    for (const Column& column : meter.request().columns) {
      const count::Sum sum = meter.sum(column);
      totals.push_back({sum, meter.reason(column, sum)});
    }
    Report result = meter.request().report(totals, meter.seconds());
    result.notes = meter.notes();
    return result;
  }

  Meter meter;
  State state = State::new_or_reset;
  Readings mark;  // At the latest start.
  Readings now;
  Readings total;  // Of the spans that have been stopped.
  Readings scratch;
};

Result<Counters> Access::counters(kernel::Kernel& kernel, std::shared_ptr<const Request> request) {
  auto watch = std::make_shared<Stopwatch>(PMUKIT_TRY(Meter::open(kernel, std::move(request), false)));
  // Rehearses a span, so that the first real one doesn't count the faults of reaching this code and data.
  Counters counters(std::move(watch));
  counters.start();
  counters.stop();
  counters.reset();
  return counters;
}

}  // namespace api

Result<Counters> Counters::open(std::string_view names, const Options& options) {
  const api::Setting setting = PMUKIT_TRY(api::Setting::open(options, true));
  return api::Access::counters(kernel::live(), PMUKIT_TRY(api::Request::make(setting, names, options)));
}

void Counters::start() noexcept {
  api::Stopwatch& watch = *state_;
  if (std::exchange(watch.state, api::Stopwatch::State::running) != api::Stopwatch::State::running)
    watch.meter.read(watch.mark.data());
}

void Counters::stop() noexcept {
  api::Stopwatch& watch = *state_;
  if (watch.state != api::Stopwatch::State::running) return;
  watch.meter.read(watch.now.data());
  watch.add(watch.total, &watch.total, watch.mark.data(), watch.now.data());
  watch.state = api::Stopwatch::State::stopped;
}

void Counters::reset() noexcept {
  api::Stopwatch& watch = *state_;
  std::fill(watch.total.begin(), watch.total.end(), count::Reading{});
  if (std::exchange(watch.state, api::Stopwatch::State::new_or_reset) == api::Stopwatch::State::running)
    start();
}

Report Counters::report() {
  api::Stopwatch& watch = *state_;
  if (watch.meter.forked()) return watch.meter.request().blank_report(api::kOpenedBeforeFork);
  if (watch.state == api::Stopwatch::State::new_or_reset)
    return watch.meter.request().blank_report("the counters have not been started");
  if (watch.state == api::Stopwatch::State::running) {
    watch.meter.read(watch.now.data());
    watch.add(watch.scratch, &watch.total, watch.mark.data(), watch.now.data());
  } else {
    watch.scratch = watch.total;
  }
  watch.meter.load(watch.scratch);
  return watch.report();
}

void Counters::read(Snapshot& snapshot) {
  const api::Stopwatch* watch = state_.get();
  count::Reading* readings = snapshot.readings_.get();
  if (watch->meter.read_quickly(snapshot.source_ == watch, readings)) [[likely]]
    return;
  read_slowly(snapshot);
}

[[gnu::noinline]] void Counters::read_slowly(Snapshot& snapshot) {
  if (snapshot.source_ != state_.get()) [[unlikely]] {
    const auto readings = std::make_shared<api::Readings>(state_->meter.size());
    snapshot.readings_ = {readings, readings->data()};
    snapshot.identity_ = state_;
    snapshot.source_ = state_.get();
  }
  state_->meter.read(snapshot.readings_.get());
}

/// Loads the difference into the meter, or says why there is none.
const char* Counters::subtract(const Snapshot& earlier, const Snapshot& later) noexcept {
  api::Stopwatch& watch = *state_;
  if (watch.meter.forked()) return api::kOpenedBeforeFork;
  if (earlier.source_ != &watch || later.source_ != &watch)
    return "a snapshot was not read from these counters";
  watch.add(watch.scratch, nullptr, earlier.readings_.get(), later.readings_.get());
  // A count that fell has wrapped, to a number that no real count reaches.
  if (std::any_of(watch.scratch.begin(), watch.scratch.end(),
                  [](const count::Reading& change) { return !change.lost && change.value > INT64_MAX; }))
    return "the later snapshot was read before the earlier one";
  watch.meter.load(watch.scratch);
  return nullptr;
}

Report Counters::report(const Snapshot& earlier, const Snapshot& later) {
  const char* obstacle = subtract(earlier, later);
  return obstacle != nullptr ? state_->meter.request().blank_report(obstacle) : state_->report();
}

EventCount Counters::difference(const Snapshot& earlier, const Snapshot& later, std::size_t event) noexcept {
  const api::Request& request = state_->meter.request();
  if (event >= request.named_events || subtract(earlier, later) != nullptr) return {};
  const count::Count count = state_->meter.sum(request.columns[event]).count();
  return {count.value, count.status, count.coverage};
}

bool Counters::reads_in_user_space() noexcept { return state_->meter.try_pages(state_->scratch.data()); }

}  // namespace pmukit
