// `pmukit report`. It is a program of its own because elfutils and zstd take time to load.
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>

#include "base/format.hpp"
#include "base/output_file.hpp"
#include "cli/report/helper/request.hpp"
#include "cli/report/helper/tables.hpp"
#include "profile/export/export.hpp"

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
  profile::Profile profile{request.profile};
  const auto stream = PMUKIT_TRY(
      profile::SampleStream::open(PMUKIT_TRY(perfdata::Reader::open(path)), profile.frames, request.stream));
  PMUKIT_TRY(profile.add(*stream));
  for (const std::string& note : profile.notes) {
    cli::say(request.baseline.empty() ? note : format("{}: {}", path, note));
  }
  return profile;
}

Result<std::string> export_stacks(const ReportRequest& request, const profile::Profile& profile,
                                  std::span<const profile::EventId> events) {
  const auto sampled = std::ranges::find_if(
      events, [&](profile::EventId id) { return profile.events[id].total.samples != 0; });
  const profile::EventId event = sampled == events.end() ? events[0] : *sampled;
  if (events.size() > 1) {
    cli::say(
        format("this format holds one event: {}; choose another with --event", profile.events[event].name));
  }
  const std::vector<profile::StackId> stacks = profile.select_stacks(event, request.query.filter);
  if (request.export_as == Export::pprof) return to_pprof(profile, event, stacks);
  if (request.export_as == Export::folded) {
    return to_folded(profile, stacks,
                     request.by_period ? &profile::Weight::period : &profile::Weight::samples);
  }
  return to_flame_graph(profile, event, stacks, request.input.substr(request.input.rfind('/') + 1),
                        request.least_percent.value_or(kLeastFlamePercent));
}

Result<void> check_samples(const ReportRequest& request, const profile::Profile& profile,
                           std::span<const profile::EventId> events) {
  bool has_stacks = false;
  for (const profile::EventId id : events) {
    const profile::Event& event = profile.events[id];
    has_stacks = has_stacks || event.has_stacks();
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
  OutputFile output = PMUKIT_TRY(OutputFile::claim(
      request.output, {.kind = OutputKind::report,
                       .inputs = {request.input, request.baseline, request.stream.sources.kallsyms}}));
  if (request.export_as == Export::pprof && isatty(output.fd()) != 0) {
    return fail(ErrorKind::usage, "pprof's format is binary", "write it to a file with -o");
  }
  const profile::Profile profile = PMUKIT_TRY(read_profile(request.input, request));
  const std::vector<profile::EventId> events = PMUKIT_TRY(profile.find_events(request.event));
  PMUKIT_TRY(check_samples(request, profile, events));
  std::optional<profile::Profile> baseline;
  if (!request.baseline.empty()) baseline = PMUKIT_TRY(read_profile(request.baseline, request));

  if (request.export_as != Export::none) {
    const std::string bytes = PMUKIT_TRY(export_stacks(request, profile, events));
    PMUKIT_TRY(write_all(output.fd(), bytes, output.name()));
  } else if (baseline) {
    PMUKIT_TRY(print_differences(output.fd(), request, *baseline, profile, events));
  } else {
    PMUKIT_TRY(print_rows(output.fd(), request, profile, events));
  }
  PMUKIT_TRY(output.commit());
  return 0;
}

}  // namespace

extern const cli::Command report_helper;
const cli::Command report_helper = {.name = "report", .run = run_report};

}  // namespace pmukit::commands
