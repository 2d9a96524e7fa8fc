// Saving counts beside perf, and merging the files of a large job beside only reading them.
#include <filesystem>
#include <fstream>

#include "base/file.hpp"
#include "base/format.hpp"
#include "harness/bench.hpp"

namespace pmukit::bench {
namespace {

constexpr int kRanks = 10'000;
constexpr int kRanksOfANode = 100;

class Folder {
 public:
  explicit Folder(std::string_view name) : path(build_path(name)) {
    std::filesystem::create_directories(path);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  const std::string path;
};

void time_one_file(const std::string& pmukit) {
  if (!has_program("perf")) return report_skipped("stat record", "perf is not installed");
  const Folder folder("bench/saved_one");
  const std::string ours = folder.path + "/counts";
  const std::string perfs = folder.path + "/perf.data";
  const std::vector<Cost> costs = time_commands({{pmukit, "stat", "record", "-o", ours, "true"},
                                                 {"perf", "stat", "record", "-o", perfs, "true"},
                                                 {pmukit, "stat", "report", "-i", ours},
                                                 {"perf", "stat", "report", "-i", perfs}},
                                                31);
  report({"stat record true", Unit::seconds, costs[0].wall, "perf", costs[1].wall, {}, times_better(1)});
  report({"stat report of it", Unit::seconds, costs[2].wall, "perf", costs[3].wall, {}, times_better(1)});
}

void time_merge(const std::string& work, const Command& command, const Folder& job, double most_seconds) {
  const std::vector<Cost> costs =
      time_commands({command, {"find", job.path, "-type", "f", "-exec", "cat", "{}", "+"}}, 1);
  report({work, Unit::seconds, costs[0].wall, {}, {}, costs[1].wall, at_most(most_seconds)});
  report({work + ", peak memory", Unit::bytes, costs[0].peak_bytes});
}

void time_counts(const std::string& pmukit) {
  const Folder job("bench/saved_counts");
  const std::string name = job.path + "/counts";
  time_commands({{pmukit, "stat", "record", "-o", name, "true"}}, 1);
  const std::string one = must(read_text_file(name));
  std::filesystem::remove(name);
  const std::string_view rest = std::string_view(one).substr(one.find(",\"command\""));
  for (int rank = 0; rank < kRanks; ++rank) {
    std::ofstream(format("{}.rank{}", name, rank))
        << format(
               R"({{"record":"pmukit-counts","version":1,"host":"node{}","rank":{{"number":{},"size":{}}})",
               rank / kRanksOfANode, rank, kRanks)
        << rest;
  }
  time_merge("stat report, 10,000 ranks", {pmukit, "stat", "report", "-i", name}, job, 5);
  time_merge("stat report -M, 10,000 ranks",
             {pmukit, "stat", "report", "-i", name, "-M", "rate=page-faults/task-clock"}, job, 5);
}

void time_recordings(const std::string& pmukit) {
  const Folder job("bench/saved_recordings");
  const std::string name = job.path + "/perf.data";
  time_commands({{pmukit, "record", "-g", "-o", name, "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1",
                  "count=100000"}},
                1);
  for (int rank = 0; rank < kRanks; ++rank) std::filesystem::copy_file(name, format("{}.rank{}", name, rank));
  std::filesystem::remove(name);
  time_merge("report, 10,000 ranks' recordings of dd", {pmukit, "report", "-i", name}, job, 30);
}

}  // namespace

void run() {
  const std::string pmukit = build_path("bin/pmukit");
  time_one_file(pmukit);
  time_counts(pmukit);
  time_recordings(pmukit);
}

}  // namespace pmukit::bench
