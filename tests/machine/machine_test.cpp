#include <gmock/gmock.h>

#include <random>

#include "base/file.hpp"
#include "base/format.hpp"
#include "events/machine/snapshot.hpp"
#include "events/machine/sysfs.hpp"
#include "events/platform/platform.hpp"
#include "support/process.hpp"
#include "support/result.hpp"
#include "support/scratch.hpp"

namespace pmukit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Two packages with two threads each, of which CPU 3 is offline. `eol` ends each line.
void write_server(const Scratch& root, const std::string& eol) {
  const auto write = [&](const std::string& path, const std::string& text) { root.write(path, text + eol); };
  write("proc/cpuinfo",
        format("processor\t: 0{0}vendor_id\t: GenuineIntel{0}cpu family\t: 6{0}model\t\t: 79{0}"
               "stepping\t: 1{0}Serial\t: secret-serial",
               eol));
  write("proc/sys/kernel/hostname", "secret-host");
  write("proc/sys/kernel/nmi_watchdog", "1");
  write("sys/devices/system/cpu/online", "0-2");
  write("sys/devices/system/cpu/present", "0-3");
  for (int cpu = 0; cpu < 3; ++cpu) {
    write(format("sys/devices/system/cpu/cpu{}/topology/physical_package_id", cpu), std::to_string(cpu % 2));
    write(format("sys/devices/system/cpu/cpu{}/topology/core_id", cpu), "0");
  }
  write("sys/devices/system/node/node0/cpulist", "0,2");
  write("sys/devices/system/node/node1/cpulist", "1");
  const std::string pmu = "sys/bus/event_source/devices/uncore_imc_0/";
  write(pmu + "type", "17");
  write(pmu + "cpumask", "0-1");
  write(pmu + "format/event", "config:0-7,21");
  write(pmu + "events/read", "event=0x104");
  write(pmu + "events/read.scale", "6.103515625e-5");
  write(pmu + "events/read.unit", "MiB");
}

void expect_server(const std::string& root) {
  const Machine machine = must(Machine::from_sysroot(root));
  EXPECT_EQ(machine.cpu().id, "GenuineIntel-6-4F-1");
  const Topology topology = must(machine.topology());
  EXPECT_EQ(topology.packages(), 2);
  EXPECT_EQ(topology.cores(), 2);
  EXPECT_EQ(topology.place(1)->node, 1);
  EXPECT_THAT(topology.offline, ElementsAre(3));
  EXPECT_TRUE(machine.settings().smt && machine.settings().nmi_watchdog);
  const Pmu* pmu = machine.pmu("uncore_imc_0");
  ASSERT_NE(pmu, nullptr);
  EXPECT_EQ(pmu->type, 17U);
  EXPECT_THAT(pmu->cpus, ElementsAre(0, 1));
  EXPECT_EQ(pmu->field("event")->mask, 0x2000ffU);
  ASSERT_EQ(pmu->aliases.size(), 1U);
  EXPECT_EQ(pmu->aliases[0].scale, 1.0 / 16384);
  EXPECT_EQ(pmu->aliases[0].unit, "MiB");
}

TEST(Sysroot, AnEventEndsAtTheNulsThatTheHybridDriverPadsItWith) {
  const Scratch root;
  write_server(root, "\n");
  root.write("sys/bus/event_source/devices/uncore_imc_0/events/read", "event=0x104" + std::string(20, '\0'));
  EXPECT_EQ(must(Machine::from_sysroot(root.path())).pmu("uncore_imc_0")->aliases.at(0).terms, "event=0x104");
}

TEST(Sysroot, ReadsAlikeWithAnyLineEnding) {
  for (const char* eol : {"\n", "\r\n"}) {
    const Scratch root;
    write_server(root, eol);
    expect_server(root.path());
  }
}

TEST(Sysroot, ABadFileIsNamedAndSpoilsOnlyItsPmu) {
  const Scratch root;
  write_server(root, "\n");
  root.write("sys/bus/event_source/devices/odd/type", "3\n");
  const std::string bad = root.write("sys/bus/event_source/devices/odd/format/event", "config:60-70\n");
  EXPECT_EQ(must(Machine::from_sysroot(root.path())).pmu("odd")->fault.value_or(Error{}).place, bad);
  expect_server(root.path());
}

