// The drop-in library beside the original.
#include "libpfm/dropin.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <thread>

#include "libpfm/disputes.hpp"
#include "scripted/sysroot.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"
#include "support/rows.hpp"

namespace pmukit::test {
namespace {

constexpr std::array kLayers = {PFM_OS_NONE, PFM_OS_PERF_EVENT, PFM_OS_PERF_EVENT_EXT};

struct Encoded {
  int status = 0;
  std::string bits, name;
};

Encoded encode_with(const Api& api, const std::string& spec, pfm_os_t layer = PFM_OS_PERF_EVENT_EXT,
                    int levels = PFM_PLM0 | PFM_PLM3) {
  char* name = nullptr;
  perf_event_attr attr{.size = sizeof attr};
  pfm_perf_encode_arg_t perf{.attr = &attr, .fstr = &name, .size = sizeof perf};
  pfm_pmu_encode_arg_t raw{.fstr = &name, .size = sizeof raw};
  Encoded encoded{layer == PFM_OS_NONE ? api.encode(spec.c_str(), levels, layer, &raw)
                                       : api.encode(spec.c_str(), levels, layer, &perf)};
  if (encoded.status != PFM_SUCCESS) return encoded;
  encoded.name = name;
  for (int i = 0; i < raw.count; ++i) append(encoded.bits, "{:#x} ", raw.codes[i]);
  std::free(name);       // NOLINT(cppcoreguidelines-no-malloc)
  std::free(raw.codes);  // NOLINT(cppcoreguidelines-no-malloc)
  if (layer == PFM_OS_NONE) return encoded;
  // The driver sets a Pentium 4's level bits by itself.
  if (spec.starts_with("netburst")) attr.config &= ~(std::uint64_t{0xf} << 32);
  append(encoded.bits, "type={} {:#x} {:#x}", attr.type, attr.config, attr.config1);
  const std::initializer_list<std::pair<const char*, std::uint64_t>> settings = {
      {"no_user", +attr.exclude_user},
      {"no_kernel", +attr.exclude_kernel},
      {"no_hv", +attr.exclude_hv},
      {"no_guest", +attr.exclude_guest},
      {"no_host", +attr.exclude_host},
      {"precise", +attr.precise_ip},
      {"pinned", +attr.pinned},
      {"exclusive", +attr.exclusive},
      {"freq", +attr.freq},
      {"rate", +attr.sample_period},
      {"cpu+1", perf.cpu + 1}};
  for (const auto& [key, value] : settings) {
    if (value != 0) append(encoded.bits, " {}={}", key, value);
  }
  return encoded;
}

/// Everything that the API tells of an event, as text.
std::string describe(const Api& api, int index, pfm_os_t layer) {
  const auto common = [](const auto& info) {
    return format("{}|{}|{}|{:#x}|{}{}{}", info.name, info.desc, info.equiv != nullptr ? info.equiv : "-",
                  info.code, +info.is_precise, +info.is_speculative, +info.support_hw_smpl);
  };
  pfm_event_info_t event{};
  if (api.event_info(index, layer, &event) != PFM_SUCCESS) return "none";
  std::string text = format("{} {} {}", common(event), static_cast<int>(event.pmu), event.idx == index);
  for (int i = 0; i < event.nattrs; ++i) {
    pfm_event_attr_info_t attribute{};
    if (api.attribute_info(index, i, layer, &attribute) != PFM_SUCCESS) return "none";
    append(text, "\n{} {} {} {} {}", common(attribute), static_cast<int>(attribute.type),
           static_cast<int>(attribute.ctrl), attribute.idx, +attribute.is_dfl);
  }
  return text;
}

class DropIn : public testing::Test {
 protected:
  /// As `original()` starts libpfm4.
  void start_both() {
    original();
    ASSERT_EQ(ours_.restart({{"LIBPFM_FORCE_PMU", "ix86arch"}, {"LIBPFM_ENCODE_INACTIVE", "1"}}),
              PFM_SUCCESS);
  }

  /// The names of the PMUs that are present.
  [[nodiscard]] std::string present() const {
    std::vector<std::string> names;
    for (int id = 0; id < PFM_PMU_MAX; ++id) {
      pfm_pmu_info_t info{};
      if (ours_.pmu_info(static_cast<pfm_pmu_t>(id), &info) == PFM_SUCCESS && info.is_present)
        names.emplace_back(info.name);
    }
    std::sort(names.begin(), names.end());
    return join(names, " ");
  }

