// `api SCENE` uses the library on loops of a known length, and prints "name value" lines.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <thread>
#include <tuple>

#include "../spin.hpp"
#include "pmukit/pmukit.hpp"

namespace pmukit::guest {
namespace {

void say(const char* name, double value) { std::printf("%s %.17g\n", name, value); }

double number(const EventCount& result) { return result.count ? static_cast<double>(*result.count) : -1; }

Counters counters_of(std::string_view names, const Options& options = {}) {
  return Counters::open(names, options).value();
}

/// Measures one loop again and again.
class Laps {
 public:
  explicit Laps(Counters& counters)
      : counters_(counters), before_(counters.read()), after_(counters.read()) {}

  [[gnu::noinline]] EventCount of(std::uint64_t turns) {
    counters_.read(before_);
    spin(turns);
    counters_.read(after_);
    return counters_.difference(before_, after_);
  }

  /// Says how far the laps were from two instructions a turn, at the least and at the most.
  void say_excess(int laps, std::uint64_t turns) {
    std::vector<double> excess(static_cast<std::size_t>(laps));
    for (double& each : excess) each = number(of(turns)) - 2.0 * static_cast<double>(turns);
    say("least", *std::min_element(excess.begin(), excess.end()));
    say("most", *std::max_element(excess.begin(), excess.end()));
  }

 private:
  Counters& counters_;
  Snapshot before_, after_;
};

void plain() {
  Counters counters = counters_of("instructions:u,cycles:u");
  say("user", counters.reads_in_user_space());
  Laps(counters).say_excess(20, 100'000);
  Counters metric = counters_of("ipc");
  metric.start();
  spin(1'000'000);
  say("ipc", metric.report()["ipc"].value.value_or(-1));
}

/// Another thread with counters of its own takes the only CPU from us, often in the middle of a read.
void preempted() {
  Counters counters = counters_of("instructions:u");
  Counters switches = counters_of("context-switches");
  const std::jthread rival([](const std::stop_token& stop) {
    const Counters own = counters_of("instructions,cycles");
    while (!stop.stop_requested()) usleep(20);
  });
  switches.start();
  Laps(counters).say_excess(40'000, 10);
  say("switches", switches.report().measurements[0].value.value_or(-1));
}

/// Ten sets for six counters.
void multiplexed() {
  std::vector<Counters> sets;
  sets.reserve(10);
  while (sets.size() < 10) sets.push_back(counters_of("instructions:u"));
  int in_user_space = 0;
  for (int i = 0; i < 100; ++i) {
    spin(500'000);
    in_user_space += sets[0].reads_in_user_space();
  }
  say("user_percent", in_user_space);
  double worst = 0;
  double coverage = 0;
  for (std::size_t i = 0; i < 3; ++i) {
    constexpr std::uint64_t kTurns = 40'000'000;
    const EventCount lap = Laps(sets[i]).of(kTurns);
    worst = std::max(worst, lap.status == Status::estimated ? std::abs(number(lap) / (2 * kTurns) - 1) : 1);
    coverage = lap.coverage;
  }
  say("error", worst);
  say("coverage", coverage);
}

/// 4.4 billion instructions pass through a 32-bit register.
void wrapped() {
  Counters counters = counters_of("instructions:u");
  Laps(counters).say_excess(22, 100'000'000);
}

/// Neither another thread nor a child may touch the registers, and a child has no page.
void strangers() {
  Counters counters = counters_of("instructions:u");
  counters.start();
  spin(1'000'000);
  std::thread([&] {
    spin(50'000'000);
    say("thread_user", counters.reads_in_user_space());
    say("seen_from_thread", counters.report().measurements[0].value.value_or(-1));
  }).join();
  Laps laps(counters);
  if (fork() == 0) {
    const bool counted = laps.of(1000).count.has_value();
    Counters own = counters_of("instructions:u");
    counters = counters_of("cycles:u");
    _exit(!counted && Laps(own).of(1000).count ? 0 : 1);
  }
  int status = -1;
  wait(&status);
  say("child_status", status);
}

/// The instructions of one read, kernel included: a lap holds the end of one and the start of the next.
void cost() {
  for (const auto& [figure, names, user_reads] : {std::tuple{"in_user_space", "instructions", true},
                                                  {"by_system_call", "instructions", false},
                                                  {"two_in_user_space", "instructions,cycles", true},
                                                  {"two_by_system_call", "instructions,cycles", false}}) {
    Counters counters = counters_of(names, {.user_reads = user_reads});
    Snapshot first = counters.read();
    Snapshot second = counters.read();
    double least = 1e9;
    for (int i = 0; i < 10; ++i) {
      counters.read(first);
      counters.read(second);
      least = std::min(least, number(counters.difference(first, second)));
    }
    say(figure, least);
  }
}

}  // namespace
}  // namespace pmukit::guest

int main(int argc, char** argv) {
  using namespace pmukit::guest;
  const std::pair<std::string_view, void (*)()> scenes[] = {
      {"plain", plain}, {"preempted", preempted}, {"wrapped", wrapped}, {"multiplexed", multiplexed},
      {"cost", cost},   {"strangers", strangers}};
  for (const auto& [name, play] : scenes) {
    if (argc == 2 && name == argv[1]) return play(), 0;
  }
  return 2;
}
