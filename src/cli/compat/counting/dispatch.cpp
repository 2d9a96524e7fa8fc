// From the program's name, and perf's first word, to a tool.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "cli/compat/counting/tools.hpp"
#include "compat/commands/oprofile_flags.hpp"
#include "compat/commands/perf_flags.hpp"
#include "compat/commands/pmcstat_flags.hpp"

namespace pmukit::commands {

extern const cli::Command mem_command;

namespace {

constexpr std::string_view kPerfCommands =
    "annotate archive buildid-list diff evlist help inject list mem record report script stat test top "
    "version";

Result<int> exec_reader(const std::string& tool, cli::Arguments arguments) {
  std::vector<const char*> words = {tool.c_str()};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return cli::exec_helper("compat-report", words);
}

/// Whether a file, or standard input for "-", starts with something other than a recording. A pipe keeps what
/// it has.
bool holds_counts(const std::string& path) {
  struct stat status {};
  if ((path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status)) != 0) return false;
  char first = 0;
  if (S_ISREG(status.st_mode)) {
    const Fd file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    return pread(file.get(), &first, 1, 0) == 1 && first != 'P';
  }
  std::array<int, 2> ends{};
  if (path != "-" || pipe2(ends.data(), O_CLOEXEC) != 0) return false;
  const Fd copy(ends[0]);
  const Fd feed(ends[1]);
  return tee(STDIN_FILENO, feed.get(), 1, 0) == 1 && read(copy.get(), &first, 1) == 1 && first != 'P';
}

Result<int> run_perf_top(CommandLine& line) {
  PMUKIT_TRY(limit_operands(line, 0));
  const double seconds = PMUKIT_TRY(number_of_flag(line, "--delay", 0.001, 86400)).value_or(2);
  line.pass("--interval", std::to_string(std::llround(1000 * seconds)));
  line.pass("--by", "function");
  return cli::exec_helper("top", line.arguments());
}

Result<int> refuse_perf_command(std::string_view name) {
  if (const std::string_view nearest = compat::nearest_to_perf_command(name); !nearest.empty())
    return fail(ErrorKind::unsupported, format("`perf {}` is not part of pmukit", name),
                std::string(nearest));
  Suggester suggester(name);
  for (const std::string_view known : split(kPerfCommands, ' ')) suggester.consider(known);
  return fail(ErrorKind::usage, format("'{}' is not a perf-command", name),
              suggester.remedy("see `perf --help`"));
}

Result<int> run_perf_command(const std::string& name, cli::Arguments arguments) {
  const auto run = [&](const compat::FlagTable& flags, Result<int> (*body)(CommandLine&)) {
    return run_tool({flags, body, kPerfStatuses}, arguments);
  };
  if (name == "stat") return run(compat::kPerfStat, run_perf_stat);
  if (name == "record") return run(compat::kPerfRecord, run_perf_record);
  if (name == "list") return run(compat::kPerfList, run_perf_list);
  if (name == "top") return run(compat::kPerfTop, run_perf_top);
  if (name == "annotate")
    return run(compat::kPerfAnnotate,
               [](CommandLine& line) { return cli::exec_helper("annotate", line.arguments()); });
  if (name == "buildid-list")
    return run(compat::kPerfBuildIdList,
               [](CommandLine& line) { return cli::exec_helper("buildid-list", line.arguments()); });
  if (name == "mem") return mem_command.run(arguments);
  if (name == "archive") return cli::exec_helper("archive", arguments);
  if (name == "test") {
    const Result<CommandLine> line = read_flags(compat::kPerfTest, arguments);
    if (line && line->has("--workload")) return run(compat::kPerfTest, run_perf_workload);
  } else if (name == "script") {
    Result<CommandLine> line = read_flags(compat::kPerfScript, arguments);
    if (line && !line->has("--help")) {
      pass_piped_input(*line);
      const std::string input = line->value("--input").value_or("perf.data");
      if (holds_counts(input)) return print_saved_counts(input);
    }
  } else if (name != "report" && name != "diff" && name != "evlist" && name != "inject") {
    return refuse_perf_command(name);
  }
  return exec_reader("perf " + name, arguments);
}

Result<int> run_perf(cli::Arguments arguments) {
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return !arguments.empty() && std::ranges::find(names, arguments[0]) != names.end();
  };
  while (is({"--no-pager", "-p", "--paginate"})) arguments = arguments.subspan(1);
  if (is({"--version", "-v", "version"})) {
    PMUKIT_TRY(cli::print(format("perf version {}\n", perf_version())));
    return 0;
  }
  if (is({"--list-cmds"})) {
    PMUKIT_TRY(cli::print(format("{}\n", kPerfCommands)));
    return 0;
  }
  if (is({"help", "--help"}) && arguments.size() > 1) {
    constexpr const char* kHelp = "--help";
    const int status = PMUKIT_TRY(run_perf_command(arguments[1], {&kHelp, 1}));
    return status == kPerfStatuses.help ? 0 : status;
  }
  if (arguments.empty() || is({"help", "--help", "-h"})) {
    PMUKIT_TRY(
        cli::print(format("Usage: perf [--version] [--help] COMMAND [OPTIONS]\n\nThis is pmukit, standing in "
                          "for perf. `perf COMMAND --help` has the flags of:\n\n    {}\n",
                          join(split(kPerfCommands, ' '), "\n    "))));
    return arguments.empty() ? 1 : 0;
  }
  if (*arguments[0] != '-') return run_perf_command(arguments[0], arguments.subspan(1));
  cli::say(format("perf: {} is not supported; see `perf --help`", arguments[0]));
  return kPerfStatuses.usage;
}

}  // namespace

Result<int> run_as_named(cli::Arguments words) {
  const std::string path = words.empty() ? "" : words[0];
  const std::string name = path.substr(path.rfind('/') + 1);
  const cli::Arguments arguments = words.subspan(words.empty() ? 0 : 1);
  if (name == "ocount") return run_tool({compat::kOcount, run_ocount, kOprofileStatuses}, arguments);
  if (name == "operf") return run_tool({compat::kOperf, run_operf, kOprofileStatuses}, arguments);
  if (name == "ophelp") return run_tool({compat::kOphelp, run_ophelp, kOprofileStatuses}, arguments);
  if (name == "opreport" || name == "opannotate") return exec_reader(name, arguments);
  // Systems also call it perf_6.12 and the like.
  if (name != "pmcstat") return run_perf(arguments);
  const Result<CommandLine> line = read_flags(compat::kPmcstat, arguments);
  if (line && line->has("-R")) return exec_reader(name, arguments);
  return run_tool({compat::kPmcstat, run_pmcstat, kPmcstatStatuses}, arguments);
}

}  // namespace pmukit::commands
