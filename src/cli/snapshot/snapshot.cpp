#include "events/machine/snapshot.hpp"

#include "base/format.hpp"
#include "cli/shared/command.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kSnapshotSummary = "Save this machine's CPUs and PMUs, for --sysroot";

Result<int> run_snapshot(cli::Arguments arguments) {
  cli::Options options("snapshot", kSnapshotSummary, "pmukit snapshot node7\npmukit list --sysroot node7");
  std::string folder;
  std::string sysroot;
  options.option("folder", "DIR", folder, "The folder to create");
  options.option("--sysroot", "DIR", sysroot,
                 "Save DIR/sys and DIR/proc, such as the host's inside a container");
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;
  if (folder.empty()) return fail(ErrorKind::usage, "no folder is named", "write `pmukit snapshot DIR`");

  const Machine machine = sysroot.empty() ? Machine::live() : PMUKIT_TRY(Machine::from_sysroot(sysroot));
  PMUKIT_TRY(save_snapshot(machine, folder));
  std::string text =
      format("Saved {} CPUs and {} PMUs in ", machine.online()->size(), machine.pmu_names().size());
  cli::append_printable(text, folder);
  PMUKIT_TRY(cli::print(text + '\n'));
  return 0;
}

}  // namespace

extern const cli::Command snapshot_command{"snapshot", kSnapshotSummary, run_snapshot};

}  // namespace pmukit::commands
