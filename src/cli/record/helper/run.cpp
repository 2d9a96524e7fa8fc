#include "cli/record/helper/run.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "base/format.hpp"
#include "cli/record/helper/files.hpp"
#include "cli/shared/counting/notes.hpp"
#include "cli/shared/counting/process.hpp"
#include "count/places.hpp"
#include "os/launch/control.hpp"
#include "profile/perfdata/rank_record.hpp"
#include "profile/record/features.hpp"

namespace pmukit::commands {
namespace {

using launch::Clock;
using Wake = launch::Launcher::Wake;

/// After an interruption, how long a pipe's reader may read nothing.
constexpr std::chrono::seconds kPatienceWithReader{1};
/// The kernel takes tens of milliseconds to list its symbols.
constexpr std::chrono::seconds kWorthKernelSymbols{3};

Result<OutputFile> claim_output(const RecordJob& job) {
  OutputFile output = PMUKIT_TRY(
      OutputFile::claim(job.output, {.kind = OutputKind::recording, .command = job.query.command}));
  if (isatty(output.fd()) != 0)
    return fail(ErrorKind::usage, "a recording is binary",
                "pipe it into `pmukit report -i -`, or name a file");
  if (output.shares(STDERR_FILENO)) {
    return fail(ErrorKind::usage, "it is also standard error, whose messages would spoil the recording",
                "send them elsewhere", output.name());
  }
  if (output.is_stream() && job.switch_output.is_on())
    return fail(ErrorKind::usage, "--switch-output needs a file", "name one with -o");
  return output;
}

/// SIGUSR2 then makes the descriptor readable.
Fd watch_switch_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR2);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return Fd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

class Recording {
 public:
  Recording(const RecordJob& job, const RecordListener& listener, launch::Launcher& launcher,
            launch::Child* child, launch::Control control, record::Sampler& sampler)
      : job_(job),
        listener_(listener),
        launcher_(launcher),
        child_(child),
        control_(std::move(control)),
        sampler_(sampler),
        recorder_(sampler) {}

  /// The exit status.
  Result<int> run(OutputFile output) {
    if (job_.switch_output.on_signal) switch_signal_ = watch_switch_signal();
    PMUKIT_TRY(recorder_.start_tracking());
    PMUKIT_TRY(begin_file(std::move(output)));
    if (job_.delay.count() == 0 && !job_.start_disabled) PMUKIT_TRY(start_sampling());
    listener_.started();
    if (const Result<void> released = child_ != nullptr ? child_->release() : Result<void>(); !released) {
      cli::say(released.error().message());
      return status();
    }
    Result<void> written = recorder_.writer().commit();
    const bool has_file = written.has_value();
    if (written) written = keep_draining();
    recorder_.stop(sampler_.is_of_command() && child_->exit() && sampler_.is_sampling());
    control_ = {};  // Nobody is left waiting for an answer to a mark.
    if (written) written = end_file();
    const int own_status = status();
    if (told_to_stop_ && running_child() != nullptr) {
      child_->send(SIGTERM);
      launcher_.finish(*child_);
    }
    if (written) return has_gaps_ && job_.query.strict ? cli::kExitOwnFailure : own_status;

    if (running_child() != nullptr) {
      cli::say(format("sampling has stopped, and the command goes on: {}", written.error().cause));
      launcher_.finish(*child_);
    }
    if (has_file && written.error().remedy.empty())
      written.error().remedy = "the recording is cut short, but `pmukit report` reads what it has";
    return fail(written.error());
  }

  [[nodiscard]] Result<record::CacheUpdate> cache_update() const {
    const bool with_kernel_symbols = recorder_.has_kernel_samples() && elapsed() > kWorthKernelSymbols;
    return record::CacheUpdate::plan(recorder_.processes(), with_kernel_symbols);
  }
  [[nodiscard]] Clock::duration elapsed() const { return Clock::now() - start_; }
  [[nodiscard]] bool wrote_a_file() const { return wrote_a_file_; }

