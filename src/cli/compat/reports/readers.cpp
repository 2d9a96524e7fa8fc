#include "cli/compat/reports/readers.hpp"

#include "base/format.hpp"
#include "base/installation.hpp"
#include "base/utf8.hpp"
#include "compat/commands/oprofile_flags.hpp"
#include "compat/commands/perf_flags.hpp"
#include "compat/commands/pmcstat_flags.hpp"

namespace pmukit::commands {

extern const cli::Command script_helper;

namespace {

Result<int> run_perf_script(CommandLine& line) {
  if (!line.operands.empty()) {
    return fail(
        ErrorKind::usage, format("perf's script '{}' is not part of pmukit", line.operands[0]),
        "`pmukit report --format html` makes a flame graph, and `perf script` alone prints the samples");
  }
  pass_piped_input(line);
  if (!line.has("--header-only")) return script_helper.run(line.arguments());
  CommandLine header = {.given = {{"--header-only"}, {"--input"}}};
  header.pass("--input", line.value("--input").value_or("perf.data"));
  return run_perf_report(header);
}

/// The one test of perf's that its scripts run, to learn whether the workloads' functions have names.
Result<int> run_perf_test(CommandLine& line) {
  if (line.operands != std::vector<std::string>{"Symbols"}) {
    return fail(ErrorKind::unsupported, "of perf's own tests there are only Symbols and the workloads of -w",
                "`pmukit doctor` and `pmukit verify` test this machine");
  }
  const std::string path = PMUKIT_TRY(installed_file("lib/pmukit/compat/perf"));
  const std::unique_ptr<profile::ElfFile> elf = profile::ElfFile::open(path);
  const profile::Symbols symbols = elf ? elf->read_symbols() : profile::Symbols();
  std::string text;
  for (const profile::Symbol& symbol : symbols) {
    if (line.has("--verbose"))
      append(text, " {:x}-{:x} {}\n", symbol.start, symbol.end, utf8::printable(symbol.name));
  }
  PMUKIT_TRY(cli::print(format("{}  1: {:<64}: {}\n", text, "Symbols", symbols.empty() ? "FAILED!" : "Ok")));
  return symbols.empty() ? 1 : 0;
}

}  // namespace

Result<int> run_reader(cli::Arguments words) {
  const Tool tools[] = {{compat::kPerfReport, run_perf_report, kPerfStatuses},
                        {compat::kPerfScript, run_perf_script, kPerfStatuses},
                        {compat::kPerfDiff, run_perf_diff, kPerfStatuses},
                        {compat::kPerfEvlist, run_perf_evlist, kPerfStatuses},
                        {compat::kPerfInject, run_perf_inject, kPerfStatuses},
                        {compat::kPerfTest, run_perf_test, kPerfStatuses},
                        {compat::kPmcstat, run_pmcstat_reader, kPmcstatStatuses},
                        {compat::kOpreport, run_opreport, kOprofileStatuses},
                        {compat::kOpannotate, run_opannotate, kOprofileStatuses}};
  for (const Tool& tool : tools) {
    if (!words.empty() && tool.flags.tool == words[0]) return run_tool(tool, words.subspan(1));
  }
  return fail(ErrorKind::usage, "this is a helper", "run the programs in lib/pmukit/compat");
}

Result<RecordingFlags> recording_flags_of(const CommandLine& line) {
  RecordingFlags flags;
  cli::Options options("report", "", "");
  flags.add_files(options);
  flags.add_filters(options);
  flags.add_symbols(options);
  PMUKIT_TRY(options.parse(CommandLine{.words = line.words}.arguments()));
  flags.stream.naming.inlines = false;
  PMUKIT_TRY(flags.finish());
  return flags;
}

Result<profile::Profile> read_recordings(const RecordingFlags& flags, std::span<const std::string> paths,
                                         profile::ProfileOptions options) {
  profile::Profile profile{std::move(options)};
  for (const std::string& path : paths)
    PMUKIT_TRY(profile.add(*PMUKIT_TRY(flags.open(path, profile.frames))));
  profile.note_truncated_stacks();
  flags.say(profile.notes);
  return profile;
}

}  // namespace pmukit::commands
