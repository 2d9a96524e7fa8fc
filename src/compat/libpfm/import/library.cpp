#include "compat/libpfm/import/library.hpp"

#include <perfmon/pfmlib_perf_event.h>

#include <cstdlib>

#include "base/format.hpp"

namespace pmukit::import::pfm {
namespace {

Result<void> check(int code, std::string_view action) {
  if (code == PFM_SUCCESS) return {};
  return fail(ErrorKind::system, format("libpfm4 can't {}: {}", action, pfm_strerror(code)));
}

template <class Info>
Item item_of(const Info& info) {
  const auto text = [](const char* value) { return value != nullptr ? value : ""; };
  return {text(info.name), text(info.desc), text(info.equiv),
          Entry{.code = info.code,
                .is_precise = static_cast<std::uint8_t>(info.is_precise),
                .is_speculative = static_cast<std::uint8_t>(info.is_speculative),
                .has_hardware_sampling = static_cast<std::uint8_t>(info.support_hw_smpl)}};
}

Result<pfm_event_info_t> event_info(int index, pfm_os_t layer) {
  pfm_event_info_t info{.size = sizeof info};
  PMUKIT_TRY(check(pfm_get_event_info(index, layer, &info), "describe an event"));
  return info;
}

Result<pfm_event_attr_info_t> attribute_info(int event, int index, pfm_os_t layer) {
  pfm_event_attr_info_t info{.size = sizeof info};
  PMUKIT_TRY(check(pfm_get_event_attr_info(event, index, layer, &info), "describe an attribute"));
  return info;
}

/// Calls `take` with each of perf's settings that the event has. They come last among its attributes.
template <class Take>
Result<void> for_each_setting(int event, pfm_os_t layer, Take take) {
  for (int index = PMUKIT_TRY(event_info(event, layer)).nattrs - 1; index >= 0; --index) {
    const pfm_event_attr_info_t info = PMUKIT_TRY(attribute_info(event, index, layer));
    if (info.ctrl != PFM_ATTR_CTRL_PERF_EVENT) break;
    if (info.code < kSettings) take(info);
  }
  return {};
}

/// Forcing a PMU stops libpfm4 from asking the CPU. It sets up the PMUs that it lists before that one, and no
/// more.
Result<void> initialize(const char* forced) {
  pfm_terminate();
  // NOLINTBEGIN(concurrency-mt-unsafe): libpfm4 has no other way to be told.
  setenv("LIBPFM_FORCE_PMU", forced, 1);
  setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
  for (const char* name : {"LIBPFM_DISABLED_PMUS", "LIBPFM_VERBOSE", "LIBPFM_DEBUG"}) unsetenv(name);
  // NOLINTEND(concurrency-mt-unsafe)
  return check(pfm_initialize(), "start");
}

Result<ListedPmu> list_pmu(const pfm_pmu_info_t& info) {
  ListedPmu pmu{info.name, info.desc,
                PmuRecord{.id = info.pmu,
                          .counters = static_cast<std::int16_t>(info.num_cntrs),
                          .fixed_counters = static_cast<std::int16_t>(info.num_fixed_cntrs),
                          .most_codes = static_cast<std::uint8_t>(info.max_encoding),
                          .type = static_cast<PmuType>(info.type),
                          .is_default = static_cast<std::uint8_t>(info.is_dfl)}};
  for (int event = info.first_event; event != -1; event = pfm_get_event_next(event)) {
    pmu.events.push_back(event);
    pmu.event_names.emplace_back(PMUKIT_TRY(event_info(event, PFM_OS_NONE)).name);
  }
  return pmu;
}

}  // namespace

Result<Listing> start_library() {
  // Forcing perf_raw, the last of all, sets up every PMU and leaves `perf` without this machine's
  // tracepoints. The architectural PMU has events only while it is the forced one.
  PMUKIT_TRY(initialize("perf_raw"));
  PMUKIT_TRY(initialize("ix86arch"));
  Listing listing;
  for (int id = 0; id < PFM_PMU_MAX; ++id) {
    pfm_pmu_info_t info{.size = sizeof info};
    if (pfm_get_pmu_info(static_cast<pfm_pmu_t>(id), &info) != PFM_SUCCESS) continue;
    listing.pmus.push_back(PMUKIT_TRY(list_pmu(info)));
    if (id != PFM_PMU_PERF_EVENT_RAW) continue;
    PMUKIT_TRY(for_each_setting(info.first_event, PFM_OS_PERF_EVENT_EXT, [&](const auto& setting) {
      listing.settings.at(setting.code) = item_of(setting);
    }));
  }
  return listing;
}

Result<ListedEvent> list_event(int index) {
  const pfm_event_info_t info = PMUKIT_TRY(event_info(index, PFM_OS_NONE));
  ListedEvent event{item_of(info)};
  for (int i = 0; i < info.nattrs; ++i) {
    const pfm_event_attr_info_t attribute = PMUKIT_TRY(attribute_info(index, i, PFM_OS_NONE));
    Item item = item_of(attribute);
    item.entry.is_default = attribute.is_dfl;
    item.is_integer = attribute.type == PFM_ATTR_MOD_INTEGER;
    (attribute.type == PFM_ATTR_UMASK ? event.masks : event.modifiers).push_back(item);
  }
  for (const pfm_os_t layer : {PFM_OS_PERF_EVENT, PFM_OS_PERF_EVENT_EXT}) {
    Bits& settings = event.settings.at(layer - PFM_OS_PERF_EVENT);
    PMUKIT_TRY(for_each_setting(index, layer, [&](const auto& setting) { settings |= bit(setting.code); }));
  }
  return event;
}

Answer ask(const std::string& spec, bool qualify, Bits levels) {
  const int plm = ((levels & bit(Setting::user)) != 0 ? PFM_PLM3 : 0) |
                  ((levels & bit(Setting::kernel)) != 0 ? PFM_PLM0 : 0) |
                  ((levels & bit(Setting::hypervisor)) != 0 ? PFM_PLMH : 0);
  std::array<std::uint64_t, 8> codes{};
  char* qualified = nullptr;
  pfm_pmu_encode_arg_t request{codes.data(), qualify ? &qualified : nullptr, sizeof request, codes.size()};
  Answer answer{static_cast<Status>(pfm_get_os_event_encoding(spec.c_str(), plm, PFM_OS_NONE, &request))};
  if (!answer) return answer;
  if (qualified != nullptr) answer.qualified = qualified;
  std::free(qualified);  // NOLINT(cppcoreguidelines-no-malloc)
  if (request.count > std::ssize(answer.codes)) return {Status::unsupported};
  answer.codes = {codes[0], codes[1], codes[2]};
  answer.count = static_cast<std::uint8_t>(request.count);
  return answer;
}

std::optional<PerfAnswer> ask_perf(const std::string& spec) {
  perf_event_attr attr{.size = sizeof attr};
  pfm_perf_encode_arg_t request{.attr = &attr, .size = sizeof request};
  if (pfm_get_os_event_encoding(spec.c_str(), 0, PFM_OS_PERF_EVENT, &request) != PFM_SUCCESS)
    return std::nullopt;
  return PerfAnswer{attr.type, attr.config,
                    static_cast<Bits>((attr.exclude_user ? bit(Setting::user) : 0) |
                                      (attr.exclude_kernel ? bit(Setting::kernel) : 0) |
                                      (attr.exclude_hv ? bit(Setting::hypervisor) : 0))};
}

}  // namespace pmukit::import::pfm
