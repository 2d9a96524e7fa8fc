// The PMUs that only a newer libpfm4 has, and those of Arm and POWER.
#include <gmock/gmock.h>

#include "events/encode/encode.hpp"
#include "libpfm/disputes.hpp"
#include "support/scratch.hpp"

namespace pmukit::test {
namespace {

using testing::ElementsAre;

/// Each instance as "PMU CONFIG", with a "?" if it can't be opened.
std::vector<std::string> instances_of(const Platform& platform, std::string_view spec) {
  std::vector<std::string> instances;
  for (const Event& event : must(encode(platform, spec, Dialect::libpfm)))
    instances.push_back(format("{} {:#x}{}", event.pmu->name, event.config[0],
                               platform.machine().root() && !event.type ? "?" : ""));
  return instances;
}

// The codes are those of the vendors' manuals.
TEST(NewerPmus, HaveLibpfmsPrefixes) {
  const Platform platform = must(Platform::open({.cpu = "haswell"}));
  const std::initializer_list<std::pair<const char*, const char*>> rows = {
      {"gnr::INST_RETIRED:ANY_P:c=2:u", "cpu 0x20000c0"},
      {"emr::L2_RQSTS:REFERENCES", "cpu 0xff24"},
      {"adl_glc::MEM_LOAD_RETIRED:L3_MISS", "cpu_core 0x20d1"},
      {"adl_grt::MEM_UOPS_RETIRED:ALL_LOADS", "cpu_atom 0x81d0"},
      {"icx_unc_imc0::UNC_M_CAS_COUNT:RD", "uncore_imc 0xf04"},
      {"icx_unc_cha7::UNC_CHA_TOR_INSERTS:IA_MISS_DRD", "uncore_cha 0xc817fe00000135"},
      {"spr_unc_upi1::UNC_UPI_TxL_FLITS:ALL_DATA", "uncore_upi 0xf02"},
      {"gnr_unc_imc0::UNC_M_CAS_COUNT_SCH0:RD", "uncore_imc 0xcf05"},
      {"amd64_fam1ah_zen5::RETIRED_INSTRUCTIONS", "cpu 0xc0"},
      {"arm_n1::L1D_CACHE_REFILL:u", "armv8_pmuv3 0x3"},
      {"arm_ac53::BRANCH_MISPRED", "armv8_pmuv3 0x10"},
      {"power9::PM_RUN_INST_CMPL", "cpu 0x400fa"},
  };
  for (const auto& [spec, expected] : rows)
    EXPECT_THAT(instances_of(platform, spec), ElementsAre(expected)) << spec;
}

TEST(NewerPmus, EncodeEveryNameAsThatLibpfmDoesUnlessLinuxHasIt) {
  if (std::string_view(PMUKIT_NAMES_FOLDER).empty()) GTEST_SKIP() << "this build has no newer libpfm4";
  const pfm::Library newer = must(pfm::Library::load(PMUKIT_NAMES_FOLDER "/libpfm.so"));
  const Catalogs catalogs = {must(catalog::Catalog::installed())};
  const auto tables = libpfm::Tables::of(catalogs);
  Disputes disputes;
  std::size_t same = 0;
  std::size_t different = 0;
  for (const pfm::ListedPmu& pmu : newer.pmus()) {
    const bool is_later_box = pmu.record.type == libpfm::PmuType::uncore &&
                              !matches_glob("*[a-z]0", pmu.name) && is_digit(pmu.name.back());
    if (std::ranges::count(original().pmus(), pmu.name, &pfm::ListedPmu::name) > 0 ||
        tables.find_pmu(pmu.name) == nullptr || is_later_box)
      continue;
    const Platform& platform = disputes.platform(pmu.name);
    const std::uint64_t control =
        pmu.name.starts_with("arm_") ? 0xe8000000 : tables.table(*tables.find_pmu(pmu.name)).control;
    for (const int index : pmu.events) {
      for (const std::string& spec : plain_specs(pmu, must(newer.list_event(index)))) {
        const pfm::Answer theirs = newer.ask(spec);
        if (!theirs) continue;
        const Result<Events> ours = encode(platform, spec, Dialect::libpfm);
        const bool agrees =
            ours && ours->front().config == Config{theirs.codes[0] & ~control, theirs.codes[1]};
        ++(agrees ? same : different);
        const bool is_linuxs =
            ours ? ours->front().row.has_value() : ours.error().kind == ErrorKind::unsupported;
        EXPECT_TRUE(agrees || is_linuxs) << spec;
      }
    }
  }
  EXPECT_GT(same, 6000U);
  EXPECT_LT(different, same / 40);
}

TEST(NewerPmus, ANameWithoutAPrefixIsCountedOnEachCoreType) {
  const Platform platform = must(Platform::open({.cpu = "alderlake"}));
  EXPECT_THAT(instances_of(platform, "BR_INST_RETIRED:COND:c=1"),
              ElementsAre("cpu_core 0x10011c4", "cpu_atom 0x1007ec4"));
  EXPECT_THAT(instances_of(platform, "MEM_LOAD_RETIRED:L3_MISS"), ElementsAre("cpu_core 0x20d1"));
  EXPECT_THAT(refusal(encode(platform, "BR_INST_RETIRED:COND:c=256", Dialect::libpfm)).message(),
              testing::HasSubstr("0 to 255"));
}

TEST(NewerPmus, AnArmPrefixChoosesItsOwnCores) {
  const Scratch root;
  root.write("sys/devices/system/cpu/online", "0-1");
  for (const auto& [cpu, pmu, midr] : {std::tuple(0, "armv8_cortex_a55", "0x00000000410fd050"),
                                       {1, "armv8_cortex_a76", "0x00000000410fd0b0"}}) {
    const std::string folder = format("sys/bus/event_source/devices/{}/", pmu);
    root.write(folder + "type", std::to_string(8 + cpu));
    root.write(folder + "cpus", std::to_string(cpu));
    root.write(folder + "format/event", "config:0-15");
    root.write(format("sys/devices/system/cpu/cpu{}/regs/identification/midr_el1", cpu), midr);
  }
  const Platform platform = must(Platform::open({.sysroot = root.path()}));
  EXPECT_THAT(instances_of(platform, "arm_ac55::INST_RETIRED"), ElementsAre("armv8_cortex_a55 0x8"));
  EXPECT_THAT(instances_of(platform, "arm_ac76::INST_RETIRED"), ElementsAre("armv8_cortex_a76 0x8"));
  EXPECT_THAT(instances_of(platform, "INST_RETIRED"),
              ElementsAre("armv8_cortex_a55 0x8", "armv8_cortex_a76 0x8"));
  EXPECT_THAT(instances_of(platform, "arm_n1::INST_RETIRED"), ElementsAre("armv8_pmuv3 0x8?"));
}

}  // namespace
}  // namespace pmukit::test
