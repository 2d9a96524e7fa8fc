// The commands that have no peer: each on one event, and on a thousand of the largest model's.
#include <filesystem>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "harness/bench.hpp"

namespace pmukit::bench {
namespace {

constexpr const char* kLargestModel = "cascadelakex";
constexpr std::size_t kManyEvents = 1000;

void time_command(const std::string& work, Command words, int runs = 9, Target target = {}) {
  words.insert(words.begin(), build_path("bin/pmukit"));
  report({.work = work, .ours = time_commands({words}, runs)[0].wall, .target = target});
}

void time_one_and_many(const std::string& work, Command words, const std::vector<std::string>& inputs) {
  words.insert(words.begin() + 1, {"--cpu", kLargestModel});
  words.push_back(inputs.front());
  time_command(work + ", 1 event", words);
  words.insert(words.end(), inputs.begin() + 1, inputs.end());
  time_command(work + ", 1,000 events", words, 3, at_most(0.05));
}

void time_naming() {
  const Platform platform = must(Platform::open({.cpu = kLargestModel}));
  std::vector<std::string> names;
  std::vector<std::string> codes;
  for (const catalog::EventRow row : platform.model()->events()) {
    if (row.pmu() != "cpu" || names.size() == kManyEvents) continue;
    names.emplace_back(row.name());
    codes.push_back(hex(must(encode(platform, row.name())).front().config[0]));
  }
  time_one_and_many("encode", {"encode"}, names);
  time_one_and_many("encode --as libpfm", {"encode", "--as", "libpfm"}, names);
  time_one_and_many("decode", {"decode"}, codes);
  time_one_and_many("explain", {"explain"}, names);
  time_command("plan, 1 event", {"plan", "--cpu", kLargestModel, "-e", names.front()});
  time_command("plan, 1,000 events", {"plan", "--cpu", kLargestModel, "-e", join(names, ",")});
  time_command("list, the largest model, as JSON", {"list", "--cpu", kLargestModel, "--format", "json"});
  time_command("list --metrics, the largest model", {"list", "--cpu", kLargestModel, "--metrics"});
}

}  // namespace

void run() {
  time_naming();
  time_command("lint, the whole catalog", {"lint"}, 5, at_most(2));
  time_command("doctor", {"doctor"}, 5);

  const std::string scratch = build_path("bench/commands_output");
  std::filesystem::remove_all(scratch);
  time_command("snapshot", {"snapshot", scratch}, 1);
  time_command("catalog import, all of Linux's tables",
               {"catalog", "import", PMUKIT_LINUX_TABLES, "-o", scratch + "/all.catalog"}, 3);
  std::filesystem::remove_all(scratch);
}

}  // namespace pmukit::bench
