// `pmcstat -R`: the call graph of -G, and the table of -T.
#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/compat/reports/readers.hpp"
#include "profile/aggregate/tree.hpp"

namespace pmukit::commands {
namespace {

constexpr double kPmcstatDepth = 16;
/// The table leaves out what is under this share.
constexpr double kPmcstatLeastPercent = 0.5;

double percent_of_samples(std::uint64_t part, std::uint64_t whole) {
  return 100 * static_cast<double>(part) / static_cast<double>(whole);
}

/// A function, and its callers under it. Each share is of the line above.
void add_pmcstat_graph(std::string& text, const profile::Profile& profile, const profile::Row& row,
                       std::uint64_t total, std::size_t most_frames) {
  std::optional<std::string_view> last_path;
  const auto add_node = [&](std::size_t depth, profile::FrameId frame, std::uint64_t samples,
                            std::uint64_t of) {
    const std::string share = samples == of ? "100.0" : format("{:05.2f}", percent_of_samples(samples, of));
    append(text, "{0:{1}}{2}% {3:<12}{0:{1}}{4}", "", depth, share, format(" [{}] ", samples),
           utf8::printable(profile.frames.symbol(frame)));
    const std::string_view path = profile.frames.path(frame);
    if (std::exchange(last_path, path) != path) append(text, " @ {}", utf8::printable(path));
    text += '\n';
  };
  add_node(0, row.frame, row.self.samples, total);
  std::vector<std::uint64_t> above = {row.self.samples};
  for (const profile::CallNode& node : call_tree(profile, row.stacks, profile::Direction::callers, 0)) {
    if (node.depth + 1 >= most_frames) continue;
    above.resize(node.depth + 1);
    add_node(node.depth + 1, node.frame, node.weight.samples, above.back());
    above.push_back(node.weight.samples);
  }
  text += '\n';
}

void add_pmcstat_top_line(std::string& text, const profile::Profile& profile, const profile::Row& row,
                          std::uint64_t total) {
  if (percent_of_samples(row.self.samples, total) < kPmcstatLeastPercent) return;
  append(text, "{:5.1f} {:<10.10} {:<30.30}", percent_of_samples(row.self.samples, total),
         utf8::printable(profile.frames.dso(row.frame)), utf8::printable(profile.frames.symbol(row.frame)));
  std::vector<profile::CallNode> callers = call_tree(profile, row.stacks, profile::Direction::callers, 0);
  std::erase_if(callers, [&](const profile::CallNode& node) {
    return node.depth != 0 || percent_of_samples(node.weight.samples, total) < kPmcstatLeastPercent;
  });
  for (const profile::CallNode& caller : callers) {
    append(text, " {}", utf8::printable(profile.frames.symbol(caller.frame)));
    if (callers.size() > 1) append(text, ":{:.1f}", percent_of_samples(caller.weight.samples, total));
  }
  text += '\n';
}

Result<void> pass_pmcstat_reader_flags(CommandLine& line) {
  for (const char* flag : {"-p", "-s", "-P", "-S", "-t", "-O"}) {
    if (line.has(flag))
      return fail(ErrorKind::usage, format("-R doesn't go with {}", flag), "record first, and then read");
  }
  PMUKIT_TRY(limit_operands(line, 0));
  if (!line.has("-G") && !line.has("-T"))
    return fail(ErrorKind::usage, "-R is supported only with -G or -T",
                "`pmukit script -i FILE` prints each sample");
  const std::string graph = line.value("-G").value_or("-");
  line.pass("--output", graph == "-" ? line.value("-o").value_or("-") : graph);
  for (const auto& [theirs, ours] :
       {std::pair{"-R", "--input"}, {"-c", "--cpu"}, {"-i", "--tid"}, {"-r", "--symfs"}}) {
    if (const std::optional<std::string> value = line.value(theirs); value && *value != "*")
      line.pass(ours, *value);
  }
  return {};
}

}  // namespace

Result<int> run_pmcstat_reader(CommandLine& line) {
  PMUKIT_TRY(pass_pmcstat_reader_flags(line));
  const auto most_frames =
      static_cast<std::size_t>(PMUKIT_TRY(number_of_flag(line, "-z", 1, 1e6)).value_or(kPmcstatDepth));
  const RecordingFlags flags = PMUKIT_TRY(recording_flags_of(line));
  OutputFile output = PMUKIT_TRY(flags.claim_output(OutputMode::whole));
  const profile::Profile profile = PMUKIT_TRY(read_recordings(
      flags, flags.inputs, {.keys = {profile::Key::symbol, profile::Key::dso}, .stacks = true}));
  std::string text;
  for (const profile::EventId event : PMUKIT_TRY(profile.find_events({}))) {
    std::vector<profile::Row> rows = PMUKIT_TRY(tabulate(profile, event, {.keep_stacks = true}));
    std::ranges::stable_sort(rows, std::greater(), [](const profile::Row& row) { return row.self.samples; });
    std::uint64_t total = 0;
    for (const profile::Row& row : rows) total += row.self.samples;
    const std::string name = utf8::printable(cut(profile.events[event].name, ',').first);
    if (total == 0) {
      flags.say(format("the log has no samples of {}", name));
    } else if (line.has("-G")) {
      append(text, "@ {} [{} samples]\n\n", name, total);
      for (const profile::Row& row : rows) add_pmcstat_graph(text, profile, row, total, most_frames);
    } else {
      append(text, "PMC: [{}] Samples: {} (100.0%)\n\n%SAMP {:<10} {:<30} CALLERS\n", name, total, "IMAGE",
             "FUNCTION");
      for (const profile::Row& row : rows) add_pmcstat_top_line(text, profile, row, total);
    }
  }
  PMUKIT_TRY(output.commit(text));
  return 0;
}

}  // namespace pmukit::commands
