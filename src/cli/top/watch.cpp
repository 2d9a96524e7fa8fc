#include "watch.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/shared/counting/notes.hpp"
#include "cli/shared/counting/process.hpp"
#include "os/diagnose/diagnose.hpp"
#include "overview.hpp"
#include "utilisation.hpp"
#include "view.hpp"

namespace pmukit::commands {
namespace {

using launch::Clock;

/// On a screen, a new view doesn't keep the user waiting for a whole second.
constexpr std::chrono::milliseconds kFirstScreenInterval{250};

std::optional<By> view_of(Key key) {
  if (key < Key::cpus || key > Key::functions) return std::nullopt;
  return static_cast<By>(static_cast<int>(key) - static_cast<int>(Key::cpus));
}

class Watcher {
 public:
  Watcher(const TopJob& job, const Platform& platform, OpenSource open_functions)
      : job_(job),
        platform_(platform),
        openers_{open_cpus, open_processes, open_cgroups, open_functions},
        sees_everyone_(!refusal_of_cpus(kernel::live(), platform)),
        utilisation_(platform.machine()) {
    if (is_interactive(job)) terminal_.emplace();
  }

  Result<void> run() {
    PMUKIT_TRY(open(job_.by.value_or(sees_everyone_ ? By::cpu : By::process), {}));
    start_ = Clock::now();
    while (frames_ != job_.frames) {
      if (!PMUKIT_TRY(wait())) return {};
      const bool is_due = !paused_ && !is_over_ && (Clock::now() >= next_interval_ || source_->is_over());
      if (is_due) PMUKIT_TRY(end_interval());
      if (is_over_ && !terminal_) break;
    }
    return {};
  }

 private:
  /// Notes that come before the screen is taken are still there afterwards.
  void note(const Error& note) {
    if (job_.quiet && diagnose::is_about_machine(note)) return;
    std::string text = utf8::printable(note.message());
    if (!Terminal::holds_the_screen() && said_.insert(text).second) cli::say(note.message());
    constexpr std::size_t kMostNotes = 100;
    if (notes_.size() < kMostNotes && std::ranges::count(notes_, text) == 0)
      notes_.push_back(std::move(text));
  }

  Result<void> open(By by, const std::optional<Target>& target) {
    source_.reset();  // First, so that the two don't compete for counters.
    notes_.clear();
    Query query = job_.query;
    if (target) query.target = target;
    source_ = PMUKIT_TRY(openers_[static_cast<std::size_t>(by)]({job_, platform_, std::move(query),
                                                                 sees_everyone_, terminal_.has_value(),
                                                                 [this](const Error& each) { note(each); }}));
    by_ = by;
    line_target_ = target;
    view_ = View(STDOUT_FILENO);
    paused_ = is_over_ = has_grid_ = false;
    utilisation_.end_interval();
    view_start_ = Clock::now();
    const bool hurries = terminal_ && !job_.frames && job_.interval <= std::chrono::seconds(1);
    next_interval_ = view_start_ + (hurries ? std::min<Clock::duration>(kFirstScreenInterval, job_.interval)
                                            : job_.interval);
    if (hurries) view_start_ = next_interval_;
    return {};
  }

  /// If the view can't be had, the last one goes on and says why.
  Result<void> change_view(By by, const std::optional<Target>& target) {
    const Result<void> opened = open(by, target);
    if (opened) return {};
    std::vector<std::string> reasons = std::move(notes_);
    reasons.push_back(utf8::printable(opened.error().message()));
    PMUKIT_TRY(open(by_, std::optional(line_target_)));
    notes_.insert(notes_.begin(), reasons.begin(), reasons.end());
    return {};
  }

  /// False if the user has had enough.
  Result<bool> wait() {
    const std::span<pollfd> keyboard = terminal_ ? terminal_->watched() : std::span<pollfd>();
    watched_.assign(keyboard.begin(), keyboard.end());
    source_->add_watched(watched_);
    std::optional<Clock::time_point> deadline;
    if (!paused_ && !is_over_) deadline = next_interval_;
    if (patience_ < std::chrono::hours(1))
      deadline = std::min(deadline.value_or(Clock::time_point::max()), Clock::now() + patience_);
    if (process_.launcher().wait(nullptr, deadline, watched_) == launch::Launcher::Wake::interrupted)
      return false;
    patience_ = PMUKIT_TRY(source_->attend(std::span(watched_).subspan(keyboard.size()), paused_));

    std::copy_n(watched_.begin(), keyboard.size(), keyboard.begin());
    if (!terminal_ || std::ranges::none_of(keyboard, [](const pollfd& each) { return each.revents != 0; }))
      return true;
    for (const Key key : terminal_->take_keys()) {
      if (key == Key::quit) return false;
      PMUKIT_TRY(press(key));
    }
    PMUKIT_TRY(draw());
    return true;
  }

