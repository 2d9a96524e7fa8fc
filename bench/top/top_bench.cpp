// `top` by function beside `perf top`, on a process of two busy threads.
#include <fcntl.h>

#include <thread>

#include "events/machine/usage.hpp"
#include "os/launch/launcher.hpp"
#include "sampling/commands.hpp"

namespace pmukit::bench {
namespace {

constexpr std::chrono::milliseconds kStart{1500};
constexpr int kSteadySeconds = 4;

struct Spent {
  double start = 0;   // CPU seconds up to the first frames.
  double steady = 0;  // CPU seconds in each later second.
};

/// The commands run side by side, so that noise falls on all alike. They get no keys, and are killed at the
/// end.
std::vector<Spent> watch_side_by_side(launch::Launcher& launcher, const std::vector<Command>& commands) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("no pipe");
  const std::array keys = {Fd(ends[0]), Fd(ends[1])};
  const Fd nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  std::vector<launch::Child> children;
  for (const Command& command : commands) {
    children.push_back(must(launcher.prepare(command, {keys[0].get(), nowhere.get(), nowhere.get()})));
    must(children.back().release());
  }
  const auto used = [&](std::size_t i) {
    if (usage::of_process(children[i].pid()).value_or(usage::Process{.has_ended = true}).has_ended)
      throw std::runtime_error(format("{} ended early", commands[i][0]));
    return static_cast<double>(usage::cpu_time_of(children[i].pid()).value_or(0)) / 1e9;
  };
  std::vector<Spent> spent(commands.size());
  std::this_thread::sleep_for(kStart);
  for (std::size_t i = 0; i < spent.size(); ++i) spent[i].start = used(i);
  std::this_thread::sleep_for(std::chrono::seconds(kSteadySeconds));
  for (std::size_t i = 0; i < spent.size(); ++i)
    spent[i].steady = (used(i) - spent[i].start) / kSteadySeconds;
  return spent;
}

}  // namespace

void run() {
  if (!has_program("perf")) return report_skipped("top", "perf is not installed");
  launch::Launcher launcher;
  launch::Child busy = must(launcher.prepare(workload({"spin", "60000"})));
  must(busy.release());
  const std::string pid = std::to_string(busy.pid());
  const Command own = ours({"top", "-b", "-p", pid});
  // Both show a frame each second.
  const Command perf = {"perf", "top", "--stdio", "--no-bpf-event", "-d", "1", "-p", pid};
  const auto row = [](const char* work, double mine, double theirs, Target target = {}) {
    report({work, Unit::seconds, mine, "perf top", theirs, {}, target});
  };

  const auto flat = watch_side_by_side(launcher, {own, perf, own + Command{"-F", "4000"}});
  row("top by function, CPU a second", flat[0].steady, flat[1].steady, times_better(2));
  row("the same at perf's 4000 Hz", flat[2].steady, flat[1].steady, times_better(2));
  row("top by function, CPU to start", flat[0].start, flat[1].start, times_better(2));
  const auto stacks = watch_side_by_side(launcher, {own + Command{"-g"}, perf + Command{"-g"}});
  row("top -g, CPU a second", stacks[0].steady, stacks[1].steady, times_better(2));
  const auto tenfold =
      watch_side_by_side(launcher, {own + Command{"-F", "10000"}, perf + Command{"-F", "10000"}});
  row("top -F 10000, CPU a second", tenfold[0].steady, tenfold[1].steady, times_better(2));
}

}  // namespace pmukit::bench
