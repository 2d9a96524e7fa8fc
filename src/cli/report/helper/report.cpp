// `pmukit report` and `pmukit diff`. They are programs of their own because elfutils and zstd take time to
// load.
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "base/format.hpp"
#include "base/rank.hpp"
#include "cli/report/helper/job_files.hpp"
#include "cli/report/helper/stacks.hpp"
#include "cli/report/helper/tables.hpp"
#include "cli/shared/pager.hpp"

namespace pmukit::commands {
namespace {

using profile::EventId;
using profile::Profile;
using profile::Unit;

/// Adds up recordings, and appends their headers to `headers`.
Result<Profile> read_profile(std::span<const std::string> paths, const ReportRequest& request,
                             std::string& headers) {
  Profile profile{request.profile};
  JobFiles job;
  for (const std::string& path : paths) {
    const auto stream = PMUKIT_TRY(request.recording.open(path, profile.frames));
    if (request.header || request.header_only) headers += describe_header(*stream);
    if (!request.header_only) PMUKIT_TRY(profile.add(*stream));
    if (paths.size() > 1) PMUKIT_TRY(job.add(*stream, std::exchange(profile.notes, {})));
  }
  if (paths.size() > 1) profile.notes = job.notes();
  profile.note_truncated_stacks();
  for (const std::string& note : profile.notes) {
    request.recording.say(request.baseline.empty() || paths.size() > 1 ? note
                                                                       : format("{}: {}", paths[0], note));
  }
  return profile;
}

Result<void> check_samples(const ReportRequest& request, const Profile& profile,
                           std::span<const EventId> events) {
  bool has_stacks = false;
  bool has_branches = false;
  for (const EventId id : events) {
    const profile::Event& event = profile.events[id];
    has_stacks = has_stacks || event.has_stacks();
    has_branches = has_branches || (event.has(PERF_SAMPLE_BRANCH_STACK) && !event.has_lbr_calls());
    if (event.total.samples == 0)
      request.recording.say(format("the recording has no samples of {}", event.name));
  }
  if (has_branches && request.profile.unit != Unit::branch)
    request.recording.say("the recording has branch stacks; -b shows them");
  if (has_stacks || request.query.relation == profile::Relation::none) return {};
  return fail(ErrorKind::usage, "the recording has no stacks", "record with -g", request.recording.inputs[0]);
}

/// Whether to show the events side by side. Unasked, people get that for a group which was sampled as one.
bool shows_group(const ReportRequest& request, const Profile& profile, std::span<const EventId> events) {
  const bool is_plain = request.format == cli::Format::table && request.profile.unit == Unit::event &&
                        !request.query.keep_stacks && !request.query.by_inclusive;
  return request.group || (is_plain && events.size() > 1 && std::ranges::all_of(events, [&](EventId id) {
                             return profile.events[id].has(PERF_SAMPLE_READ);
                           }));
}

Result<void> write_report(ReportOutput output, const ReportRequest& request) {
  if (request.tasks) return print_tasks(output, request);
  std::string headers;
  const Profile profile = PMUKIT_TRY(read_profile(request.recording.inputs, request, headers));
  const bool headers_fit =
      request.header_only || (request.format == cli::Format::table && request.export_as == Export::none);
  PMUKIT_TRY(write_all(headers_fit ? output.fd : STDERR_FILENO, headers, "the report"));
  if (request.header_only) return {};

  const std::vector<EventId> events = PMUKIT_TRY(profile.find_events(request.event));
  PMUKIT_TRY(check_samples(request, profile, events));
  if (request.export_as != Export::none)
    return write_all(output.fd, PMUKIT_TRY(export_stacks(request, profile, events)), "the report");
  if (!request.baseline.empty()) {
    const Profile baseline =
        PMUKIT_TRY(read_profile(PMUKIT_TRY(expand_input_names({&request.baseline, 1})), request, headers));
    return print_differences(output, request, baseline, profile, events);
  }
  return (shows_group(request, profile, events) ? print_group : print_rows)(output, request, profile, events);
}

Result<void> page_report(const ReportRequest& request, std::size_t width) {
  const Fd text(memfd_create("report", MFD_CLOEXEC));
  if (!text) return fail_errno(errno, "hold", "the report");
  PMUKIT_TRY(write_report({text.get(), width}, request));
  lseek(text.get(), 0, SEEK_SET);
  return cli::print_paged(PMUKIT_TRY(read_text(text.get(), "the report")));
}

Result<int> run_request(const char* command, cli::Arguments arguments,
                        Result<std::optional<ReportRequest>> parsed) {
  const std::optional<ReportRequest> request = PMUKIT_TRY(std::move(parsed));
  if (!request) return 0;
  if (keeps_samples(request->export_as) && !request->header_only) {
    std::vector<const char*> words = {command};
    words.insert(words.end(), arguments.begin(), arguments.end());
    return cli::exec_helper("viewer", words);
  }
  OutputFile output = PMUKIT_TRY(request->recording.claim_output(OutputMode::whole, request->baseline));
  const std::optional<std::size_t> width = cli::terminal_width(output.fd());
  if (request->export_as == Export::pprof && width) {
    return fail(ErrorKind::usage, "pprof's format is binary", "write it to a file with -o");
  }
  const bool is_table = request->format == cli::Format::table && request->export_as == Export::none;
  PMUKIT_TRY(is_table && width && request->recording.output == "-" ? page_report(*request, *width)
                                                                   : write_report({output.fd()}, *request));
  PMUKIT_TRY(output.commit());
  return 0;
}

}  // namespace

extern const cli::Command report_helper;
const cli::Command report_helper = {.name = "report", .run = [](cli::Arguments arguments) {
                                      return run_request("report", arguments,
                                                         parse_report_request(arguments));
                                    }};

extern const cli::Command diff_helper;
const cli::Command diff_helper = {.name = "diff", .run = [](cli::Arguments arguments) {
                                    return run_request("diff", arguments, parse_diff_request(arguments));
                                  }};

}  // namespace pmukit::commands
