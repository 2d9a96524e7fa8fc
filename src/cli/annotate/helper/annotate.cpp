// `pmukit annotate`. It is a program of its own because Capstone takes time to load.
#include <cmath>
#include <set>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/report/recording/recording_flags.hpp"
#include "profile/annotate/annotation.hpp"
#include "profile/annotate/sources.hpp"

namespace pmukit::commands {
namespace {

using profile::AnnotatedInstruction;
using profile::SampledFunction;

/// Unless a function is named, those with less than this share are left out.
constexpr double kLeastFunctionPercent = 5;

struct AnnotateFlags {
  RecordingFlags recording;
  std::vector<std::string> symbols;
  std::string event;
  std::string format = "table";
  std::optional<double> least_percent;
  bool no_source = false;
  bool ignored = false;
};

/// The text of the lines of instructions, as the flags allow.
class SourceText {
 public:
  SourceText(const AnnotateFlags& flags, std::int64_t recorded_at)
      : flags_(flags), sources_(flags.recording.stream.sources.root, recorded_at) {}

  /// Empty if it can't be had.
  std::string line(const SampledFunction& function, const AnnotatedInstruction& instruction) {
    if (flags_.no_source) return {};
    const profile::SourceFile& file = sources_.file(instruction.file, *function.binary, instruction.address);
    if (file.has_changed && noted_.insert(&file).second)
      flags_.recording.say(format("{} has changed since the recording, so its text is not shown", file.path));
    std::string text(instruction.line - 1 < file.lines.size() ? trim(file.lines[instruction.line - 1]) : "");
    std::ranges::replace(text, '\t', ' ');
    return text;
  }

