#include "watch.hpp"

namespace pmukit::commands {
namespace {

Result<int> run_top(cli::Arguments arguments) {
  const std::optional<TopJob> job = PMUKIT_TRY(parse_top_flags(arguments));
  if (!job) return 0;
  // Naming and annotating functions takes heavy libraries.
  if (job->by == By::function || is_interactive(*job)) return cli::exec_helper("top", arguments);
  return watch(*job, nullptr);
}

}  // namespace

extern const cli::Command top_command = {"top", kTopSummary, run_top};

}  // namespace pmukit::commands