  Api theirs_;
  Api ours_ = Api::load(build_path(kDropInFolder) + "/libpfm.so.4");
};

TEST_F(DropIn, ListsWhatTheOriginalLists) {
  start_both();
  std::size_t events = 0;
  for (const pfm::ListedPmu& pmu : original().pmus()) {
    pfm_pmu_info_t a{};
    pfm_pmu_info_t b{};
    ASSERT_EQ(theirs_.pmu_info(static_cast<pfm_pmu_t>(pmu.record.id), &a), PFM_SUCCESS);
    ASSERT_EQ(ours_.pmu_info(static_cast<pfm_pmu_t>(pmu.record.id), &b), PFM_SUCCESS) << pmu.name;
    const auto facts = [](const pfm_pmu_info_t& of) {
      return format("{}|{}|{} {} {} {} {}", of.name, of.desc, static_cast<int>(of.type), of.num_cntrs,
                    of.num_fixed_cntrs, of.max_encoding, +of.is_dfl);
    };
    EXPECT_EQ(facts(a), facts(b));
    if (pmu.name == "rapl") continue;  // Its events depend on the CPU.
    EXPECT_EQ(std::ssize(pmu.events), b.nevents) << pmu.name;
    const bool is_first_box = !is_digit(pmu.name.back()) || pmu.record.type == libpfm::PmuType::core ||
                              (pmu.name.back() == '0' && !is_digit(pmu.name.end()[-2]));
    for (int x = a.first_event, y = b.first_event; x != -1 && is_first_box;
         x = theirs_.next(x), y = ours_.next(y), ++events) {
      // In perf's layers the original hides some uncores' e, i and nc, by mistaking them for perf's own.
      const bool hides = pmu.record.type == libpfm::PmuType::uncore && !contains_name(pmu.name, "imc");
      const pfm_os_t layer = hides ? PFM_OS_NONE : kLayers.at(events % kLayers.size());
      ASSERT_EQ(describe(theirs_, x, layer), describe(ours_, y, layer)) << pmu.name;
    }
  }
  EXPECT_GT(events, 5000U);
}

TEST_F(DropIn, EncodesAsTheOriginalDoes) {
  start_both();
  Disputes disputes;
  RandomSpecs random;
  const std::vector<std::string> settings = {"u",          "k",        "h",         "mg",        "mh",
                                             "period=100", "period=0", "freq=4000", "precise=2", "precise=4",
                                             "excl",       "cpu=1",    "pinned",    "hw_smpl"};
  std::size_t accepted = 0;
  std::size_t count = 0;
  for_each_event(false, [&](const pfm::ListedPmu& pmu, const pfm::ListedEvent& event) {
    for (std::size_t n = RandomSpecs::rounds(1) * (3 + event.masks.size()); n > 0; --n) {
      const bool is_uncore = pmu.record.type == libpfm::PmuType::uncore;
      const pfm_os_t layer = is_uncore ? PFM_OS_NONE : kLayers.at(++count % kLayers.size());
      const std::string spec =
          random.make(pmu, event, layer == PFM_OS_NONE ? std::vector<std::string>() : settings);
      const int levels = std::array{PFM_PLM3, PFM_PLM0 | PFM_PLM3, PFM_PLM0 | PFM_PLMH, 0}.at(count % 4);
      const Encoded a = encode_with(theirs_, spec, layer, levels);
      const Encoded b = encode_with(ours_, spec, layer, levels);
      accepted += a.status == PFM_SUCCESS ? 1 : 0;
      // docs/libpfm.md lists where the original's bits or qualified name are wrong.
      const auto has = [&](std::string_view part) { return contains_name(a.name, part); };
      const bool names_differ = a.name.size() > 250 || (has("netburst") && layer != PFM_OS_NONE) ||
                                has("rmem=") || has(":tf=") || has("period=") || has("freq=") ||
                                !event.item.equivalent.empty();
      if (is_mishandled(spec) || (layer != PFM_OS_NONE && has(":g=1"))) continue;
      if ((a.status == PFM_SUCCESS) == (b.status == PFM_SUCCESS) && a.bits == b.bits &&
          (a.name == b.name || names_differ))
        continue;
      EXPECT_TRUE(disputes.is_recorded(spec))
          << "\n"
          << spec << " in layer " << layer << ": " << a.status << ' ' << a.bits << ' ' << a.name
          << " against our " << b.status << ' ' << b.bits << ' ' << b.name;
    }
  });
  EXPECT_GT(accepted, 10000U);
}

TEST_F(DropIn, DiffersFromTheValidationSuiteForRecordedReasons) {
  start_both();
  const auto codes = [](const Api& api, const std::string& spec) {
    std::vector<std::string> words;
    const Encoded encoded = encode_with(api, spec, PFM_OS_NONE);
    for (const std::string_view word : split(encoded.bits, ' '))
      words.push_back(hex(parse_unsigned(word).value_or(0) & ~std::uint64_t{words.empty() ? 0x530000U : 0U}));
    return join(words, ",");
  };
  for (const Row& row : read_rows("tests/libpfm/validation_differences.tsv")) {
    EXPECT_EQ(codes(theirs_, row["spec"]), row["theirs"]) << row.place;
    EXPECT_EQ(codes(ours_, row["spec"]), row["ours"]) << row.place;
  }
}

TEST_F(DropIn, QualifiesNamesAndMasksAsTheOriginalDoes) {
  start_both();
  for (const char* spec :
       {"netburst::global_power_events:RUNNING:cmpl:thr=8:u", "snb::LLC_REFERENCES:k:t=1",
        "skl::offcore_response_1:0xfffffffff", "snbep_unc_cbo0::UNC_C_LLC_LOOKUP:NID:nf=3",
        "ivbep_unc_cbo0::UNC_C_LLC_LOOKUP:NID:nf=3", "hswep_unc_cbo0::UNC_C_LLC_LOOKUP:NID:nf=3",
        "bdx_unc_cbo0::UNC_C_LLC_LOOKUP:NID:nf=3", "bdx_unc_cbo0::UNC_C_LLC_LOOKUP:ANY",
        "skx_unc_cha0::UNC_C_TOR_INSERTS:IRQ:MISS"}) {
    const Encoded theirs = encode_with(theirs_, spec, PFM_OS_NONE);
    const Encoded ours = encode_with(ours_, spec, PFM_OS_NONE);
    ASSERT_EQ(theirs.status, PFM_SUCCESS) << spec;
    EXPECT_EQ(std::pair(ours.bits, ours.name), std::pair(theirs.bits, theirs.name)) << spec;
  }
}

TEST_F(DropIn, RefusesWithTheOriginalsCodes) {
  start_both();
  for (const char* spec : {"",
                           "nonesuch",
                           "hsw::",
                           "hsw::nonesuch",
                           "nonesuch::cycles",
                           "hsw::cycles",
                           "hsw::L2_LINES_OUT",
                           "hsw::L2_RQSTS:nonesuch",
                           "hsw::L2_RQSTS:MISS,u",
                           "hsw::L2_RQSTS:MISS:c=256",
                           "hsw::L2_RQSTS:MISS:c=1:c=2",
                           "hsw::L2_RQSTS:MISS:e",
                           "hsw::L2_RQSTS:MISS:REFERENCES",
                           "hsw::L2_RQSTS:MISS:h",
                           "hsw::L2_RQSTS:MISS:precise=1",
                           "hsw::UOPS_ISSUED:STALL_CYCLES:c=2",
                           "nhm::MEM_UNCORE_RETIRED:UNCACHEABLE",
                           "skx_unc_upi0::UNC_UPI_RXL_BASIC_HDR_MATCH:REQ_OPC",
                           "perf::L1-DCACHE-LOADS:WRITE",
                           "perf_raw::r",
                           "perf_raw::r1a8:c=1",
                           "bdx_unc_cbo0::UNC_C_TOR_INSERTS:NID_ALL",
                           "bdx_unc_pcu::UNC_P_FREQ_BAND0_CYCLES"}) {
    for (const pfm_os_t layer : kLayers) {
      const int status = encode_with(theirs_, spec, layer).status;
      EXPECT_LT(status, 0) << spec;
      EXPECT_EQ(encode_with(ours_, spec, layer).status, status) << spec << " in layer " << layer;
    }
    EXPECT_EQ(std::min(ours_.find(spec), 0), std::min(theirs_.find(spec), 0)) << spec;
  }
  for (const char* spec : {"perf_raw::r1a8", "perf_raw::r1a8:u:period=7"})
    EXPECT_EQ(encode_with(ours_, spec).bits, encode_with(theirs_, spec).bits);
  for (int code = -14; code < 2; ++code) EXPECT_STREQ(ours_.message(code), theirs_.message(code));
  EXPECT_EQ(ours_.version(), theirs_.version());
}

TEST_F(DropIn, ChecksArgumentsAsTheOriginalDoes) {
  start_both();
  const auto statuses = [](const Api& api) {
    const char* spec = "hsw::OFFCORE_RESPONSE_0";
    const int index = api.find(spec);
    pfm_pmu_info_t small{.size = 8};
    pfm_event_info_t event{};
    pfm_event_attr_info_t attribute{};
    std::array<std::uint64_t, 16> longer{0, 0, sizeof longer};
    longer.back() = 1;
    std::uint64_t code = 0;
    std::uint64_t* codes = &code;
    int one = 1;
    int none = 0;
    pfm_pmu_encode_arg_t raw{};
    return std::vector{api.pmu_info(PFM_PMU_INTEL_HSW, nullptr),
                       api.pmu_info(PFM_PMU_INTEL_HSW, &small),
                       api.pmu_info(PFM_PMU_MAX, &small),
                       api.pmu_info(PFM_PMU_INTEL_HSW, reinterpret_cast<pfm_pmu_info_t*>(longer.data())),
                       api.find(nullptr),
                       api.next(-1),
                       api.event_info(-1, PFM_OS_NONE, &event),
                       api.event_info(index, PFM_OS_MAX, &event),
                       api.event_info(index + 100000, PFM_OS_NONE, &event),
                       api.attribute_info(index, -1, PFM_OS_NONE, &attribute),
                       api.attribute_info(index, 1000, PFM_OS_NONE, &attribute),
                       api.encode(spec, 0x100, PFM_OS_NONE, &raw),
                       api.encode(spec, 0, PFM_OS_MAX, &raw),
                       api.encode(spec, 0, PFM_OS_NONE, nullptr),
                       api.encode_raw(spec, 0, nullptr, nullptr, &codes, &one),
                       api.encode_raw(spec, 0, nullptr, nullptr, &codes, &none),
                       api.encode_perf(spec, 0, nullptr, nullptr, nullptr),
                       api.validate(PFM_PMU_INTEL_HSW, nullptr),
                       api.validate(PFM_PMU_INTEL_HSW, stderr)};
  };
  EXPECT_EQ(statuses(ours_), statuses(theirs_));
  ours_.terminate();
  EXPECT_EQ(ours_.find("cycles"), PFM_ERR_NOINIT);
  EXPECT_EQ(ours_.next(0), -1);
}

TEST_F(DropIn, WritesNoMoreOfAnAttrThanItsSize) {
  ASSERT_EQ(ours_.restart({{"LIBPFM_FORCE_PMU", "hsw"}}), PFM_SUCCESS);
  perf_event_attr attr{.sample_type = 7, .config2 = 0x5555};
  ASSERT_EQ(ours_.encode_perf("L2_RQSTS:MISS", PFM_PLM3, &attr, nullptr, nullptr), PFM_SUCCESS);
  EXPECT_EQ(std::tuple(attr.size, attr.config, attr.sample_type, attr.config2),
            std::tuple(0, 0x3f24, 7, 0x5555));
}

TEST_F(DropIn, ActivatesTheMachinesPmus) {
  MadeUpSysroot machine;
  machine.make_broadwell_ep();
  ASSERT_EQ(ours_.restart({{"PMUKIT_SYSROOT", machine.path()}, {"LIBPFM_DISABLED_PMUS", "imc3,x86"}}),
            PFM_SUCCESS);
  EXPECT_EQ(present(),
            "bdw_ep bdx_unc_cbo0 bdx_unc_cbo1 bdx_unc_imc0 bdx_unc_imc1 bdx_unc_imc2 perf perf_raw rapl");
  EXPECT_EQ(encode_with(ours_, "UNC_M_CAS_COUNT:RD").name,
            "bdx_unc_imc0::UNC_M_CAS_COUNT:RD:e=0:i=0:t=0:excl=0");
  EXPECT_EQ(encode_with(ours_, "hsw::L2_RQSTS:MISS").status, PFM_ERR_NOTFOUND);
  EXPECT_EQ(encode_with(ours_, "bdx_unc_imc5::UNC_M_CAS_COUNT:RD").status, PFM_ERR_NOTFOUND);
  EXPECT_EQ(encode_with(ours_, "RAPL_ENERGY_PKG").status, PFM_SUCCESS);
  EXPECT_EQ(encode_with(ours_, "RAPL_ENERGY_GPU").status, PFM_ERR_NOTFOUND);
  EXPECT_EQ(encode_with(ours_, "slots").status, PFM_ERR_NOTFOUND);

  ASSERT_EQ(ours_.restart({{"LIBPFM_FORCE_PMU", "sk"}}), PFM_SUCCESS);
  EXPECT_EQ(present(), "skl");
}

// The codes are those of Linux's tables.
TEST_F(DropIn, KnowsWhatTheOriginalDoesNot) {
  ASSERT_EQ(ours_.restart({{"LIBPFM_FORCE_PMU", "amdzen5"}}), PFM_SUCCESS);
  EXPECT_EQ(present(), "amd64_fam1ah_zen5");
  const Encoded zen = encode_with(ours_, "ls_dispatch:ld_dispatch:c=2:u");
  EXPECT_EQ(zen.bits, "type=4 0x2000129 0x0 no_kernel=1 no_hv=1 no_guest=1");
  EXPECT_EQ(encode_with(ours_, zen.name).bits, zen.bits) << zen.name;
  EXPECT_EQ(encode_with(ours_, "amdzen5::ls_dispatch.ld_dispatch", PFM_OS_NONE).bits, "0x530129 ");
  EXPECT_EQ(encode_with(ours_, "de_op_queue_empty:nonesuch").status, PFM_ERR_ATTR);
  EXPECT_EQ(encode_with(ours_, "l2_request_g1").status, PFM_ERR_UMASK);
  EXPECT_EQ(encode_with(ours_, "ls_dispatch:nonesuch").status, PFM_ERR_ATTR);
  EXPECT_EQ(encode_with(ours_, "ls_dispatch:ld_dispatch:c=256").status, PFM_ERR_ATTR_VAL);
  EXPECT_NE(describe(ours_, ours_.find("ls_dispatch"), PFM_OS_NONE).find("\nLD_DISPATCH|"),
            std::string::npos);

  ASSERT_EQ(ours_.restart({{"LIBPFM_FORCE_PMU", "hsw"}}), PFM_SUCCESS);
  EXPECT_EQ(encode_with(ours_, "OFFCORE_RESPONSE.DEMAND_DATA_RD.L3_HIT.HITM_OTHER_CORE", PFM_OS_NONE).bits,
            "0x5301b7 0x10003c0001 ");
  EXPECT_EQ(encode_with(ours_, "L2_RQSTS:DEMAND_DATA_RD_HIT", PFM_OS_NONE).bits, "0x53c124 ");

  const Encoded alias = encode_with(ours_, "L2_RQSTS:RFO_HIT");
  EXPECT_EQ(encode_with(ours_, alias.name).bits, alias.bits) << alias.name;

  MadeUpSysroot hybrid;
  hybrid.make_hybrid();
  ASSERT_EQ(ours_.restart({{"PMUKIT_SYSROOT", hybrid.path()}}), PFM_SUCCESS);
  EXPECT_EQ(present(), "adl_glc adl_grt ix86arch perf perf_raw");
  EXPECT_TRUE(encode_with(ours_, "TOPDOWN_FE_BOUND:ALL").name.starts_with("adl_grt::"));
  EXPECT_TRUE(encode_with(ours_, "cpu_atom::INST_RETIRED:ANY_P").name.starts_with("adl_grt::"));
}

TEST_F(DropIn, EveryListedNameOfANewCpuEncodes) {
  for (const char* model : {"sierraforest", "gnr", "power10", "cortex-a78"}) {
    ASSERT_EQ(ours_.restart({{"LIBPFM_FORCE_PMU", model}}), PFM_SUCCESS);
    pfm_pmu_info_t pmu{};
    for (int id = 0; id < PFM_PMU_MAX && !pmu.is_present; ++id)
      ours_.pmu_info(static_cast<pfm_pmu_t>(id), &pmu);
    ASSERT_STREQ(pmu.name, model);
    int events = 0;
    for (int index = pmu.first_event; index != -1; index = ours_.next(index), ++events) {
      pfm_event_info_t event{};
      ASSERT_EQ(ours_.event_info(index, PFM_OS_PERF_EVENT, &event), PFM_SUCCESS);
      EXPECT_TRUE(event.equiv != nullptr || ours_.find(event.name) == index) << event.name;
      for (int i = 0; i < event.nattrs; ++i) {
        pfm_event_attr_info_t attribute{};
        ASSERT_EQ(ours_.attribute_info(index, i, PFM_OS_PERF_EVENT, &attribute), PFM_SUCCESS);
        const bool is_mask = attribute.type == PFM_ATTR_UMASK;
        const std::string spec = is_mask ? format("{}:{}", event.name, attribute.name) : event.name;
        if (is_mask || i == 0) {
          EXPECT_EQ(encode_with(ours_, spec).status, PFM_SUCCESS) << model << "::" << spec;
        }
      }
    }
    EXPECT_EQ(events, pmu.nevents);
    EXPECT_GT(events, 20);
    EXPECT_GE(pmu.num_cntrs, 4);
  }
}

TEST_F(DropIn, ReadsAUsersCatalog) {
  const Scratch folder;
  const std::string table =
      folder.write("mine.toml", "[event.haswell.\"L2_RQSTS.MINE\"]\nterms = \"event=0x24,umask=0x77\"\n");
  const Outcome imported = run_pmukit({"catalog", "import", table, "-o", folder.path("mine.catalog")});
  ASSERT_EQ(imported.status, 0) << imported.err;
  ASSERT_EQ(ours_.restart({{"LIBPFM_FORCE_PMU", "hsw"}, {"PMUKIT_CATALOG", folder.path("mine.catalog")}}),
            PFM_SUCCESS);
  EXPECT_EQ(encode_with(ours_, "L2_RQSTS:MINE:i:c=1", PFM_OS_NONE).bits, "0x1d37724 ");

  testing::internal::CaptureStderr();
  EXPECT_EQ(ours_.restart({{"PMUKIT_CATALOG", table}}), PFM_ERR_NOTSUPP);
  EXPECT_NE(testing::internal::GetCapturedStderr().find("not a pmukit catalog"), std::string::npos);
}

TEST_F(DropIn, SaysWhyWhenAsked) {
  ASSERT_EQ(ours_.restart({{"LIBPFM_FORCE_PMU", "hsw"}, {"LIBPFM_DEBUG", "1"}}), PFM_SUCCESS);
  testing::internal::CaptureStderr();
  EXPECT_EQ(encode_with(ours_, "L2_RQSTS:MISS:e").status, PFM_ERR_ATTR);
  EXPECT_NE(testing::internal::GetCapturedStderr().find("add :c=1"), std::string::npos);
}

TEST_F(DropIn, ServesManyThreads) {
  ASSERT_EQ(ours_.restart({{"LIBPFM_FORCE_PMU", "skx"}, {"LIBPFM_ENCODE_INACTIVE", "1"}}), PFM_SUCCESS);
  std::array<std::string, 4> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (std::string& result : results) {
      threads.emplace_back([&] {
        for (const char* spec : {"INST_RETIRED:ANY_P", "hsw::L2_RQSTS:MISS", "OFFCORE_RESPONSE"})
          result += encode_with(ours_, spec, PFM_OS_NONE).bits;
      });
    }
  }
  for (const std::string& result : results) EXPECT_EQ(result, "0x5300c0 0x533f24 0x5301b7 ");
}

TEST(DropInFile, ExportsOnlyTheApi) {
  if (!has_program("nm")) GTEST_SKIP() << "nm is missing";
  const Outcome symbols = run(
      {"nm", "-D", "--defined-only", "--format=just-symbols", build_path(kDropInFolder) + "/libpfm.so.4"});
  const std::vector<std::string_view> names = split(symbols.out, '\n');
  EXPECT_EQ(names.size(), 13U) << symbols.out;
  for (const std::string_view name : names) EXPECT_TRUE(name.starts_with("pfm_")) << name;
}

}  // namespace
}  // namespace pmukit::test
