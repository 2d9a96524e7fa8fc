// The formats of `report` and `diff` that keep each sample: the viewer's page, and the Firefox Profiler's
// file. They have a program of their own because Capstone takes time to load. Its first argument is the
// command.
#include "profile/export/viewer/viewer.hpp"

#include <unistd.h>

#include "base/format.hpp"
#include "cli/report/helper/request.hpp"
#include "cli/report/helper/stacks.hpp"
#include "profile/aggregate/diff.hpp"
#include "profile/export/firefox.hpp"

namespace pmukit::commands {
namespace {

using profile::EventId;
using profile::Timeline;

/// Adds up recordings, and returns the command that made the first. `code` may be null.
Result<std::string> read_timeline(std::span<const std::string> paths, const ReportRequest& request,
                                  Timeline& timeline, profile::EmbeddedCode* code) {
  std::string command;
  for (const std::string& path : paths) {
    const auto stream = PMUKIT_TRY(request.recording.open(path, timeline.profile.frames));
    if (request.header) PMUKIT_TRY(write_all(STDERR_FILENO, describe_header(*stream), "the header"));
    const profile::SampledCode sampled = PMUKIT_TRY(timeline.add(*stream));
    if (code != nullptr) code->add(sampled, timeline.profile, stream->recording().written_at());
    if (command.empty()) command = stream->recording().metadata().text(perfdata::Feature::command_line);
  }
  timeline.profile.note_truncated_stacks();
  for (const std::string& note : timeline.profile.notes)
    request.recording.say(request.baseline.empty() ? note : format("{}: {}", paths[0], note));
  return command;
}

/// Drops the samples that the request leaves out, and says so if that is all of an event's.
void keep_requested(Timeline& timeline, std::span<const EventId> events, const ReportRequest& request) {
  timeline.keep(events, request.query.filter);
  for (const EventId id : events) {
    if (std::ranges::find(timeline.tracks, id, &profile::Track::event) != timeline.tracks.end()) continue;
    const profile::Event& event = timeline.profile.events[id];
    request.recording.say(event.total.samples == 0 ? format("the recording has no samples of {}", event.name)
                                                   : format("no sample of {} is left to show", event.name));
  }
}

Result<std::string> export_for_firefox(const ReportRequest& request) {
  Timeline timeline(request.profile);
  const std::string command = PMUKIT_TRY(read_timeline(request.recording.inputs, request, timeline, nullptr));
  const EventId event =
      choose_one_event(request, timeline.profile, PMUKIT_TRY(timeline.profile.find_events(request.event)));
  keep_requested(timeline, {&event, 1}, request);
  if (timeline.tracks.empty())
    return fail(ErrorKind::bad_input, "the Firefox Profiler can't open a profile without samples");
  return to_firefox(timeline, event, command);
}

Result<std::string> export_page(const ReportRequest& request) {
  const profile::StreamOptions& reading = request.recording.stream;
  Timeline timeline(request.profile);
  profile::EmbeddedCode code({reading.naming, reading.sources.root, !request.no_source});
  std::string command = PMUKIT_TRY(read_timeline(request.recording.inputs, request, timeline, &code));
  const std::vector<EventId> events = PMUKIT_TRY(timeline.profile.find_events(request.event));
  keep_requested(timeline, events, request);

  Timeline baseline(request.profile);
  std::vector<EventId> baseline_events;
  if (!request.baseline.empty()) {
    PMUKIT_TRY(read_timeline({&request.baseline, 1}, request, baseline, nullptr));
    for (const EventId id : events)
      baseline_events.push_back(PMUKIT_TRY(counterpart(baseline.profile, timeline.profile.events[id])));
    baseline.keep(baseline_events, request.query.filter);
  }
  return profile::to_viewer({timeline, code, events, request.baseline.empty() ? nullptr : &baseline,
                             baseline_events, std::move(command), request.least_percent.value_or(0)});
}

Result<int> run_viewer(cli::Arguments arguments) {
  const std::string_view command = arguments.empty() ? "" : arguments[0];
  if (command != "report" && command != "diff")
    return fail(ErrorKind::usage, "this program is a part of others", "run `pmukit report --format html`");
  const std::optional<ReportRequest> request =
      PMUKIT_TRY((command == "diff" ? parse_diff_request : parse_report_request)(arguments.subspan(1)));
  if (!request) return 0;
  OutputFile output = PMUKIT_TRY(request->recording.claim_output(OutputMode::whole, request->baseline));
  const bool is_page = request->export_as == Export::html;
  if (!is_page && cli::terminal_width(output.fd()))
    return fail(ErrorKind::usage, "the Firefox Profiler's format is compressed",
                "write it to a file with -o");
  const std::string bytes = PMUKIT_TRY((is_page ? export_page : export_for_firefox)(*request));
  PMUKIT_TRY(write_all(output.fd(), bytes, "the report"));
  PMUKIT_TRY(output.commit());
  return 0;
}

}  // namespace

extern const cli::Command viewer_helper;
const cli::Command viewer_helper = {.name = "report", .run = run_viewer};

}  // namespace pmukit::commands
