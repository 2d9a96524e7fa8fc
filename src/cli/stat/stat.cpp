#include "stat.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <set>

#include "base/format.hpp"
#include "cli/shared/counting/process.hpp"
#include "count/regions/collector.hpp"
#include "count/saved/writer.hpp"
#include "count/uncore_once.hpp"
#include "plot.hpp"
#include "printer.hpp"
#include "report.hpp"

namespace pmukit::commands {
namespace {

/// Prints a live run, and saves it for `stat record`.
class LivePrinter final : public StatPrinter {
 public:
  LivePrinter(const StatInvocation& invocation, StatFrontEnd& front_end, std::optional<OutputFile> file,
              std::optional<Rank> rank)
      : StatPrinter(invocation, front_end, std::move(file)), rank_(std::move(rank)) {}

  void save_to(OutputFile file) {
    writer_.emplace(std::move(file), saved::Header{.host = host_name(),
                                                   .rank = rank_,
                                                   .cpu = invocation_.common.platform_options().cpu,
                                                   .query = invocation_.query,
                                                   .schedule = invocation_.schedule});
  }

  void offer_regions(const Platform& platform) {
    if (invocation_.no_regions || invocation_.style.times_only || !(shows_regions() || writer_)) return;
    regions_.offer(platform,
                   {.platform = invocation_.common.platform_options(),
                    .query = invocation_.query,
                    .leaves_out_uncore = rank_ && rank_->local > 0},
                   invocation_.schedule);
  }

  [[nodiscard]] launch::Variables environment() const override { return regions_.environment(); }
  Result<void> after_run() override { return regions_.end_run(); }

  Result<void> adjust(count::Resolved& resolved) override {
    if (rank_ && rank_->local > 0) PMUKIT_TRY(count::leave_out_uncore(resolved, invocation_.query));
    if (writer_) writer_->begin(resolved);
    return {};
  }

  void note(const Error& note) override {
    if (!noted_.insert(note.message()).second) return;  // The regions repeat some.
    if (writer_) writer_->add_note(note);
    StatPrinter::note(note);
  }

  void counted(const count::Session& session, count::ViewIndex view, const Results& results) override {
    if (writer_) writer_->add_counts(session, view, results);
  }

  Result<void> report(const Results& results) override {
    if (results.time) return save_and_print(results);
    for (const Error& remark : regions_.notes()) note(remark);
    PMUKIT_TRY(save_and_print(results));
    const std::optional<Results> regions = regions_.take_results(results);
    return regions ? save_and_print(*regions) : Result<void>();
  }

  Result<int> end(Result<int> counted) {
    if (writer_) writer_->end(counted.value_or(cli::kExitOwnFailure));
    const int status = PMUKIT_TRY(std::move(counted));
    if (status == 128 + SIGPIPE) return status;
    PMUKIT_TRY(check_saved());
    return finish(status);
  }

 private:
  /// A file that can't be written is no reason to stop counts that are printed too.
  Result<void> save_and_print(const Results& results) {
    if (writer_) writer_->add_report(results);
    if (invocation_.silent) PMUKIT_TRY(check_saved());
    return StatPrinter::report(results);
  }

  [[nodiscard]] Result<void> check_saved() const {
    const std::optional<Error> failure = writer_ ? writer_->failure() : std::nullopt;
    if (!failure) return {};
    return fail(*failure);
  }

  std::optional<Rank> rank_;
  std::optional<saved::Writer> writer_;
  count::RegionCollector regions_;
  std::set<std::string> noted_;
};

/// If standard error is closed, messages would go to whatever is opened next: the results, or the command's
/// signal to start.
Result<void> occupy_standard_error() {
  if (fcntl(STDERR_FILENO, F_GETFD) >= 0) return {};
  Fd nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  if (nothing.get() == STDERR_FILENO) {
    static_cast<void>(nothing.release());
  } else if (dup3(nothing.get(), STDERR_FILENO, O_CLOEXEC) < 0) {
    return fail_errno(errno, "open", "/dev/null");
  }
  return {};
}

/// Counts that go down a pipe have it to themselves: the command's output then goes to standard error.
Result<void> make_way_for(const OutputFile& counts, StatInvocation& invocation) {
  if (counts.shares(STDERR_FILENO) && isatty(counts.fd()) == 0) {
    return fail(ErrorKind::usage, "it is also standard error, whose messages would spoil the counts",
                "send them elsewhere", counts.name());
  }
  if (!counts.shares(STDOUT_FILENO)) return {};
  invocation.silent = true;
  if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0) return fail_errno(errno, "redirect", "standard output");
  return {};
}

Result<int> count_live(StatInvocation invocation, StatFrontEnd& front_end) {
  const Platform platform = PMUKIT_TRY(invocation.common.counting_platform());
  std::optional<Rank> rank = own_rank();
  if (rank) invocation.style.rank = rank->number;
  invocation.gate.lacks_uncore = rank && rank->local > 0;
  const bool saves = invocation.mode == StatMode::record;
  // Ranks that append to one file mean to share it.
  std::optional<OutputFile> file = PMUKIT_TRY(claim_stat_output(
      invocation, invocation.append ? invocation.output : own_output_name(invocation.output),
      {.kind = saves ? OutputKind::recording : OutputKind::text, .command = invocation.query.command}));
  std::optional<OutputFile> counts = saves ? std::exchange(file, std::nullopt) : std::nullopt;
  if (counts) PMUKIT_TRY(make_way_for(*counts, invocation));
  if (!file && fcntl(invocation.descriptor, F_GETFD) < 0)
    return fail_errno(errno, "write to", format("descriptor {}", invocation.descriptor));
  LivePrinter printer(invocation, front_end, std::move(file), std::move(rank));
  if (counts) printer.save_to(std::move(*counts));
  printer.offer_regions(platform);
  cli::CountingProcess process;
  return printer.end(count::run(kernel::live(), process.launcher(), platform, invocation.query,
                                invocation.schedule, printer));
}

}  // namespace

std::unique_ptr<StatLayout> StatFrontEnd::make_layout(const StatLayout::Context& context) {
  const StatStyle& style = context.style;
  if (style.plots) return make_stat_plot(context);
  if (style.perf_json || !style.separator.empty()) return make_stat_perf(context);
  return style.format == cli::Format::table ? make_stat_table(context) : make_stat_records(context);
}

Result<int> run_stat(cli::Arguments arguments, StatFrontEnd& front_end) {
  std::optional<StatInvocation> invocation = PMUKIT_TRY(parse_stat_flags(arguments));
  if (!invocation) return 0;
  PMUKIT_TRY(front_end.adjust(*invocation));
  PMUKIT_TRY(occupy_standard_error());
  return (invocation->mode == StatMode::report ? report_saved_counts : count_live)(std::move(*invocation),
                                                                                   front_end);
}

extern const cli::Command stat_command = {"stat", kStatSummary,
                                          [](cli::Arguments arguments) {
                                            StatFrontEnd own;
                                            return run_stat(arguments, own);
                                          },
                                          cli::kExitOwnFailure};

}  // namespace pmukit::commands
