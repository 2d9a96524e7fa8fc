#include "stat/stat.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/file.hpp"
#include "base/format.hpp"
#include "flags.hpp"

namespace pmukit::commands {
namespace {

class StatPrinter final : public stat::Observer {
 public:
  StatPrinter(int fd, const stat::Request& request, const StatStyle& style) {
    const bool as_perf = style.perf_json || !style.separator.empty();
    const auto make = as_perf                              ? make_stat_perf
                      : style.format == cli::Format::table ? make_stat_table
                                                           : make_stat_records;
    layout_ = make(fd, request, style);
  }
  void note(const Error& note) override { cli::say(note.message()); }
  Result<void> report(const stat::Report& report) override { return layout_->write(report); }

 private:
  std::unique_ptr<StatLayout> layout_;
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

Result<Fd> open_stat_output(const StatInvocation& invocation) {
  if (invocation.output.empty()) {
    Fd copy(fcntl(invocation.descriptor, F_DUPFD_CLOEXEC, 3));
    if (!copy)
      return fail_errno(errno == EINVAL ? EMFILE : errno, "write to",
                        format("descriptor {}", invocation.descriptor));
    return copy;
  }
  constexpr int kForWriting = O_WRONLY | O_CREAT | O_CLOEXEC;
  Fd file(open(invocation.output.c_str(), kForWriting | (invocation.append ? O_APPEND : O_TRUNC), 0666));
  if (!file) return fail_errno(errno, "write to", invocation.output);
  return file;
}

Result<int> run_stat(cli::Arguments arguments) {
  const std::optional<StatInvocation> invocation = PMUKIT_TRY(parse_stat_flags(arguments));
  if (!invocation) return 0;
  PMUKIT_TRY(occupy_standard_error());
  const Platform platform = PMUKIT_TRY(invocation->common.counting_platform());
  const Fd output = PMUKIT_TRY(open_stat_output(*invocation));
  StatPrinter printer(output.get(), invocation->request, invocation->style);
  return stat::count_events(kernel::live(), platform, invocation->request, printer);
}

}  // namespace

extern const cli::Command stat_command = {"stat", kStatSummary, run_stat, cli::kExitOwnFailure};

}  // namespace pmukit::commands
