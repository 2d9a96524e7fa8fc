#include "pmukit/counters.hpp"

#include <algorithm>

#include "api/own_query.hpp"

namespace pmukit {
namespace api {

struct Stopwatch {
  enum class State : std::uint8_t { new_or_reset, running, stopped };

  Stopwatch(count::Session opened, OwnQuery asked)
      : session(std::move(opened)),
        query(std::move(asked)),
        mark(session.snapshot_size()),
        now(mark),
        total(mark),
        scratch(mark) {}

  /// Adds what happened between the two to `sum`.
  void add(count::Snapshot& sum, const count::Reading* earlier, const count::Reading* later) const {
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] = session.advanced(i, sum[i], earlier[i], later[i]);
  }

  /// Of what the session has loaded.
  [[nodiscard]] Report report() {
    session.inspect(true);
    Report result = query.report(session.results({}).values);
    result.notes = query.notes(session);
    return result;
  }

  count::Session session;
  OwnQuery query;
  State state = State::new_or_reset;
  count::Snapshot mark;  // At the latest start.
  count::Snapshot now;
  count::Snapshot total;  // Of the spans that have been stopped.
  count::Snapshot scratch;
};

Result<Counters> Access::counters(kernel::Kernel& kernel, OwnQuery query) {
  count::Session session = PMUKIT_TRY(query.open(kernel, false));
  Counters counters(std::make_shared<Stopwatch>(std::move(session), std::move(query)));
  // Rehearses a span, so that the first real one doesn't count the faults of reaching this code and data.
  counters.start();
  counters.stop();
  counters.reset();
  return counters;
}

}  // namespace api

Result<Counters> Counters::open(std::string_view names, const Options& options) {
  const api::Setting setting = PMUKIT_TRY(api::Setting::open(options, true));
  return api::Access::counters(kernel::live(), PMUKIT_TRY(api::OwnQuery::make(setting, names, options)));
}

void Counters::start() noexcept {
  api::Stopwatch& watch = *state_;
  if (std::exchange(watch.state, api::Stopwatch::State::running) != api::Stopwatch::State::running)
    watch.session.read(watch.mark.data());
}

void Counters::stop() noexcept {
  api::Stopwatch& watch = *state_;
  if (watch.state != api::Stopwatch::State::running) return;
  watch.session.read(watch.now.data());
  watch.add(watch.total, watch.mark.data(), watch.now.data());
  watch.state = api::Stopwatch::State::stopped;
}

void Counters::reset() noexcept {
  api::Stopwatch& watch = *state_;
  std::ranges::fill(watch.total, count::Reading{});
  if (std::exchange(watch.state, api::Stopwatch::State::new_or_reset) == api::Stopwatch::State::running)
    start();
}

Report Counters::report() {
  api::Stopwatch& watch = *state_;
  if (watch.session.own().forked()) return watch.query.blank_report(api::kOpenedBeforeFork);
  if (watch.state == api::Stopwatch::State::new_or_reset)
    return watch.query.blank_report("the counters have not been started");
  const bool running = watch.state == api::Stopwatch::State::running;
  if (running) watch.session.read(watch.now.data());
  watch.scratch = watch.total;
  if (running) watch.add(watch.scratch, watch.mark.data(), watch.now.data());
  watch.session.load(watch.scratch);
  return watch.report();
}

void Counters::read(Snapshot& snapshot) {
  const api::Stopwatch* watch = state_.get();
  count::Reading* readings = snapshot.readings_.get();
  if (watch->session.own().read_quickly(snapshot.source_ == watch, readings)) [[likely]]
    return;
  read_slowly(snapshot);
}

[[gnu::noinline]] void Counters::read_slowly(Snapshot& snapshot) {
  if (snapshot.source_ != state_.get()) [[unlikely]] {
    const auto readings = std::make_shared<count::Snapshot>(state_->session.snapshot_size());
    snapshot.readings_ = {readings, readings->data()};
    snapshot.identity_ = state_;
    snapshot.source_ = state_.get();
  }
  state_->session.read(snapshot.readings_.get());
}

/// Loads the difference into the session, or says why there is none.
const char* Counters::subtract(const Snapshot& earlier, const Snapshot& later) noexcept {
  api::Stopwatch& watch = *state_;
  if (watch.session.own().forked()) return api::kOpenedBeforeFork;
  if (earlier.source_ != &watch || later.source_ != &watch)
    return "a snapshot was not read from these counters";
  std::ranges::fill(watch.scratch, count::Reading{});
  watch.add(watch.scratch, earlier.readings_.get(), later.readings_.get());
  // A count that fell has wrapped, to a number that no real count reaches.
  const auto fell = [](const count::Reading& change) { return !change.lost && change.value > INT64_MAX; };
  if (std::ranges::any_of(watch.scratch, fell)) return "the later snapshot was read before the earlier one";
  watch.session.load(watch.scratch);
  return nullptr;
}

Report Counters::report(const Snapshot& earlier, const Snapshot& later) {
  const char* obstacle = subtract(earlier, later);
  return obstacle != nullptr ? state_->query.blank_report(obstacle) : state_->report();
}

EventCount Counters::difference(const Snapshot& earlier, const Snapshot& later, std::size_t event) noexcept {
  const api::OwnQuery& query = state_->query;
  if (event >= query.reported.size() || subtract(earlier, later) != nullptr) return {};
  const count::Output& output = query.resolved->outputs[query.reported[event]];
  if (output.metric) return {};
  const count::Count count = state_->session.count_of({}, output);
  return {count.value, count.status, count.coverage};
}

bool Counters::reads_in_user_space() noexcept {
  return state_->session.own().read_pages(state_->scratch.data());
}

}  // namespace pmukit
