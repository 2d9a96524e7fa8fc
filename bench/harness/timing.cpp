#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/installation.hpp"
#include "base/text.hpp"
#include "harness/bench.hpp"
#include "harness/launch.hpp"

namespace pmukit::bench {
namespace {

/// Long enough to hide the clock's cost, and short enough to fit between two preemptions.
constexpr double kBatchSeconds = 0.0005;
constexpr std::uint64_t kLargestBatch = std::uint64_t{1} << 30;
constexpr int kFewestRounds = 3;

double time_batch(const Loop& work, std::uint64_t times) {
  const auto start = std::chrono::steady_clock::now();
  work(times);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::uint64_t batch_size(const Loop& work) {
  std::uint64_t times = 1;
  while (times < kLargestBatch && std::min(time_batch(work, times), time_batch(work, times)) < kBatchSeconds)
    times *= 2;
  return times;
}

Launch launch(const std::string& launcher, const Command& command) {
  const Fd results(memfd_create("results", MFD_CLOEXEC));
  const Fd messages(memfd_create("messages", MFD_CLOEXEC));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, results.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, messages.get(), STDERR_FILENO);
  std::vector<char*> argv{const_cast<char*>(launcher.c_str())};
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  pid_t child = 0;
  if (posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ) == 0) waitpid(child, nullptr, 0);
  posix_spawn_file_actions_destroy(&actions);

  Launch outcome{};
  if (pread(results.get(), &outcome, sizeof outcome, 0) == sizeof outcome && outcome.wait_status == 0)
    return outcome;
  lseek(messages.get(), 0, SEEK_SET);
  throw std::runtime_error(
      format("`{}` failed\n{}", join(command, " "), must(read_text(messages.get(), "its messages"))));
}

std::vector<double> sorted(const std::vector<Launch>& launches, double Launch::*figure) {
  std::vector<double> values;
  values.reserve(launches.size());
  for (const Launch& one : launches) values.push_back(one.*figure);
  std::sort(values.begin(), values.end());
  return values;
}

Cost summarise(const std::vector<Launch>& launches) {
  const std::size_t middle = (launches.size() - 1) / 2;
  const std::vector<double> walls = sorted(launches, &Launch::wall);
  return {.wall = walls[middle],
          .best_wall = walls.front(),
          .cpu = sorted(launches, &Launch::cpu)[middle],
          .peak_bytes = sorted(launches, &Launch::peak_bytes).back()};
}

}  // namespace

std::vector<double> time_loops(const std::vector<Loop>& loops, double seconds_each) {
  std::vector<std::uint64_t> sizes(loops.size());
  std::transform(loops.begin(), loops.end(), sizes.begin(), batch_size);
  std::vector<double> best(loops.size());
  double spent = 0;
  for (int round = 0; round < kFewestRounds || spent < seconds_each * static_cast<double>(loops.size());
       ++round) {
    for (std::size_t i = 0; i < loops.size(); ++i) {
      const double seconds = time_batch(loops[i], sizes[i]);
      const double each = seconds / static_cast<double>(sizes[i]);
      best[i] = round == 0 ? each : std::min(best[i], each);
      spent += seconds;
    }
  }
  return best;
}

std::vector<Cost> time_commands(const std::vector<Command>& commands, int runs) {
  const std::string launcher = build_path("bench/bench_launcher");
  std::vector<std::vector<Launch>> launches(commands.size());
  for (int round = 0; round < std::max(runs, 1); ++round) {
    for (std::size_t i = 0; i < commands.size(); ++i) launches[i].push_back(launch(launcher, commands[i]));
  }
  std::vector<Cost> costs(commands.size());
  std::transform(launches.begin(), launches.end(), costs.begin(), summarise);
  return costs;
}

std::string build_path(std::string_view relative) {
  constexpr std::string_view kLandmark = "bench/bench_launcher";
  std::string path = must(installed_file(kLandmark));
  return path.replace(path.size() - kLandmark.size(), kLandmark.size(), relative);
}

bool has_program(const std::string& name) {
  const char* path = std::getenv("PATH");
  const auto folders = split(path == nullptr ? "" : path, ':');
  return std::any_of(folders.begin(), folders.end(), [&](std::string_view folder) {
    return access(format("{}/{}", folder, name).c_str(), X_OK) == 0;
  });
}

}  // namespace pmukit::bench
