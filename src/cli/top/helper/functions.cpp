#include "cli/top/helper/functions.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/top/helper/listing.hpp"
#include "events/machine/tasks.hpp"
#include "os/inspect/inspect.hpp"
#include "profile/aggregate/rows.hpp"

namespace pmukit::commands {
namespace {

using profile::Relation;

/// It tells shares apart to about 1% a second, and doesn't keep step with timers.
constexpr std::uint64_t kLiveFrequency = 999;
constexpr std::size_t kWidestBinaryName = 20;

/// All that a user without privileges may sample. What these start later is followed too.
Result<Target> own_processes() {
  PMUKIT_TRY(tasks::check_proc());
  Target target;
  for (const int process : PMUKIT_TRY(tasks::all_processes())) {
    if (process != getpid() && inspect::may_observe(process)) target.processes.push_back(process);
  }
  if (!target.processes.empty()) return target;
  return fail(ErrorKind::permission, "this user may sample only their own processes, and has no other",
              "start the program first, or see `pmukit doctor`");
}

class FunctionSource final : public Source {
 public:
  FunctionSource(std::unique_ptr<LiveProfile> live, std::vector<profile::EventId> events, std::string scope)
      : live_(std::move(live)), events_(std::move(events)), scope_(std::move(scope)) {}

  void add_watched(std::vector<pollfd>& watched) override {
    watched.insert(watched.end(), live_->sampler().watched().begin(), live_->sampler().watched().end());
  }

  Result<std::chrono::nanoseconds> attend(std::span<const pollfd> watched, bool paused) override {
    std::ranges::copy(watched, live_->sampler().watched().begin());
    is_over_ = live_->sampler().tasks_have_ended();
    return live_->drain(!paused);
  }

  [[nodiscard]] bool is_over() const override { return is_over_; }
  [[nodiscard]] std::size_t count() const override { return events_.size(); }

  Result<void> end_interval() override {
    PMUKIT_TRY(live_->end_interval());
    if (listing_) listing_->add_interval(*live_);
    return {};
  }

  Result<Grid> grid(std::size_t index) override {
    Grid grid = listing_ ? listing_->grid(profile()) : table(events_[(shown_ + index) % events_.size()]);
    for (const std::string& remark : live_->remarks()) grid.legend.push_back(utf8::printable(remark));
    return grid;
  }

  bool press(Key key, const std::string& chosen) override {
    if (key == Key::back && listing_) {
      listing_.reset();
    } else if (key == Key::back && !steps_.empty()) {
      steps_.pop_back();
    } else if (key == Key::next_event && !listing_) {
      shown_ = (shown_ + 1) % events_.size();
    } else if (const auto number = listing_ ? std::nullopt : parse_unsigned(chosen, 10)) {
      return go_into(key, static_cast<profile::FrameId>(*number));
    } else {
      return false;
    }
    return true;
  }

 private:
  /// The callers or callees of a function.
  struct Step {
    Relation relation = Relation::none;
    profile::FrameId function{};
  };

  [[nodiscard]] const profile::Profile& profile() const { return live_->profile(); }
  [[nodiscard]] bool has_stacks() const { return profile().events[events_[shown_]].has_stacks(); }

  bool go_into(Key key, profile::FrameId function) {
    if (key == Key::enter || key == Key::letter_a) {
      listing_.emplace(function, events_[shown_]).add_interval(*live_);
    } else if ((key == Key::callers || key == Key::callees) && has_stacks()) {
      steps_.push_back({key == Key::callers ? Relation::callers : Relation::callees, function});
    } else {
      return false;
    }
    return true;
  }

  [[nodiscard]] Grid empty_table(const profile::Event& event, const Step& step) const {
    Grid grid{.title = format("{} samples of {}{}", event.total.samples, event.name, scope_),
              .page = format("functions {} {}", static_cast<int>(step.relation), number_of(step.function)),
              .columns = {{"self", "%", 6}, {"samples", "", 7}},
              .sort = step.relation == Relation::none ? 1U : 3U,
              .start = 0,
              .labels_come_last = true};
    if (step.relation != Relation::none) {
      grid.title = format("{} of {}; {}", step.relation == Relation::callers ? "callers" : "callees",
                          profile().frames.symbol(step.function), grid.title);
    }
    grid.title = utf8::printable(grid.title);
    if (event.has_stacks()) grid.columns.push_back({"inclusive", "%"});
    grid.keys = format("a annotate  {}{}< > sort  up, down choose{}",
                       event.has_stacks() ? "u callers  d callees  " : "",
                       events_.size() > 1 ? "e event  " : "", steps_.empty() ? "" : "  Esc back");
    return grid;
  }

