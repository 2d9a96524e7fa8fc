// `pmukit top` on a screen, and its view of functions. Symbols and Capstone take time to load.
#include "cli/top/helper/functions.hpp"
#include "cli/top/watch.hpp"

namespace pmukit::commands {
namespace {

Result<int> run_top_helper(cli::Arguments arguments) {
  const std::optional<TopJob> job = PMUKIT_TRY(parse_top_flags(arguments));
  if (!job) return 0;
  PMUKIT_TRY(sampling_settings(*job));  // A bad flag is refused now, and not at a later key.
  return watch(*job, open_functions);
}

}  // namespace

extern const cli::Command top_helper = {.name = "top", .run = run_top_helper};

}  // namespace pmukit::commands
