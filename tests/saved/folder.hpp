// Runs commands in one folder, and reads what they print as JSON.
#pragma once

#include "../stat/records.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "support/probe.hpp"
#include "support/result.hpp"
#include "support/scratch.hpp"

namespace pmukit::test {

using testing::ContainsRegex;
using testing::HasSubstr;

class InFolder : public testing::Test {
 protected:
  /// In the script, `pmukit` is the built one, $CHORES is the program of known work, and `as_rank N SIZE
  /// COMMAND` is Open MPI's start of a rank on one node.
  [[nodiscard]] Outcome shell(const std::string& script) const {
    return run_shell(format(R"(cd '{}'; export HOME=$PWD PATH='{}':$PATH CHORES='{}'
as_rank() {{ rank=$1 size=$2; shift 2
  env OMPI_COMM_WORLD_RANK=$rank OMPI_COMM_WORLD_LOCAL_RANK=$rank OMPI_COMM_WORLD_SIZE=$size "$@"; }}
{})",
                            folder_.path(), build_path("bin"),
                            build_path("tests/guest/programs/chores/chores"), script));
  }
  void prepare(const std::string& script) const {
    const Outcome outcome = shell(script);
    if (outcome.status != 0) throw std::runtime_error(script + ": " + outcome.err);
  }
  /// Its records and messages are both in `err`.
  [[nodiscard]] StatOutput report(const std::string& words) const {
    return StatOutput(shell("pmukit stat report --format json " + words + " >&2"));
  }
  void copy_in(const std::string& name, const std::string& source) const {
    folder_.write(name, must(read_text_file(source_path(source))));
  }

  Scratch folder_;
};

/// Launchers run where the tests do, talk over loopback, and start nothing elsewhere.
inline const std::string kMpirun =
    "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_oob_tcp_if_include=lo "
    "OMPI_MCA_plm_rsh_agent=false mpirun --oversubscribe ";

}  // namespace pmukit::test