  [[nodiscard]] Grid table(profile::EventId id) const {
    const profile::Event& event = profile().events[id];
    const profile::Frames& frames = profile().frames;
    const Step step = steps_.empty() || !event.has_stacks() ? Step() : steps_.back();
    Grid grid = empty_table(event, step);
    profile::RowQuery query{.by_inclusive = true, .relation = step.relation};
    if (step.relation != Relation::none) query.subject = frames.symbol(step.function);
    const std::vector<profile::Row> rows =
        tabulate(profile(), id, query).value_or(std::vector<profile::Row>());
    std::size_t width = 3;
    for (const profile::Row& row : rows) width = std::max(width, frames.dso(row.frame).size());
    width = std::min(width, kWidestBinaryName);
    grid.heading = format("{:<{}}  SYMBOL", "DSO", width);
    for (const profile::Row& row : rows) {
      Grid::Line line{
          format("{0:<{1}.{1}}  {2}", utf8::printable(frames.dso(row.frame)), width,
                 utf8::printable(frames.symbol(row.frame))),
          {Grid::Cell::percent(row.self.percent_of(event.total), 2), Grid::Cell::whole(row.self.samples)},
          std::to_string(number_of(row.frame))};
      if (event.has_stacks())
        line.cells.push_back(Grid::Cell::percent(row.inclusive.percent_of(event.total), 2));
      grid.lines.push_back(std::move(line));
    }
    return grid;
  }

  std::unique_ptr<LiveProfile> live_;
  std::vector<profile::EventId> events_;
  std::string scope_;  // Whose samples they are, for the title.
  std::size_t shown_ = 0;
  std::vector<Step> steps_;
  std::optional<Listing> listing_;
  bool is_over_ = false;
};

std::string scope_of(const Target& target) {
  if (target.processes.size() == 1 && target.threads.empty())
    return format(" in process {}", target.processes[0]);
  return target.cgroups.size() == 1 ? format(" in {}", target.cgroups[0]) : "";
}

}  // namespace

Result<record::Settings> sampling_settings(const TopJob& job) {
  record::Settings settings{.default_frequency = kLiveFrequency};
  PMUKIT_TRY(record::choose_rate(settings, job.frequency, job.period));
  if (job.whole_stacks) settings.call_graph = record::CallGraph::whole();
  if (job.call_graph) settings.call_graph = PMUKIT_TRY(record::parse_call_graph(*job.call_graph));
  // No file keeps the copies, so they are unwound at once.
  if (settings.call_graph.method == record::CallGraph::Method::stack_copies)
    settings.call_graph.method = record::CallGraph::Method::unwind;
  if (job.pages) settings.ring_pages = PMUKIT_TRY(record::parse_ring_pages(*job.pages));
  return settings;
}

Result<std::unique_ptr<Source>> open_functions(SourceRequest request) {
  Query& query = request.query;
  query.metrics.clear();
  query.topdown_level = 0;
  query.aggregation = Aggregation::all;
  const Target target = query.target.value_or(Target());
  std::string scope = scope_of(target);
  if (!request.sees_everyone && !target.follows_tasks() && target.cpus.empty() && target.cgroups.empty()) {
    query.target = PMUKIT_TRY(own_processes());
    scope = " in your processes";
  }
  record::Sampler sampler = PMUKIT_TRY(record::Sampler::open(kernel::live(), request.platform, query,
                                                             PMUKIT_TRY(sampling_settings(request.job))));
  for (const Error& note : sampler.notes()) request.note(note);
  std::unique_ptr<LiveProfile> live = PMUKIT_TRY(LiveProfile::open(std::move(sampler)));
  std::vector<profile::EventId> events = PMUKIT_TRY(live->profile().find_events({}));
  return std::make_unique<FunctionSource>(std::move(live), std::move(events), std::move(scope));
}

}  // namespace pmukit::commands
