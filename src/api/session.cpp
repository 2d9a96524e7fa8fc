#include "pmukit/session.hpp"

#include <algorithm>

#include "api/own_query.hpp"
#include "count/regions/collector.hpp"
#include "count/run/run.hpp"

namespace pmukit {
namespace api {

struct SessionState {
  count::Session session;
  count::ViewIndex view{};
  std::vector<std::string> failures;
  bool started = false;
  bool running = false;
  double time = 0;  // From the start to the end of the last interval.

  Results& results(void (count::Session::*load)()) {
    if (running) {
      session.inspect(false);
      session.poll();
    }
    session.findings().why_not_run = started ? "" : "the counters have not been started";
    (session.*(started ? load : &count::Session::load_nothing))();
    Results& loaded = session.results(view);
    loaded.notes = failures;
    for (const Error& note : session.notes()) loaded.notes.push_back(note.message());
    return loaded;
  }
};

namespace {

class TotalsObserver final : public count::Observer {
 public:
  explicit TotalsObserver(const std::function<void(const Results&)>& on_interval)
      : on_interval_(on_interval) {}

  void note(const Error& note) override { notes.push_back(note.message()); }

  Result<void> report(const Results& results) override {
    if (!results.time) totals = results;
    if (results.time && on_interval_) on_interval_(results);
    return {};
  }

  [[nodiscard]] launch::Variables environment() const override { return regions.environment(); }
  Result<void> after_run() override { return regions.end_run(); }

  std::vector<std::string> notes;
  std::optional<Results> totals;
  count::RegionCollector regions;

 private:
  const std::function<void(const Results&)>& on_interval_;
};

}  // namespace
}  // namespace api

Result<Results> run(const Query& query, const Schedule& schedule, const Options& options,
                    const std::function<void(const Results&)>& on_interval,
                    const std::function<void(const Results&)>& on_regions) {
  const bool ends =
      !query.command.empty() || schedule.timeout || schedule.interval_count || !query.counts_cpus();
  if (!ends || schedule.repeats == 0)
    return fail(ErrorKind::usage, "nothing would end the count",
                "give a command, a timeout or a number of runs");
  const api::Setting setting = PMUKIT_TRY(api::Setting::open(options, true));
  launch::Launcher launcher;
  api::TotalsObserver observer(on_interval);
  if (on_regions)
    observer.regions.offer(setting.platform, {{options.cpu, options.sysroot, options.catalogs}, query},
                           schedule);
  const int status =
      PMUKIT_TRY(count::run(kernel::live(), launcher, setting.platform, query, schedule, observer));
  // The last note says why the command couldn't be run.
  if (!observer.totals)
    return fail(ErrorKind::bad_input, observer.notes.empty() ? "nothing was counted" : observer.notes.back());
  for (const Error& note : observer.regions.notes()) {
    if (std::ranges::count(observer.notes, note.message()) == 0) observer.note(note);
  }
  if (const std::optional<Results> regions = observer.regions.take_results(*observer.totals))
    on_regions(*regions);
  observer.totals->exit_status = status;
  observer.totals->notes = std::move(observer.notes);
  return std::move(*observer.totals);
}

Result<Session> Session::open(const Query& query, const Options& options) {
  if (!query.target || !query.command.empty())
    return fail(ErrorKind::usage, "a session needs a target, and no command",
                "count a command with pmukit::run");
  const api::Setting setting = PMUKIT_TRY(api::Setting::open(options, true));
  auto resolved =
      std::make_shared<const count::Resolved>(PMUKIT_TRY(count::resolve(setting.platform, query)));
  auto state = std::make_shared<api::SessionState>(api::SessionState{{kernel::live(), resolved}});
  PMUKIT_TRY(state->session.open(*query.target));
  state->view = PMUKIT_TRY(state->session.add_view(query.aggregation));
  state->session.watch_for_gaps(false);
  for (const Error& failure : state->session.findings().failures(*resolved)) {
    if (query.strict) return fail(failure);
    state->failures.push_back(failure.message());
  }
  return Session(std::move(state));
}

void Session::start() {
  state_->session.start();
  state_->started = state_->running = true;
  state_->time = 0;
}

void Session::stop() {
  if (!std::exchange(state_->running, false)) return;
  state_->session.inspect(true);
  state_->session.poll();
  state_->session.stop();
}

const Results& Session::totals() {
  Results& results = state_->results(&count::Session::load_totals);
  results.time.reset();
  return results;
}

const Results& Session::interval() {
  Results& results = state_->results(&count::Session::load_interval);
  results.time = state_->time += results.times.elapsed;
  return results;
}

}  // namespace pmukit
