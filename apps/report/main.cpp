// `pmukit report`. It is a program of its own because elfutils and zstd take time to load.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/file.hpp"
#include "base/format.hpp"
#include "profile/export/export.hpp"
#include "request.hpp"
#include "tables.hpp"

namespace pmukit::commands {
namespace {

/// A flame graph leaves out frames under this share, which keeps the page small.
constexpr double kLeastFlamePercent = 0.001;

Result<void> prepare_process(const ReportRequest& request) {
  // elfutils asks those servers whenever the variable is set, as some distributions have it by default.
  constexpr const char* kServers = "DEBUGINFOD_URLS";
  if (!request.debuginfod) unsetenv(kServers);
  if (request.debuginfod && std::getenv(kServers) == nullptr) {
    return fail(ErrorKind::usage, "--debuginfod has no server to ask", "name one in DEBUGINFOD_URLS");
  }
  // It also keeps each debug file open.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  return {};
}

Result<profile::Profile> read_profile(const std::string& path, const ReportRequest& request) {
  if (path == "-" && isatty(STDIN_FILENO) != 0) {
    return fail(ErrorKind::usage, "standard input is a terminal", "pipe a recording in, or name its file");
  }
  profile::Profile profile =
      PMUKIT_TRY(profile::load(PMUKIT_TRY(perfdata::Reader::open(path)), request.load));
  for (const std::string& note : profile.notes) {
    cli::say(request.baseline.empty() ? note : format("{}: {}", path, note));
  }
  return profile;
}

Result<Fd> open_output(const ReportRequest& request) {
  const std::string& path = request.output;
  if (path.empty() || path == "-") {
    if (request.export_as == Export::pprof && isatty(STDOUT_FILENO) != 0) {
      return fail(ErrorKind::usage, "pprof's format is binary", "write it to a file with -o");
    }
    return Fd(dup(STDOUT_FILENO));
  }
  // In `record`, -o names the recording, so the slip is an easy one.
  if (perfdata::is_recording(path)) {
    return fail(ErrorKind::usage, "-o would overwrite a recording", "to read it, use -i", path);
  }
  Fd fd(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!fd) return fail_errno(errno, "write", path);
  return fd;
}

Result<std::string> export_stacks(const ReportRequest& request, const profile::Profile& profile,
                                  std::span<const profile::Id> events) {
  const auto sampled =
      std::ranges::find_if(events, [&](profile::Id id) { return profile.events[id].total.samples != 0; });
  const profile::Id event = sampled == events.end() ? events[0] : *sampled;
  if (events.size() > 1) {
    cli::say(
        format("this format holds one event: {}; choose another with --event", profile.events[event].name));
  }
  const std::vector<profile::Id> stacks = select_stacks(profile, event, request.query.filter);
  if (request.export_as == Export::pprof) return to_pprof(profile, event, stacks);
  if (request.export_as == Export::folded) {
    return to_folded(profile, stacks,
                     request.by_period ? &profile::Weight::period : &profile::Weight::samples);
  }
  return to_flame_graph(profile, event, stacks, request.input.substr(request.input.rfind('/') + 1),
                        request.least_percent.value_or(kLeastFlamePercent));
}

Result<void> check_samples(const ReportRequest& request, const profile::Profile& profile,
                           std::span<const profile::Id> events) {
  bool has_stacks = false;
  for (const profile::Id id : events) {
    const profile::EventTotals& event = profile.events[id];
    has_stacks = has_stacks || event.has_stacks;
    if (event.total.samples == 0) cli::say(format("the recording has no samples of {}", event.name));
  }
  if (has_stacks || request.query.relation == profile::Relation::none) return {};
  return fail(ErrorKind::usage, "the recording has no stacks", "record with -g or --call-graph dwarf",
              request.input);
}

Result<int> run_report(cli::Arguments arguments) {
  const std::optional<ReportRequest> parsed = PMUKIT_TRY(parse_report_request(arguments));
  if (!parsed) return 0;
  const ReportRequest& request = *parsed;
  PMUKIT_TRY(prepare_process(request));
  const profile::Profile profile = PMUKIT_TRY(read_profile(request.input, request));
  const std::vector<profile::Id> events = PMUKIT_TRY(find_events(profile, request.event));
  PMUKIT_TRY(check_samples(request, profile, events));
  std::optional<profile::Profile> baseline;
  if (!request.baseline.empty()) baseline = PMUKIT_TRY(read_profile(request.baseline, request));

  const Fd output = PMUKIT_TRY(open_output(request));
  if (request.export_as != Export::none) {
    const std::string bytes = PMUKIT_TRY(export_stacks(request, profile, events));
    PMUKIT_TRY(write_all(output.get(), bytes, request.output.empty() ? "standard output" : request.output));
  } else if (baseline) {
    PMUKIT_TRY(print_differences(output.get(), request, *baseline, profile, events));
  } else {
    PMUKIT_TRY(print_rows(output.get(), request, profile, events));
  }
  return 0;
}

}  // namespace
}  // namespace pmukit::commands

int main(int argc, char** argv) {
  const pmukit::cli::Arguments arguments(argv, static_cast<std::size_t>(argc));
  return pmukit::cli::run({.run = pmukit::commands::run_report}, arguments.subspan(argc > 0 ? 1 : 0));
}