 private:
  [[nodiscard]] int status() const {
    return child_ != nullptr ? child_->exit().value_or(launch::Exit()).status : 0;
  }
  [[nodiscard]] launch::Child* running_child() const {
    return child_ != nullptr && !child_->exit() ? child_ : nullptr;
  }

  bool wait_for_room(int fd) {
    pollfd pipe{.fd = fd, .events = POLLOUT};
    while (true) {
      std::optional<Clock::time_point> deadline;
      if (launcher_.interruption() != 0) deadline = Clock::now() + kPatienceWithReader;
      const Wake wake = launcher_.wait(running_child(), deadline, {&pipe, 1});
      if (wake == Wake::readable || wake == Wake::deadline) return wake == Wake::readable;
    }
  }

  Result<void> begin_file(OutputFile output) {
    perfdata::WriteOptions options{.wait_for_room = [this](int fd) { return wait_for_room(fd); }};
    if (job_.compression_level != 0) PMUKIT_TRY(set_compression(options, job_.compression_level));
    perfdata::Features features =
        PMUKIT_TRY(record::describe_recording(job_.platform->machine(), job_.command_line, sampler_));
    perfdata::Writer writer = PMUKIT_TRY(perfdata::Writer::create(std::move(output), recorder_.events(),
                                                                  std::move(features), std::move(options)));
    // A rank's switched files are merged with each other, where a rank may not come twice.
    if (const std::optional<Rank> rank = own_rank(); rank && !job_.switch_output.is_on())
      PMUKIT_TRY(writer.append(perfdata::rank_record(*rank, recorder_.events().front())));
    recorder_.begin_file(std::move(writer));
    file_start_ = Clock::now();
    return {};
  }

  Result<void> end_file() {
    record::Summary summary = PMUKIT_TRY(recorder_.end_file());
    if (job_.switch_output.is_on()) summary.name = PMUKIT_TRY(rename_by_time(job_.output));
    wrote_a_file_ = true;
    has_gaps_ = has_gaps_ || !summary.gaps.empty();
    for (const std::string& gap : summary.gaps) cli::say(gap);
    for (const std::string& note : summary.notes) cli::say(note);
    listener_.wrote_file(summary);
    if (job_.quiet) return {};
    if (summary.truncated * 100 > summary.samples && !job_.settings.wall_clock)
      cli::say(format("{} stacks don't reach their root, and end in [truncated]", summary.truncated));
    cli::say(format("wrote {} samples ({} lost, {:.2f} MB) to {}", summary.samples, summary.lost,
                    static_cast<double>(summary.bytes) / 1e6, summary.name));
    return {};
  }

  bool is_time_to_switch() {
    const SwitchOutput& when = job_.switch_output;
    signalfd_siginfo signal{};
    return (when.on_signal && read(switch_signal_.get(), &signal, sizeof signal) > 0) ||
           (when.bytes && recorder_.sample_bytes() >= *when.bytes) ||
           (when.period && Clock::now() - file_start_ >= *when.period);
  }

  /// Until the command ends; or without one, until the tasks do or the user interrupts.
  bool is_over() {
    const bool tasks_have_ended = sampler_.tasks_have_ended();
    if (told_to_stop_) return true;
    if (running_child() != nullptr) return false;
    const bool outlasts_command = child_ == nullptr || (job_.wait_all && sampler_.is_of_command());
    return !outlasts_command || tasks_have_ended || launcher_.interruption() != 0;
  }

  Result<void> start_sampling() {
    start_due_.reset();
    has_sampled_ = true;
    return recorder_.start_sampling();
  }

  Result<void> obey(launch::Request request) {
    if (request == launch::Request::enable) return start_sampling();
    told_to_stop_ = told_to_stop_ || request == launch::Request::stop;
    return recorder_.pause_sampling();
  }

  Result<void> serve_control() {
    Result<void> obeyed;
    control_.serve({.obey = [&](launch::Request request) { obeyed = obeyed ? obey(request) : obeyed; },
                    .note = [](const Error& note) { cli::say(note.message()); }});
    return obeyed;
  }