 private:
  const AnnotateFlags& flags_;
  profile::Sources sources_;
  std::set<const profile::SourceFile*> noted_;
};

std::string title_of(const SampledFunction& function) {
  return function.inlined.empty() ? function.name : profile::demangle(function.inlined);
}

/// Each run of instructions comes under its line of source, which has that line's share of the function.
Result<void> print_listing(int fd, const SampledFunction& function,
                           std::span<const AnnotatedInstruction> listing, SourceText& sources) {
  const auto share = [&](const profile::Weight& weight) {
    return weight.samples == 0 ? "" : format("{:.2f}%", weight.percent_of(function.weight));
  };
  std::map<std::pair<std::string_view, std::uint64_t>, profile::Weight> by_line;
  for (const AnnotatedInstruction& instruction : listing)
    by_line[{instruction.file, instruction.line}] += instruction.weight;
  cli::RowWriter writer(fd, cli::Format::table,
                        {{"line", true}, {"self", true}, {"samples", true}, {"address", true}, {"code"}});
  const AnnotatedInstruction* last = nullptr;
  for (const AnnotatedInstruction& instruction : listing) {
    const std::string& file = instruction.file;
    if (!file.empty() && (last == nullptr || last->line != instruction.line || last->file != file)) {
      const std::string text = format("{}:{}{}  {}", file.substr(file.rfind('/') + 1), instruction.line,
                                      instruction.inlined.empty() ? "" : format(" ({})", instruction.inlined),
                                      sources.line(function, instruction));
      writer.add({share(by_line[{file, instruction.line}]), {}, {}, {}, text});
    }
    last = &instruction;
    writer.add({{},
                share(instruction.weight),
                instruction.weight.samples == 0 ? cli::Cell() : instruction.weight.samples,
                format("{:x}", instruction.address),
                "    " + instruction.text});
  }
  return writer.flush();
}

void add_rows(cli::RowWriter& writer, const SampledFunction& function,
              std::span<const AnnotatedInstruction> listing, std::string_view event) {
  const std::string title = title_of(function);
  const std::string& path = function.binary->path;
  for (const AnnotatedInstruction& instruction : listing) {
    const std::string line = format("{}:{}", instruction.file, instruction.line);
    writer.add({title, cli::Code{instruction.address}, instruction.text,
                instruction.file.empty() ? cli::Cell(nullptr) : line,
                std::round(instruction.weight.percent_of(function.weight) * 1e6) / 1e6,
                instruction.weight.samples, instruction.weight.period, path.substr(path.rfind('/') + 1),
                event});
  }
}

Failure nothing_to_annotate(const AnnotateFlags& flags, const profile::Frames& frames) {
  if (flags.symbols.empty())
    return fail(ErrorKind::bad_input, "no sample is in a function whose instructions can be read",
                "`pmukit report` shows where they are");
  Suggester suggester(flags.symbols[0]);
  for (profile::FrameId frame{}; frame != frames.end_id(); ++frame) suggester.consider(frames.symbol(frame));
  return fail(ErrorKind::usage, format("no sample is in a function '{}'", flags.symbols[0]),
              suggester.remedy("`pmukit report` lists those that have some"));
}

Result<void> print_annotations(int fd, const AnnotateFlags& flags) {
  const cli::Format style = PMUKIT_TRY(cli::parse_format(flags.format));
  profile::Frames frames;
  const auto stream = PMUKIT_TRY(flags.recording.open(PMUKIT_TRY(flags.recording.only_input()), frames));
  const profile::FrameFilter& filter = flags.recording.frames;
  profile::SampledFunctions found = PMUKIT_TRY(find_sampled_functions(*stream, frames, flags.event, filter));
  flags.recording.say(stream->notes());
  // A function without instructions is an error only if the user can have meant no other.
  const auto has_code = [](const SampledFunction& function) { return function.binary->elf != nullptr; };
  if (filter.symbols.empty() || std::ranges::any_of(found.functions, has_code))
    std::erase_if(found.functions, std::not_fn(has_code));
  if (found.functions.empty()) return nothing_to_annotate(flags, frames);

  SourceText sources(flags, stream->recording().written_at());
  cli::RowWriter rows(fd, style,
                      {{"symbol"},
                       {"address"},
                       {"instruction"},
                       {"srcline"},
                       {"self"},
                       {"samples"},
                       {"period"},
                       {"dso"},
                       {"event"}});
  const double least = flags.least_percent.value_or(filter.symbols.empty() ? kLeastFunctionPercent : 0);
  for (const SampledFunction& function : found.functions) {
    const bool is_first = &function == found.functions.data();
    if (!is_first && function.weight.percent_of(found.total) < least) break;
    const std::vector<AnnotatedInstruction> listing =
        PMUKIT_TRY(annotate(function, flags.recording.stream.naming.demangle));
    if (style != cli::Format::table) {
      add_rows(rows, function, listing, found.event);
      continue;
    }
    const std::string heading = format(
        "{}{} in {}: {} samples, {:.2f}% of {}", title_of(function),
        function.inlined.empty() ? "" : format(", inlined in {}", function.name), function.binary->path,
        function.weight.samples, function.weight.percent_of(found.total), found.event);
    PMUKIT_TRY(
        write_all(fd, format("{}{}\n\n", is_first ? "" : "\n", utf8::printable(heading)), "the listing"));
    PMUKIT_TRY(print_listing(fd, function, listing, sources));
  }
  return rows.flush();
}

Result<int> run_annotate(cli::Arguments arguments) {
  cli::Options options(
      "annotate", "Show a function's source and instructions, with the share of its samples that each has.",
      "pmukit annotate\n"
      "pmukit annotate --percent-limit 20 --format json");
  AnnotateFlags flags;
  options.option("symbol,-s,--symbol", "SYMBOL", flags.symbols,
                 "The function; by default, those with 5% of the samples");
  flags.recording.add_files(options);
  options.option("-e,--event", "NAME", flags.event, "The event, if not the first");
  options.option("--format", "NAME", flags.format, "table (default), csv or json");
  options.option("--percent-limit", "N", flags.least_percent, "Leave out functions under N percent");
  options.flag("--no-source", flags.no_source, "Give the places of lines, but not their text");
  options.flag("--stdio", flags.ignored, "Always so; accepted as in perf");
  flags.recording.add_filters(options);
  flags.recording.add_symbols(options);
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;
  flags.recording.stream.naming.inlines = false;  // Only the chosen functions' debug information is needed.
  PMUKIT_TRY(flags.recording.finish());
  if (!flags.symbols.empty()) flags.recording.frames.symbols = profile::Patterns(flags.symbols);
  OutputFile output = PMUKIT_TRY(flags.recording.claim_output(OutputMode::whole));
  PMUKIT_TRY(print_annotations(output.fd(), flags));
  PMUKIT_TRY(output.commit());
  return 0;
}

}  // namespace

extern const cli::Command annotate_helper;
const cli::Command annotate_helper = {.name = "annotate", .run = run_annotate};

}  // namespace pmukit::commands
