// Portable metrics of systems whose memory controllers only their drivers name.
#include <cmath>

#include "base/format.hpp"
#include "fixture.hpp"
#include "support/scratch.hpp"

namespace pmukit::metrics {
namespace {

Pmu controller(const std::string& name, std::vector<Alias> aliases, const std::string& identifier = {}) {
  static std::uint32_t type = 20;
  return {.name = name,
          .family = std::string(pmu_family(name)),
          .kind = PmuKind::uncore,
          .type = ++type,
          .identifier = identifier,
          .fields = {{"event", 0, 0xffff},
                     {"chip", 0, 0xff'0000},
                     {"dst_loc_cmem", 1, 1},
                     {"axi_id", 1, 0xffff},
                     {"axi_mask", 1, 0xffff'0000}},
          .aliases = std::move(aliases)};
}

/// The bytes read and written, where each event counts 1000 times.
std::pair<double, double> bytes_on(const MachineFacts& facts) {
  const auto bytes = [&](const char* metric) {
    Worked worked(facts);
    worked.evaluate({{metric}});
    const auto each = [&](std::size_t, std::uint32_t item) {
      return exactly(1000.0 * static_cast<double>(std::ranges::count(worked.events, item, &Event::item)));
    };
    return worked.set.evaluate(each, 1).at(0).value.value_or(NAN);
  };
  return {bytes("memory_read_bytes"), bytes("memory_write_bytes")};
}

// The sources of these sizes are in data/metrics/system.toml.
TEST(PortableMemory, OnArmSystems) {
  const std::vector<Alias> grace = {{"cmem_rd_data", "event=0x1a5"}, {"cmem_wr_total_bytes", "event=0x1db"}};
  EXPECT_EQ(
      bytes_on({.pmus = {controller("nvidia_scf_pmu_0", grace), controller("nvidia_scf_pmu_1", grace)}}),
      std::pair(64000., 2000.));
  EXPECT_EQ(bytes_on({.pmus = {controller("nvidia_ucf_pmu_0", {{"mem_bytes_rd", "event=0x123"},
                                                               {"mem_bytes_wr", "event=0x124"}})}}),
            std::pair(1000., 1000.));
  EXPECT_EQ(bytes_on({.pmus = {controller("uncore_dmc_0",
                                          {{"read_txns", "event=0xf"}, {"write_txns", "event=0xb"}})}}),
            std::pair(64000., 64000.));
  const std::vector<Alias> kunpeng = {{"flux_rd", "event=0x84"}, {"flux_wr", "event=0x83"}};
  EXPECT_EQ(bytes_on({.pmus = {controller("hisi_sccl1_ddrc0_0", kunpeng),
                               controller("hisi_sccl3_ddrc2_1", kunpeng)}}),
            std::pair(64000., 64000.));
  EXPECT_EQ(
      bytes_on({.pmus = {controller("imx8_ddr0", {{"axid-read", "event=0x41"}, {"axid-write", "event=0x42"}},
                                    "i.MX8MP")}}),
      std::pair(1000., 1000.));
}

// IBM's article on the nest counters multiplies perf's scaled counts by 64.
TEST(PortableMemory, OnPower9WithoutAHypervisor) {
  MachineFacts facts{.cpu = {.id = "0x004e1202"}};
  for (const std::string_view pair : {"01", "23"}) {
    std::vector<Alias> aliases;
    for (const char* name : {"RD_DISP_PORT01", "RD_DISP_PORT23", "WR_DISP_PORT01", "WR_DISP_PORT23"})
      aliases.push_back({.name = format("PM_MCS{}_128B_{}", pair, name),
                         .terms = format("event={}", aliases.size()),
                         .scale = 256});
    facts.pmus.push_back(controller(format("nest_mcs{}_imc", pair), aliases));
  }
  EXPECT_EQ(bytes_on(facts), std::pair(4000. * 256 * 64, 4000. * 256 * 64));
}

// Linux's Memory_RD_BW_Chip takes a count as 0.524 MB.
TEST(PortableMemory, OnPower10AddsUpEveryChip) {
  const test::Scratch root;
  const std::string pmu = "sys/bus/event_source/devices/hv_24x7/";
  root.write(pmu + "type", "12\n");
  root.write(pmu + "cpumask", "0\n");
  root.write(pmu + "format/offset", "config:32-63\n");
  root.write(pmu + "format/chip", "config:16-31\n");
  root.write(pmu + "interface/sockets", "2\n");
  root.write(pmu + "interface/chipspersocket", "2\n");
  for (int i = 0; i < 4; ++i)
    root.write(format("{}events/PM_MCS_128B_RD_DATA_BLOCKS_MC{}_CHAN01", pmu, i),
               format("offset={},chip=?\n", 8 * i));
  const Platform platform = must(Platform::open({.cpu = "power10", .sysroot = root.path()}));
  Events events;
  const MetricSet set = must(MetricSet::resolve(events, platform, {{"memory_read_bytes"}}));
  EXPECT_EQ(events.size(), 16U);
  const Value value = set.evaluate([](std::size_t, std::uint32_t) { return exactly(1); }, 1).at(0);
  EXPECT_NEAR(value.value.value_or(NAN), 16 * 0.524e6, 5e3) << value.reason;
}

}  // namespace
}  // namespace pmukit::metrics
