// `perf record`.
#include <sys/stat.h>
#include <unistd.h>

#include "base/format.hpp"
#include "base/utf8.hpp"
#include "cli/compat/counting/tools.hpp"

namespace pmukit::commands {
namespace {

/// perf writes to such a pipe unasked. One that has the messages too is a log's.
bool output_is_own_pipe() {
  struct stat output {};
  struct stat messages {};
  return fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode) &&
         (fstat(STDERR_FILENO, &messages) != 0 || messages.st_ino != output.st_ino);
}

}  // namespace

Result<int> run_perf_record(CommandLine& line) {
  if (!line.has("--pfm-events")) line.pass("--dialect", "perf");
  const bool has_tasks = line.has("--pid") || line.has("--tid") || line.has("--uid");
  if (has_tasks) std::erase(line.words, "--all-cpus");
  if (!has_tasks && line.operands.empty()) line.pass("--all-cpus");
  if (!line.has("--output") && output_is_own_pipe()) line.pass("--output", "-");
  line.pass("--quiet");
  const std::optional<RecordJob> job = PMUKIT_TRY(parse_record_flags(line.arguments()));
  if (!job || line.has("--dry-run")) return 0;

  bool wrote_file = false;
  RecordListener listener;
  listener.wrote_file = [&](const record::Summary& summary) {
    wrote_file = true;
    if (line.has("--quiet")) return;
    const std::string name = job->output == "-" ? "-" : utf8::printable(summary.name);
    std::string text = job->switch_output.is_on() ? format("[ perf record: Dump {} ]\n", name) : "";
    append(text, "[ perf record: Captured and wrote {:.3f} MB {} ({} samples) ]\n",
           static_cast<double>(summary.bytes) / (1 << 20), name, summary.samples);
    static_cast<void>(write_all(STDERR_FILENO, text, "standard error"));
  };
  const int command_status = PMUKIT_TRY(run_record(*job, listener));
  return wrote_file ? command_status : kPerfStatuses.failure;
}

}  // namespace pmukit::commands
