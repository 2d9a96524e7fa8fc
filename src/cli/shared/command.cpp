#include "cli/shared/command.hpp"

#include <unistd.h>

#include <cerrno>
#include <new>
#include <vector>

#include "base/file.hpp"
#include "base/installation.hpp"

namespace pmukit::cli {

int run(const Command& command, Arguments arguments) {
  try {
    const Result<int> status = command.run(arguments);
    if (status) return *status;
    say(status.error().message());
  } catch (const std::bad_alloc&) {
    say("out of memory");
  }
  return command.failure_status;
}

int run_main(const Command& command, int argc, char** argv) {
  const Arguments words(argv, static_cast<std::size_t>(argc));
  return run(command, words.subspan(words.empty() ? 0 : 1));
}

Result<int> exec_helper(std::string_view name, Arguments arguments) {
  const std::string path = PMUKIT_TRY(installed_file("libexec/pmukit/pmukit-" + std::string(name)));
  std::vector<const char*> words = {path.c_str()};
  words.insert(words.end(), arguments.begin(), arguments.end());
  words.push_back(nullptr);
  execv(path.c_str(), const_cast<char* const*>(words.data()));
  return fail_errno(errno, "run", path);
}

void say(std::string_view text) {
  std::string line = "pmukit: ";
  append_printable(line, text);
  line += '\n';
  // There is nowhere left to report a failure of standard error.
  static_cast<void>(write_all(STDERR_FILENO, line, "standard error"));
}

void CommonFlags::add_platform(Options& options) {
  options.option("--cpu", "MODEL", platform_.cpu, "Use this CPU's tables; see `pmukit list --cpus`");
  options.option("--sysroot", "DIR", platform_.sysroot, "Read DIR/sys and DIR/proc, such as a snapshot");
  options.option("--catalog", "FILE", platform_.catalogs, "Search this catalog before the installed one");
}

void CommonFlags::add_dialect(Options& options) {
  options.option("--dialect", "NAME", dialect_, "auto (default), perf, libpfm, pmcstat, ocount or operf");
}

void CommonFlags::add_format(Options& options) {
  options.option("--format", "NAME", format_, "table (default), csv or json");
}

Result<Platform> CommonFlags::counting_platform() const {
  PlatformOptions options = platform_;
  options.counting = true;
  return Platform::open(options);
}

}  // namespace pmukit::cli
