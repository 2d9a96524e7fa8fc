#include "list.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/shared/command.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kListSummary = "Search events, metrics, PMUs and CPU models";

Result<int> run_list(cli::Arguments arguments) {
  cli::Options options("list", kListSummary,
                       "pmukit list cache miss\n"
                       "pmukit list --cpu haswell 'L2_RQSTS.*'\n"
                       "pmukit list --metrics bandwidth\n"
                       "pmukit list 'sched:*'");
  cli::CommonFlags common;
  std::vector<std::string> words;
  bool metrics = false;
  bool pmus = false;
  bool cpus = false;
  bool details = false;
  options.option("pattern", "WORD", words,
                 "Words to find in names and descriptions; a glob for the name; or the categories hw, sw, "
                 "hwcache, tracepoint and pmu");
  options.flag("--metrics", metrics, "List metrics instead");
  options.flag("--pmus", pmus, "List PMUs instead");
  options.flag("--cpus", cpus, "List the CPU models that --cpu takes");
  options.flag("-v,--details", details, "Add long descriptions and formulas");
  common.add_platform(options);
  common.add_format(options);
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;
  if ((metrics && pmus) || (metrics && cpus) || (pmus && cpus))
    return fail(ErrorKind::usage, "--metrics, --pmus and --cpus exclude each other", "give one of them");

  const Platform platform = PMUKIT_TRY(common.platform());
  if (!platform.model()) return fail(platform.model().error());
  const browse::Search search(words);
  const auto list = metrics ? list_metrics : pmus ? list_pmus : cpus ? list_cpus : list_events;
  if (PMUKIT_TRY(list({platform, search, PMUKIT_TRY(common.format()), details})) == 0)
    cli::say(format("nothing matches '{}'; try fewer words, or another model with --cpu", join(words, " ")));
  return 0;
}

}  // namespace

extern const cli::Command list_command{"list", kListSummary, run_list};

}  // namespace pmukit::commands
