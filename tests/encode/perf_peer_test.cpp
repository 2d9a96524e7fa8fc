// Every x86 core event that Debian's perf knows, encoded by both. perf is shown a made-up PMU that no kernel
// has, so it prints each attr once and opens nothing.
#include <gtest/gtest.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "models.hpp"
#include "support/process.hpp"
#include "support/rows.hpp"
#include "support/scratch.hpp"

namespace pmukit::test {
namespace {

/// The event select registers, from Intel's and AMD's manuals.
void write_core_pmu(const Scratch& sysfs, std::string_view name, bool amd, int number) {
  const std::string folder = format("bus/event_source/devices/{}/", name);
  sysfs.write(folder + "type", format("{}\n", 4000 + number));
  if (name != "cpu") sysfs.write(format("devices/{}/cpus", name), format("{}\n", number));
  if (name != "cpu") sysfs.write(folder + "cpus", format("{}\n", number));
  for (const auto& [field, bits] :
       std::map<std::string, std::string>{{"event", amd ? "config:0-7,32-35" : "config:0-7"},
                                          {"umask", "config:8-15"},
                                          {"edge", "config:18"},
                                          {"any", "config:21"},
                                          {"inv", "config:23"},
                                          {"cmask", "config:24-31"},
                                          {"offcore_rsp", "config1:0-63"},
                                          {"ldlat", "config1:0-15"},
                                          {"frontend", "config1:0-23"}}) {
    sysfs.write(format("{}format/{}", folder, field), bits + "\n");
  }
}

/// What perf makes of each of a PMU's events.
std::map<std::string, Config> perf_encodings(const std::string& id, std::span<const Pmu* const> cores,
                                             const Pmu& pmu) {
  const Scratch sysfs;
  for (const char* file : {"online", "possible", "present"})
    sysfs.write(format("devices/system/cpu/{}", file), "0-1\n");
  for (std::size_t i = 0; i < cores.size(); ++i)
    write_core_pmu(sysfs, cores[i]->name, id.starts_with("AuthenticAMD"), static_cast<int>(i));
  const auto perf = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"env", "PERF_CPUID=" + id, "SYSFS_PATH=" + sysfs.path(), "perf"});
    return run(words);
  };
  std::vector<std::string> listing = {"list", "--raw-dump", "--deprecated", "pmu"};
  if (cores.size() > 1) listing.insert(listing.begin() + 1, {"--cputype", pmu.name.substr(4)});
  const std::string names = perf(listing).out;
  std::vector<std::string> counting = {"stat", "-vv"};
  for (const std::string_view name : split(names, ' ')) {
    // An event without a description is listed with its PMU.
    counting.push_back(name.ends_with('/') ? format("--event={}u", name)
                                           : format("--event={}/{}/u", pmu.name, name));
  }
  counting.emplace_back("true");

  std::map<std::string, Config> encodings;
  Config config{};
  const std::string log = perf(counting).err;
  for (const std::string_view line : split(log, '\n')) {
    const auto value = [&] { return parse_unsigned(line.substr(line.rfind(' ') + 1)).value_or(0); };
    if (line == "perf_event_attr:") config = {};
    if (line.starts_with("config ")) config[0] = value();
    if (line.starts_with("{ bp_addr, config1 }")) config[1] = value();
    if (line.ends_with("event is not supported by the kernel."))
      encodings[std::string(split(line, '/').at(1))] = config;
  }
  return encodings;
}

TEST(PerfPeer, EveryCoreEventAgreesOrHasARow) {
  if (!has_program("perf") || !run({"perf", "--version"}).out.starts_with("perf version 6.1."))
    GTEST_SKIP() << "the rows describe Debian 12's perf 6.1";
  for (const catalog::Source source : described("haswell").model()->catalogs().back()->sources()) {
    if (source.name == "linux" && !source.version.starts_with("7.3"))
      GTEST_SKIP() << "the rows describe Linux 7.3's tables";
  }
  const std::vector<Row> differences = read_rows("tests/encode/perf_differences.tsv");
  std::size_t compared = 0;
  for (const Row& model : read_rows("tests/encode/perf_models.tsv")) {
    const Platform& platform = described(model["id"]);
    const std::string& name = platform.model()->name();
    for (const Pmu* pmu : platform.core_pmus()) {
      const auto theirs = perf_encodings(model["id"], platform.core_pmus(), *pmu);
      if (theirs.empty() && compared == 0) GTEST_SKIP() << "perf can't try events here";
      EXPECT_GT(theirs.size(), 10U) << model.place;
      for (const auto& [event, config] : theirs) {
        ++compared;
        const auto ours = encode(platform, format("{}/{}/", pmu->name, event), Dialect::perf);
        if (ours && ours->front().config == config) continue;
        const std::string our_code = ours ? hex(ours->front().config[0]) : "unknown";
        const auto explains = [&, event = event, config = config](const Row& row) {
          const auto models = split(row["models"], ',');
          return row["ours"] == our_code && parse_unsigned(row["perf"]) == config[0] &&
                 matches_glob(row["event"], event) &&
                 std::find(models.begin(), models.end(), name) != models.end();
        };
        EXPECT_TRUE(std::any_of(differences.begin(), differences.end(), explains))
            << format("{} {}/{}/: perf has {:#x} and {:#x}, and we have {}", name, pmu->name, event,
                      config[0], config[1], our_code);
      }
    }
  }
  RecordProperty("compared", static_cast<int>(compared));
  EXPECT_GT(compared, 10000U);
}

}  // namespace
}  // namespace pmukit::test
