// `pmukit script`.
#include "base/text.hpp"
#include "cli/report/recording/recording_flags.hpp"
#include "cli/script/helper/printer.hpp"

namespace pmukit::commands {
namespace {

constexpr std::size_t kScriptBlockSize = std::size_t{128} << 10;

struct ScriptFlags {
  RecordingFlags recording;
  std::vector<std::string> fields;
  ScriptStyle style;
  std::optional<std::int64_t> most_frames;
  bool header = false;
};

/// Whether the sampled instruction is in one of the chosen functions and binaries.
bool is_chosen(profile::SampleStream& stream, const profile::Frames& frames,
               const profile::FrameFilter& filter) {
  if (filter.symbols.empty() && filter.dsos.empty()) return true;
  return std::ranges::any_of(stream.location().frames,
                             [&](profile::FrameId frame) { return filter.admits(frames, frame); });
}

Result<void> print_samples(const ScriptFlags& flags, OutputFile& output) {
  profile::Frames frames;
  const auto stream = PMUKIT_TRY(flags.recording.open(PMUKIT_TRY(flags.recording.only_input()), frames));
  PMUKIT_TRY(check_recorded(stream->events(), flags.fields));
  std::vector<Fields> fields;
  for (const perfdata::EventType& event : stream->events())
    fields.push_back(PMUKIT_TRY(Fields::choose(event, flags.fields)));
  SamplePrinter printer(*stream, frames, std::move(fields), flags.style);

  PMUKIT_TRY(output.commit());
  std::string text = flags.header ? describe_header(*stream) : "";
  while (const profile::Sample* sample = stream->next()) {
    if (sample->selected && is_chosen(*stream, frames, flags.recording.frames)) printer.print(*sample, text);
    if (text.size() < kScriptBlockSize) continue;
    PMUKIT_TRY(write_all(output.fd(), text, output.name()));
    text.clear();
  }
  PMUKIT_TRY(write_all(output.fd(), text, output.name()));
  flags.recording.say(stream->notes());
  return stream->status();
}

Result<int> run_script(cli::Arguments arguments) {
  cli::Options options("script",
                       "Print a recording's samples in order of time, in the layout of `perf script`.",
                       "pmukit script\n"
                       "pmukit script -F comm,tid,time,ip,sym --no-inline\n"
                       "pmukit script -F +pid --time 0,50%");
  ScriptFlags flags;
  profile::StreamOptions& stream = flags.recording.stream;
  flags.recording.add_files(options);
  options.option(
      "-F,--fields", "LIST", flags.fields,
      "Any of comm, pid, tid, cpu, time, period, event, trace, addr, data_src, weight, ip, sym, symoff, "
      "dso, srcline, brstack, brstacksym, phys_addr; or +NAME and -NAME");
  options.flag("--ns", flags.style.nanoseconds, "Show times in nanoseconds");
  options.flag("-G,--hide-call-graph", flags.style.hides_stacks, "Leave out the stacks");
  options.option("--max-stack", "N", flags.most_frames, "Show only the innermost N addresses of a stack");
  options.flag("--show-switch-events", stream.switches, "Also show context switches");
  options.flag("--header", flags.header, "First describe the recording's machine and command");
  flags.recording.add_filters(options);
  flags.recording.add_inlines(options);
  flags.recording.add_symbols(options);
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;
  if (flags.most_frames.value_or(1) < 1)
    return fail(ErrorKind::usage, "--max-stack is under 1", "use -G for no stacks");
  if (flags.most_frames) flags.style.most_frames = static_cast<std::size_t>(*flags.most_frames);
  stream.in_time_order = true;
  stream.naming.lines = contains_name(join(flags.fields, ","), "srcline");
  PMUKIT_TRY(flags.recording.finish());
  OutputFile output = PMUKIT_TRY(flags.recording.claim_output(OutputMode::streamed));
  PMUKIT_TRY(print_samples(flags, output));
  return 0;
}

}  // namespace

extern const cli::Command script_helper;
const cli::Command script_helper = {.name = "script", .run = run_script};

}  // namespace pmukit::commands