  Result<void> press(Key key) {
    if (const std::optional<By> by = view_of(key))
      return *by != by_ || line_target_ ? change_view(*by, {}) : Result<void>();
    if (key == Key::pause) paused_ = !paused_ && has_grid_;
    const std::string chosen = view_.chosen();
    if (has_grid_ && source_->press(key, chosen)) return take_grid(0);
    if (key == Key::back && line_target_) return change_view(came_from_, {});
    if (const auto target =
            key == Key::enter && !chosen.empty() ? source_->target_of(chosen) : std::nullopt) {
      came_from_ = by_;
      return change_view(By::function, target);
    }
    view_.press(key);
    return {};
  }

  Result<void> take_grid(std::size_t index) {
    Grid grid = PMUKIT_TRY(source_->grid(index));
    if (line_target_ && !contains_name(grid.keys, "Esc")) grid.keys += "  Esc back";
    view_.take(std::move(grid));
    return frames_ == 0 && !job_.sort.empty() ? view_.sort_by(job_.sort) : Result<void>();
  }

  Result<void> end_interval() {
    const Clock::time_point now = Clock::now();
    time_ = std::chrono::duration<double>(now - start_).count();
    // Ends stay on the grid that the start laid down. One that was missed is skipped.
    next_interval_ = view_start_ + ((now - view_start_) / job_.interval + 1) * job_.interval;
    utilisation_.end_interval();
    PMUKIT_TRY(source_->end_interval());
    has_grid_ = true;
    is_over_ = source_->is_over();
    if (is_over_) note({ErrorKind::system, "all that was watched has ended"});
    for (std::size_t i = 0; i < (terminal_ ? 1 : source_->count()); ++i) {
      PMUKIT_TRY(take_grid(i));
      PMUKIT_TRY(draw());
    }
    ++frames_;
    return {};
  }

  Result<void> draw() {
    Surroundings around{.time = time_, .notes = notes_};
    if (paused_) around.status = "; paused";
    if (const auto shares = utilisation_.of([](int /*cpu*/) { return true; }))
      append(around.status, "; CPUs {:.0f}% busy", shares->busy());
    if (!terminal_) return cli::print(join(view_.render(around, {}), "\n") + "\n\n");
    return terminal_->draw(view_.render(around, Terminal::size()));
  }

  const TopJob& job_;
  const Platform& platform_;
  std::array<OpenSource, 4> openers_;  // For each view.
  bool sees_everyone_;
  Utilisation utilisation_;
  cli::CountingProcess process_;
  std::optional<Terminal> terminal_;
  std::vector<std::string> notes_;  // Of this view.
  std::set<std::string> said_;

  By by_ = By::cpu;
  std::optional<Target> line_target_;  // Set if the view is of one line of `came_from_`.
  By came_from_ = By::cpu;
  std::unique_ptr<Source> source_;
  View view_{STDOUT_FILENO};
  bool has_grid_ = false;
  bool paused_ = false;
  bool is_over_ = false;

  std::vector<pollfd> watched_;
  std::chrono::nanoseconds patience_{};
  Clock::time_point start_;
  Clock::time_point view_start_;
  Clock::time_point next_interval_;
  double time_ = 0;
  std::uint64_t frames_ = 0;
};

}  // namespace

bool is_interactive(const TopJob& job) { return !job.plain && Terminal::is_usable(); }

Result<int> watch(const TopJob& job, OpenSource open_functions) {
  const Platform platform = PMUKIT_TRY(job.common.counting_platform());
  Watcher watcher(job, platform, open_functions);
  const Result<void> watched = watcher.run();
  if (!watched && launch::Launcher::pipe_was_closed()) return 128 + SIGPIPE;
  return watched ? Result<int>(0) : fail(watched.error());
}

}  // namespace pmukit::commands
