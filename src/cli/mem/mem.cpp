#include <vector>

#include "cli/shared/command.hpp"

namespace pmukit::commands {
namespace {

/// `mem report` is `report --mem-mode`, and `mem record`, or `mem` alone, is `record --mem`.
Result<int> run_mem(cli::Arguments arguments) {
  const std::string_view first = arguments.empty() ? "" : arguments[0];
  const bool reports = first == "report";
  if (reports || first == "record") arguments = arguments.subspan(1);
  std::vector<const char*> words = {reports ? "--mem-mode" : "--mem"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return cli::exec_helper(reports ? "report" : "record", words);
}

}  // namespace

extern const cli::Command mem_command = {"mem", "Sample loads and stores, with their addresses and latencies",
                                         run_mem, cli::kExitOwnFailure};

}  // namespace pmukit::commands