  void wait_until(Clock::time_point deadline) {
    if (start_due_) deadline = std::min(deadline, *start_due_);
    if (job_.switch_output.period) deadline = std::min(deadline, file_start_ + *job_.switch_output.period);
    const std::span<pollfd> rings = sampler_.watched();
    std::vector<pollfd> watched(rings.begin(), rings.end());
    watched.push_back({.fd = switch_signal_.get(), .events = POLLIN});
    control_.add_watched(watched);
    launcher_.wait(running_child(), deadline, watched);
    std::copy_n(watched.begin(), rings.size(), rings.begin());
  }

  Result<void> keep_draining() {
    if (job_.delay.count() != 0) start_due_ = Clock::now() + job_.delay;
    while (!is_over()) {
      if (start_due_ && Clock::now() >= *start_due_) PMUKIT_TRY(start_sampling());
      PMUKIT_TRY(serve_control());
      const Clock::time_point deadline = Clock::now() + PMUKIT_TRY(recorder_.drain());
      if (is_time_to_switch()) {
        PMUKIT_TRY(end_file());
        PMUKIT_TRY(begin_file(PMUKIT_TRY(claim_output(job_))));
        PMUKIT_TRY(recorder_.writer().commit());
      }
      if (!is_over()) wait_until(deadline);
    }
    if (!has_sampled_) {
      recorder_.add_gap(job_.start_disabled ? launch::Control::never_enabled()
                                            : Error{ErrorKind::usage, "it ended before the delay of -D did",
                                                    "give a shorter one"});
    }
    return {};
  }

  const RecordJob& job_;
  const RecordListener& listener_;
  launch::Launcher& launcher_;
  launch::Child* child_;
  launch::Control control_;
  record::Sampler& sampler_;
  record::Recorder recorder_;
  Fd switch_signal_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point file_start_;
  std::optional<Clock::time_point> start_due_;  // The end of -D's delay.
  bool has_sampled_ = false;
  bool told_to_stop_ = false;
  bool has_gaps_ = false;
  bool wrote_a_file_ = false;
};

Result<int> run_record_command(cli::Arguments arguments) {
  const std::optional<RecordJob> job = PMUKIT_TRY(parse_record_flags(arguments));
  return job ? run_record(*job) : 0;
}

}  // namespace

Result<int> run_record(const RecordJob& job, const RecordListener& listener) {
  // First, while every descriptor that it could name is the user's.
  launch::Control control =
      PMUKIT_TRY(launch::Control::open(job.control, job.start_disabled && !job.query.command.empty()));
  OutputFile output =
      PMUKIT_TRY(claim_output(job));  // It may wait for a FIFO's reader, so signals come later.
  cli::CountingProcess process;
  std::optional<launch::Child> child;
  if (!job.query.command.empty()) {
    const launch::Streams streams{.output = output.shares(STDOUT_FILENO) ? STDERR_FILENO : -1};
    child.emplace(PMUKIT_TRY(process.launcher().prepare(job.query.command, streams, control.variables())));
  }
  Query query = job.query;
  if (child && !query.target && count::watches_symbol(*job.platform, query)) {
    PMUKIT_TRY(child->hold_after_exec());
    query.target = {.processes = {child->pid()}, .inherit = query.inherit};
  }

  int status = 0;
  Clock::duration elapsed{};
  Result<record::CacheUpdate> update;
  {
    record::Sampler sampler = PMUKIT_TRY(
        record::Sampler::open(kernel::live(), *job.platform, query, job.settings, child ? child->pid() : 0));
    for (const Error& note : sampler.notes()) cli::say_note(note, job.quiet);
    Recording recording(job, listener, process.launcher(), child ? &*child : nullptr, std::move(control),
                        sampler);
    status = PMUKIT_TRY(recording.run(std::move(output)));
    if (job.keep_binaries && recording.wrote_a_file()) update = recording.cache_update();
    elapsed = recording.elapsed();
  }
  const Result<void> kept = update ? keep_binaries(*update, elapsed) : fail(update.error());
  if (!kept) cli::say(kept.error().message());
  return status;
}

extern const cli::Command record_helper = {
    .name = "record", .run = run_record_command, .failure_status = cli::kExitOwnFailure};

}  // namespace pmukit::commands
