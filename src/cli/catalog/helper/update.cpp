#include "cli/catalog/helper/update.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/format.hpp"
#include "base/installation.hpp"
#include "base/text.hpp"
#include "events/catalog/updates.hpp"
#include "events/catalog/writer.hpp"
#include "tools/import/import.hpp"
#include "tools/import/linux.hpp"
#include "tools/import/update.hpp"
#include "tools/lint/quarantine.hpp"

namespace pmukit::commands {
namespace {

struct UpdateFlags {
  std::string source;
  std::string mirror, suite, keyring;
  bool system = false;
  bool force = false;
  bool revert = false;
};

/// Runs the script that the build uses, and returns the folder that it prints. It explains its own failures.
Result<std::string> fetch_tables(const UpdateFlags& flags) {
  const std::string script = PMUKIT_TRY(installed_file("libexec/pmukit/fetch-pmu-events"));
  const std::string keyring = flags.keyring.empty() ? "" : std::filesystem::absolute(flags.keyring).string();
  for (const auto& [name, value] : {std::pair("PMUKIT_DEBIAN_MIRROR", flags.mirror),
                                    {"PMUKIT_DEBIAN_SUITE", flags.suite},
                                    {"PMUKIT_DEBIAN_KEYRING", keyring}}) {
    if (!value.empty()) setenv(name, value.c_str(), 1);
  }
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno(errno, "run", script);
  const Fd reader(ends[0]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  const std::array<const char*, 4> words = {script.c_str(), "--update", flags.source.c_str(), nullptr};
  pid_t child = 0;
  const int code =
      posix_spawn(&child, words[0], &actions, nullptr, const_cast<char* const*>(words.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (code != 0) return fail_errno(code, "run", script);
  const Result<std::string> folder = read_text(reader.get(), script);
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0 || !folder) {
    return fail(ErrorKind::bad_input, "no tables were fetched, so the old ones stay in use",
                "name a Linux tree, its tarball, or Debian's linux-source package");
  }
  return std::string(trim(*folder));
}

template <class Sources>
std::string linux_version(const Sources& sources) {
  for (const auto& source : sources) {
    if (source.name == import::kLinuxSource) return std::string(source.version);
  }
  return {};
}

Result<void> save(const catalog::Draft& draft, const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  if (error) return fail_errno(error.value(), "create", path.parent_path().string());
  return replace_file(path, PMUKIT_TRY(catalog::write(draft)));
}

Result<void> update(const catalog::Catalog& shipped, const std::string& path, const UpdateFlags& flags) {
  catalog::Draft draft = PMUKIT_TRY(import::with_linux_tables(shipped, PMUKIT_TRY(fetch_tables(flags))));
  const auto earlier = catalog::Catalog::open(path);
  const std::string old = linux_version((earlier ? **earlier : shipped).sources());
  const std::string version = linux_version(draft.sources);
  if (!flags.force && version != "unknown" && old != "unknown" && !natural_less(old, version)) {
    cli::say(format("the tables of Linux {} stay, since those of {} are no newer; --force takes them", old,
                    version));
    return {};
  }
  PMUKIT_TRY(lint::refuse_shared_codes(draft));
  PMUKIT_TRY(save(draft, path));
  for (const std::string& note : import::first_notes(draft)) cli::say("note: " + note);
  return cli::print(format("The tables of Linux {} replace those of {}, in {}\n", version, old, path));
}

}  // namespace

Result<int> run_catalog_update(cli::Arguments arguments) {
  cli::Options options("catalog update", "Take newer event tables from Linux, and use them from now on",
                       "pmukit catalog update\n"
                       "pmukit catalog update linux-7.4.tar.xz\n"
                       "pmukit catalog update --revert");
  UpdateFlags flags;
  options.option("source", "FILE", flags.source,
                 "A Linux tree or tarball, or Debian's linux-source package; by default, that is downloaded");
  options.option("--suite", "NAME", flags.suite,
                 "The Debian suite to download from; by default, trixie-backports");
  options.option("--mirror", "URL", flags.mirror, "The Debian mirror");
  options.option("--keyring", "FILE", flags.keyring,
                 "The keys that the mirror must be signed with; by default, Debian's");
  options.flag("--system", flags.system, "For every user of this installation");
  options.flag("--force", flags.force, "Take tables that are no newer");
  options.flag("--revert", flags.revert, "Go back to the tables that pmukit was built with");
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;
  if (flags.revert && !flags.source.empty())
    return fail(ErrorKind::usage, "--revert takes no tables", "leave out one of the two");

  const auto shipped = PMUKIT_TRY(catalog::Catalog::shipped());
  const std::optional<std::string> path = catalog::update_path(
      *shipped, flags.system ? catalog::UpdateScope::system : catalog::UpdateScope::user);
  if (!path)
    return fail(ErrorKind::usage, "there is no home folder to keep tables in", "set HOME, or use --system");
  if (!flags.revert) {
    PMUKIT_TRY(update(*shipped, *path, flags));
  } else if (unlink(path->c_str()) != 0 && errno != ENOENT) {
    return fail_errno(errno, "remove", *path);
  }
  return 0;
}

}  // namespace pmukit::commands
