#include "stat.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/format.hpp"
#include "base/output_file.hpp"
#include "cli/shared/counting/process.hpp"
#include "count/run/run.hpp"
#include "events/metrics/metrics.hpp"
#include "os/diagnose/diagnose.hpp"

namespace pmukit::commands {
namespace {

class StatPrinter final : public count::Observer {
 public:
  StatPrinter(const StatInvocation& invocation, StatFrontEnd& front_end, int fd, OutputFile* file)
      : invocation_(invocation),
        front_end_(front_end),
        file_(file),
        layout_(front_end.make_layout({fd, invocation.query, invocation.schedule, invocation.style})) {}

  void note(const Error& note) override {
    if (!invocation_.quiet || !diagnose::is_about_machine(note)) front_end_.note(note);
  }

  Result<void> report(const Results& results) override {
    if (!results.time && had_intervals_ && !invocation_.style.summary) return {};
    had_intervals_ = true;
    PMUKIT_TRY(layout_->write(results));
    return file_ != nullptr ? file_->commit() : Result<void>();
  }

 private:
  const StatInvocation& invocation_;
  StatFrontEnd& front_end_;
  OutputFile* file_;  // Null for a descriptor that we were given.
  std::unique_ptr<StatLayout> layout_;
  bool had_intervals_ = false;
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

Result<OutputFile> claim_stat_output(const StatInvocation& invocation) {
  OutputOptions options{.mode = invocation.schedule.interval ? OutputMode::streamed : OutputMode::whole,
                        .inputs = invocation.common.platform_options().catalogs,
                        .command = invocation.query.command};
  if (invocation.append) options.mode = OutputMode::append;
  for (const std::string& list : invocation.query.metrics) {
    for (const std::string_view selection : metrics::split_selections(list))
      options.inputs.emplace_back(selection);
  }
  return OutputFile::claim(invocation.output, std::move(options));
}

}  // namespace

std::unique_ptr<StatLayout> StatFrontEnd::make_layout(const StatLayout::Context& context) {
  const StatStyle& style = context.style;
  if (style.perf_json || !style.separator.empty()) return make_stat_perf(context);
  return style.format == cli::Format::table ? make_stat_table(context) : make_stat_records(context);
}

Result<int> run_stat(cli::Arguments arguments, StatFrontEnd& front_end) {
  std::optional<StatInvocation> invocation = PMUKIT_TRY(parse_stat_flags(arguments));
  if (!invocation) return 0;
  PMUKIT_TRY(front_end.adjust(*invocation));
  PMUKIT_TRY(occupy_standard_error());
  const Platform platform = PMUKIT_TRY(invocation->common.counting_platform());
  std::optional<OutputFile> file;
  if (!invocation->output.empty()) file = PMUKIT_TRY(claim_stat_output(*invocation));
  const int fd = file ? file->fd() : invocation->descriptor;
  if (fcntl(fd, F_GETFD) < 0) return fail_errno(errno, "write to", format("descriptor {}", fd));
  StatPrinter printer(*invocation, front_end, fd, file ? &*file : nullptr);
  cli::CountingProcess process;
  return count::run(kernel::live(), process.launcher(), platform, invocation->query, invocation->schedule,
                    printer);
}

extern const cli::Command stat_command = {"stat", kStatSummary,
                                          [](cli::Arguments arguments) {
                                            StatFrontEnd own;
                                            return run_stat(arguments, own);
                                          },
                                          cli::kExitOwnFailure};

}  // namespace pmukit::commands
