// Machines whose core types are missing, mixed or newer than the catalog.
#include <gmock/gmock.h>

#include "base/format.hpp"
#include "events/encode/encode.hpp"
#include "support/result.hpp"
#include "support/scratch.hpp"

namespace pmukit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class CoreTypes : public testing::Test {
 protected:
  void write_pmu(std::string_view name, std::string_view file, std::string_view text) const {
    root.write(format("sys/bus/event_source/devices/{}/{}", name, file), text);
  }
  void add_core(std::string_view name, int type, std::string_view cpus) const {
    write_pmu(name, "type", std::to_string(type));
    write_pmu(name, "cpus", cpus);
    write_pmu(name, "format/event", name.starts_with("cpu") ? "config:0-7" : "config:0-15");
    if (name.starts_with("cpu")) write_pmu(name, "format/umask", "config:8-15");
  }
  void set_midr(int cpu, std::string_view midr) const {
    root.write(format("sys/devices/system/cpu/cpu{}/regs/identification/midr_el1", cpu), midr);
  }
  /// A Cortex-A55, and a core that no table has, whose first CPU is offline.
  void add_mixed_arm_cores() const {
    add_core("armv8_cortex_a55", 8, "0");
    add_core("armv9_new", 9, "1-2");
    set_midr(0, "0x00000000410fd050");
    set_midr(2, "0x00000000410ffff0");
    for (const char* pmu : {"armv8_cortex_a55", "armv9_new"}) {
      write_pmu(pmu, "events/cpu_cycles", "event=0x0011");
      write_pmu(pmu, "events/l1d_cache", "event=0x0004");
    }
    write_pmu("armv9_new", "events/stall_backend", "event=0x0024");
  }

  /// "pmu type config" for each event.
  [[nodiscard]] std::vector<std::string> opened_as(std::string_view spec) const {
    const Platform platform = must(Platform::open({.sysroot = root.path()}));
    std::vector<std::string> found;
    for (const Event& event : must(encode(platform, spec)))
      found.push_back(format("{} {} {:#x}", event.pmu->name, event.type.value_or(99), event.config[0]));
    return found;
  }

  Scratch root;
};

TEST_F(CoreTypes, APmuWithoutCpusIsNoCoreType) {
  root.write("proc/cpuinfo", "vendor_id: GenuineIntel\ncpu family: 6\nmodel: 151\nstepping: 5\n");
  add_core("cpu_core", 4, "0-11\n");
  add_core("cpu_atom", 10, "\n");
  EXPECT_THAT(opened_as("instructions"), ElementsAre("cpu_core 0 0x1"));
  EXPECT_THAT(opened_as("ITLB_MISSES.WALK_COMPLETED"), ElementsAre("cpu_core 4 0xe11"));
  const Platform platform = must(Platform::open({.sysroot = root.path()}));
  EXPECT_THAT(refusal(encode(platform, "TOPDOWN_FE_BOUND.ALL")).cause, HasSubstr("has none"));
  EXPECT_EQ(refusal(encode(platform, "cpu_atom/cycles/")).kind, ErrorKind::no_pmu);
}

TEST_F(CoreTypes, MixedArmCoresOpenGenericEventsByTheirOwnCodes) {
  add_mixed_arm_cores();
  EXPECT_THAT(opened_as("cycles"), ElementsAre("armv8_cortex_a55 8 0x11", "armv9_new 9 0x11"));
  EXPECT_THAT(opened_as("L1-dcache-loads"), ElementsAre("armv8_cortex_a55 8 0x4", "armv9_new 9 0x4"));
  // A code that the core doesn't report would open and count nothing; the generic form is refused.
  EXPECT_THAT(opened_as("stalled-cycles-backend"),
              ElementsAre("armv8_cortex_a55 0 0x800000008", "armv9_new 9 0x24"));
}

TEST_F(CoreTypes, ACoreThatTheCatalogLacksHasTheDriversNames) {
  add_mixed_arm_cores();
  EXPECT_THAT(opened_as("L1D_CACHE"), ElementsAre("armv8_cortex_a55 8 0x4", "armv9_new 9 0x4"));
  // The counting engine sees that the other type has no event, and calls the sum partial.
  EXPECT_THAT(opened_as("L1D_CACHE_RD"), ElementsAre("armv8_cortex_a55 8 0x40"));
  EXPECT_EQ(must(Platform::open({.sysroot = root.path()})).core_pmus().size(), 2U);
}

TEST_F(CoreTypes, CoresOfDifferentClustersAreDifferentCores) {
  root.write("sys/devices/system/cpu/online", "0-3");
  for (int cpu = 0; cpu < 4; ++cpu) {
    const std::string folder = format("sys/devices/system/cpu/cpu{}/", cpu);
    root.write(folder + "topology/physical_package_id", "0");
    root.write(folder + "topology/cluster_id", std::to_string(cpu / 2));
    root.write(folder + "topology/core_id", std::to_string(cpu % 2));
    root.write(folder + "cache/index0/shared_cpu_list", std::to_string(cpu));
    root.write(folder + "cache/index2/shared_cpu_list", cpu < 2 ? "0-1" : "2-3");
  }
  const Topology topology = must(Result<Topology>(must(Machine::from_sysroot(root.path())).topology()));
  EXPECT_EQ(topology.cores(), 4);
  EXPECT_EQ(topology.place(3)->cluster, 1);
  EXPECT_EQ(topology.place(3)->cache, 2);
}

TEST_F(CoreTypes, AFieldInANewerWordSpoilsOnlyItself) {
  write_pmu("arm_spe_0", "type", "12");
  write_pmu("arm_spe_0", "format/ts_enable", "config:0");
  write_pmu("arm_spe_0", "format/inv_data_src_filter", "config4:0-63");
  EXPECT_THAT(opened_as("arm_spe_0/ts_enable=1/"), ElementsAre("arm_spe_0 12 0x1"));
  const Platform platform = must(Platform::open({.sysroot = root.path()}));
  EXPECT_THAT(refusal(encode(platform, "arm_spe_0/inv_data_src_filter=1/")).cause,
              HasSubstr("after config3"));
}

// The ranges of Linux 7.3's bsp_init_amd.
TEST(CpuIds, AWildcardDoesNotTakeANewerCpuForItsPredecessor) {
  const Catalogs catalogs = {must(catalog::Catalog::installed())};
  for (const auto& [id, model] : {std::pair("AuthenticAMD-26-2-1", "amdzen5"),
                                  {"AuthenticAMD-26-D0-0", "amdzen5"},
                                  {"AuthenticAMD-26-50-0", "amdzen6"},
                                  {"AuthenticAMD-26-F0-0", ""},
                                  {"AuthenticAMD-25-1-1", "amdzen3"},
                                  {"AuthenticAMD-25-30-1", "amdzen3"},
                                  {"AuthenticAMD-25-A0-2", "amdzen4"},
                                  {"AuthenticAMD-25-C0-0", ""},
                                  {"AuthenticAMD-23-31-0", "amdzen2"}})
    EXPECT_EQ(model_of_id(catalogs, id), model) << id;
}

}  // namespace
}  // namespace pmukit::test