TEST(Snapshot, KeepsTheMachineAndNothingPrivate) {
  const Scratch root;
  const Scratch out;
  write_server(root, "\n");
  must(save_snapshot(must(Machine::from_sysroot(root.path())), out.path("saved/")));
  expect_server(out.path("saved"));
  EXPECT_EQ(run({"grep", "-r", "secret", out.path()}).status, 1);
  EXPECT_THAT(refusal(save_snapshot(Machine::live(), out.path("saved"))).message(), HasSubstr("exists"));
  EXPECT_THAT(must(list_folder(out.path())), ElementsAre("saved"));
}

TEST(Snapshot, OfThisMachineReadsAsItDoes) {
  const Scratch out;
  const Machine live = Machine::live();
  must(save_snapshot(live, out.path()));
  const Machine saved = must(Machine::from_sysroot(out.path()));
  EXPECT_EQ(saved.cpu().id, live.cpu().id);
  EXPECT_EQ(static_cast<long>(must(saved.online()).size()), sysconf(_SC_NPROCESSORS_ONLN));
  EXPECT_TRUE(std::ranges::equal(saved.pmu_names(), live.pmu_names()));
}

TEST(Identity, OfArmAndPower) {
  EXPECT_EQ(sysfs::parse_cpuinfo(
                "CPU implementer\t: 0x41\nCPU variant\t: 0x3\nCPU part\t: 0xd0c\nCPU revision\t: 1\n")
                .id,
            "0x00000000413fd0c1");
  EXPECT_EQ(sysfs::parse_cpuinfo("cpu\t\t: POWER8E\nrevision\t: 2.1 (pvr 004b 0201)\n").id, "0x004b0201");
}

TEST(Identity, ChoosesTheModelAsLinuxsMapFilesDo) {
  const Catalogs catalogs = {must(catalog::Catalog::installed())};
  for (const auto& [text, model] : std::map<std::string, std::string>{{"GenuineIntel-6-4F", "broadwellx"},
                                                                      {"GenuineIntel-6-55-4", "skylakex"},
                                                                      {"genuineintel-6-55-7", "cascadelakex"},
                                                                      {"AuthenticAMD-25-1-1", "amdzen3"},
                                                                      {"0x004b0201", "power8"},
                                                                      {"0x00000000413fd0c1", "neoverse-n1"},
                                                                      {"HSW", "haswell"},
                                                                      {"arm/neoverse-n1", "neoverse-n1"}}) {
    EXPECT_EQ(resolve_model(catalogs, text).value_or("refused"), model) << text;
  }
  EXPECT_THAT(refusal(resolve_model(catalogs, "GenuineIntel-6-55")).message(), HasSubstr("add the stepping"));
  EXPECT_THAT(refusal(resolve_model(catalogs, "hasswell")).message(), HasSubstr("'haswell'"));
}

TEST(Fields, SpreadAValueOverTheirBitsLowestFirst) {
  std::mt19937_64 random(3);
  for (int round = 0; round < 2000; ++round) {
    const std::uint64_t sparse = random();
    const Field field{"f", 1, (sparse & random()) | 1};
    const std::uint64_t value = random() & field.largest();
    std::uint64_t expected = 0;
    for (int bit = 0, used = 0; bit < 64; ++bit) {
      if ((field.mask >> bit & 1) != 0) expected |= (value >> used++ & 1) << bit;
    }
    Config config{0, ~std::uint64_t{0}};
    ASSERT_TRUE(field.set(config, value));
    ASSERT_EQ(config[1], expected | ~field.mask);
    ASSERT_EQ(field.get(config), value);
    ASSERT_FALSE(field.set(config, field.largest() + 1));
  }
}

TEST(PmuNames, SelectBoxesButNotOtherFamilies) {
  EXPECT_TRUE(selects_pmu("imc", "uncore_imc_10"));
  EXPECT_FALSE(selects_pmu("uncore_imc_1", "uncore_imc_10"));
  EXPECT_FALSE(selects_pmu("uncore_imc", "uncore_imc_free_running_0"));
  EXPECT_TRUE(selects_pmu("hisi_sccl,l3c", "hisi_sccl1_l3c0"));
}

}  // namespace
}  // namespace pmukit::test
