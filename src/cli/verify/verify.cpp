#include "tools/verify/verify.hpp"

#include <algorithm>

#include "cli/shared/command.hpp"
#include "report.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kSummary = "Test counters on work whose counts are known";
constexpr std::string_view kExamples =
    "pmukit verify\n"
    "pmukit verify -e cycles,instructions      # fails unless both are there and right\n"
    "pmukit verify -v -e r01c0                 # what does this code count?\n"
    "pmukit verify --all --format json > report.json";

Result<int> run(cli::Arguments arguments) {
  cli::CommonFlags flags;
  std::vector<std::string> specs;
  bool all = false;
  bool verbose = false;
  cli::Options options("verify", kSummary, kExamples);
  options.option("-e,--event", "SPEC", specs, "Test only these events, and fail if one can't be counted");
  options.flag("--all", all, "Also open every event that the catalog has for this machine");
  options.flag("-v,--verbose", verbose, "Show what each event did on each workload");
  flags.add_platform(options);
  flags.add_dialect(options);
  flags.add_format(options);
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;

  const cli::Format format = PMUKIT_TRY(flags.format());
  const Platform platform = PMUKIT_TRY(flags.counting_platform());
  std::vector<verify::Check> checks =
      PMUKIT_TRY(verify::choose_checks(platform, specs, PMUKIT_TRY(flags.dialect())));
  if (all) std::ranges::move(PMUKIT_TRY(verify::catalog_checks(platform)), std::back_inserter(checks));
  const std::vector<verify::Finding> findings =
      PMUKIT_TRY(verify::run_checks(kernel::live(), platform, std::move(checks)));
  PMUKIT_TRY(print_findings(platform, findings, format, verbose));
  return verify::is_accepted(findings) ? 0 : cli::kExitFindings;
}

}  // namespace

extern const cli::Command verify_command;
const cli::Command verify_command{"verify", kSummary, run};

}  // namespace pmukit::commands
