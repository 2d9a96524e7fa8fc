// OProfile's `operf`. A session is the recordings in samples/current: 1.data, and one more for each --append.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/format.hpp"
#include "cli/compat/counting/tools.hpp"
#include "compat/commands/oprofile_flags.hpp"

namespace pmukit::commands {
namespace {

namespace fs = std::filesystem;

/// As operf does, a new session makes the current one the previous, and the one before that goes.
Result<void> add_to_session(const std::string& samples, const std::string& recording, bool appends) {
  const std::string current = samples + "/current";
  std::error_code error;
  if (!appends && exists(current)) {
    fs::remove_all(samples + "/previous", error);
    if (!error) fs::rename(current, samples + "/previous", error);
  }
  if (!error) fs::create_directory(current, error);
  std::size_t number = 1;
  while (exists(format("{}/{}.data", current, number))) ++number;
  if (!error) fs::rename(recording, format("{}/{}.data", current, number), error);
  if (!error) return {};
  return fail(ErrorKind::system, "can't update the session: " + error.message(),
              format("`pmukit report -i {}` reads this recording", recording), samples);
}

void say_as_operf(std::string_view text) {
  static_cast<void>(write_all(STDERR_FILENO, text, "standard error"));
}

Result<int> record_session(const CommandLine& line, const RecordJob& job, const std::string& samples) {
  bool wrote = false;
  RecordListener listener{.wrote_file = [&](const record::Summary&) { wrote = true; }};
  listener.started = [&] {
    if (line.operands.empty())
      static_cast<void>(
          cli::print(format("operf: Press Ctl-c or 'kill -SIGINT {}' to stop profiling\n", getpid())));
    say_as_operf("operf: Profiler started\n");
  };
  PMUKIT_TRY(run_record(job, listener));
  if (!wrote) return kOprofileStatuses.failure;
  PMUKIT_TRY(add_to_session(samples, job.output, line.has("--append")));
  say_as_operf("\nProfiling done.\n");
  return 0;
}

}  // namespace

Result<int> run_operf(CommandLine& line) {
  if (std::ranges::count(std::array{line.has("--system-wide"), line.has("--pid"), !line.operands.empty()},
                         true) != 1)
    return fail(ErrorKind::usage, "operf needs exactly one thing to sample",
                "give a command, --pid or --system-wide");
  if (const auto session = line.value("--session-dir"); session && !is_folder(*session))
    return fail(ErrorKind::usage, "the session's folder doesn't exist", "make it first", *session);
  const std::string samples = compat::samples_folder(line);
  line.pass("--output", samples + "/incoming.data");
  line.pass("--dialect", "operf");
  line.pass("--quiet");
  if (!line.has("--events")) line.pass("--count", "100000");
  const std::optional<RecordJob> job = PMUKIT_TRY(parse_record_flags(line.arguments()));
  if (!job) return 0;

  std::error_code error;
  const bool is_new = fs::create_directories(samples, error);
  if (error) return fail_errno(error.value(), "make", samples);
  Result<int> status = record_session(line, *job, samples);
  // A run that was refused leaves nothing. Only an empty folder can be removed so.
  if (is_new && rmdir(samples.c_str()) == 0 && !line.has("--session-dir")) rmdir("oprofile_data");
  return status;
}

}  // namespace pmukit::commands
