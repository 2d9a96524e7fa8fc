// libpfm4's own names, in pmukit's dialect and through the drop-in library, beside libpfm4.
#include "base/format.hpp"
#include "events/encode/encode.hpp"
#include "harness/bench.hpp"
#include "libpfm/dropin.hpp"

namespace pmukit::bench {
namespace {

using test::Api;

int encode_through(const Api& api, const std::string& spec, pfm_os_t layer, bool qualify) {
  char* name = nullptr;
  std::array<std::uint64_t, 4> codes{};
  perf_event_attr attr{.size = sizeof attr};
  pfm_perf_encode_arg_t perf{.attr = &attr, .fstr = qualify ? &name : nullptr, .size = sizeof perf};
  pfm_pmu_encode_arg_t raw{
      .codes = codes.data(), .fstr = perf.fstr, .size = sizeof raw, .count = codes.size()};
  const int status = api.encode(spec.c_str(), PFM_PLM0 | PFM_PLM3, layer,
                                layer == PFM_OS_NONE ? static_cast<void*>(&raw) : &perf);
  std::free(name);  // NOLINT(cppcoreguidelines-no-malloc)
  return status;
}

/// Each EVENT:MASK of the PMU that libpfm4 accepts, with `suffix`.
std::vector<std::string> specs_of(pfm_pmu_t id, std::string_view suffix) {
  pfm_pmu_info_t pmu{};
  if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS) throw std::runtime_error("libpfm4 lacks a PMU");
  std::vector<std::string> specs;
  for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index)) {
    pfm_event_info_t event{};
    pfm_event_attr_info_t mask{};
    pfm_get_event_info(index, PFM_OS_NONE, &event);
    for (int i = 0;
         pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS && mask.type == PFM_ATTR_UMASK;
         ++i) {
      std::string spec = format("{}::{}:{}{}", pmu.name, event.name, mask.name, suffix);
      if (encode_through(Api(), spec, PFM_OS_NONE, false) == PFM_SUCCESS) specs.push_back(std::move(spec));
    }
  }
  return specs;
}

template <class Once>
Loop in_turn(const std::vector<std::string>& specs, Once once) {
  return loop([&specs, once, next = std::size_t{0}]() mutable {
    once(specs[next]);
    if (++next == specs.size()) next = 0;
  });
}

void time_pmu(const Api& drop_in, pfm_pmu_t id, const std::string& model, std::string_view title,
              pfm_os_t layer) {
  const std::vector<std::string> specs = specs_of(id, layer == PFM_OS_NONE ? "" : ":u");
  const Platform platform = must(Platform::open({.cpu = model}));
  Events events;
  const auto through = [&](const Api& api, bool qualify) {
    return in_turn(specs, [&api, layer, qualify](const std::string& spec) {
      if (encode_through(api, spec, layer, qualify) != PFM_SUCCESS)
        throw std::runtime_error(spec + " is refused");
    });
  };
  const Api original;
  const std::vector<double> seconds = time_loops(
      {in_turn(specs,
               [&](const std::string& spec) {
                 events.clear();
                 must(encode_into(events, platform, spec));
               }),
       through(original, false), through(drop_in, false), through(original, true), through(drop_in, true)},
      0.2);
  report({format("encode, {}, with libpfm4's PMU in front", title),
          Unit::seconds,
          seconds[0],
          "libpfm4",
          seconds[1],
          {},
          times_better(5)});
  report({"the same, through the drop-in",
          Unit::seconds,
          seconds[2],
          "libpfm4",
          seconds[1],
          {},
          times_better(5)});
  report({"the same, with the qualified name",
          Unit::seconds,
          seconds[4],
          "libpfm4",
          seconds[3],
          {},
          times_better(5)});
}

}  // namespace

void run() {
  const Api drop_in = Api::load(build_path(test::kDropInFolder) + "/libpfm.so.4");
  for (const Api& api : {Api(), drop_in}) {
    if (api.restart({{"LIBPFM_ENCODE_INACTIVE", "1"}}) != PFM_SUCCESS)
      throw std::runtime_error("a library doesn't start");
  }
  time_pmu(drop_in, PFM_PMU_INTEL_HSW, "haswell", "Haswell", PFM_OS_PERF_EVENT);
  time_pmu(drop_in, PFM_PMU_AMD64_FAM19H_ZEN3, "amdzen3", "Zen 3", PFM_OS_PERF_EVENT);
  // The original has no perf encoding for an uncore that the machine lacks.
  time_pmu(drop_in, PFM_PMU_INTEL_BDX_UNC_CB0, "broadwellx", "Broadwell-EP C-box", PFM_OS_NONE);
}

}  // namespace pmukit::bench
