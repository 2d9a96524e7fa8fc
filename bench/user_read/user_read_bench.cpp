// The instructions of one Counters::read in the arm64 guest, where QEMU counts them exactly.
#include "base/text.hpp"
#include "guest/harness/guest.hpp"
#include "harness/bench.hpp"

namespace pmukit::bench {

void run() {
  const std::string work = "read in user space (arm64 guest)";
  const guest::Run booted = guest::boot(
      {.programs = {"api"}, .sysctls = {{"kernel.perf_user_access", "1"}}, .commands = {"api cost"}});
  if (!booted.unavailable.empty()) return report_skipped(work, trim(booted.unavailable));
  const auto figure = [&](std::size_t line) {
    return parse_double(cut(lines(booted.commands[0].out).at(line), ' ').second).value();
  };
  report({.work = work,
          .unit = Unit::instructions,
          .ours = figure(0),
          .peer_name = "read(2)",
          .peer = figure(1),
          .target = at_most(60)});
  report({"the same, 2 events", Unit::instructions, figure(2), "read(2)", figure(3)});
}

}  // namespace pmukit::bench
