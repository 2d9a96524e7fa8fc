#include "compat/libpfm/import/library.hpp"

#include <dlfcn.h>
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

}  // namespace

struct Library::Functions {
  decltype(&pfm_initialize) initialize = &pfm_initialize;
  decltype(&pfm_terminate) terminate = &pfm_terminate;
  decltype(&pfm_get_pmu_info) get_pmu_info = &pfm_get_pmu_info;
  decltype(&pfm_get_event_next) get_event_next = &pfm_get_event_next;
  decltype(&pfm_get_event_info) get_event_info = &pfm_get_event_info;
  decltype(&pfm_get_event_attr_info) get_event_attr_info = &pfm_get_event_attr_info;
  decltype(&pfm_get_os_event_encoding) encode = &pfm_get_os_event_encoding;

  Result<pfm_event_info_t> event_info(int index, pfm_os_t layer) const {
    pfm_event_info_t info{.size = sizeof info};
    PMUKIT_TRY(check(get_event_info(index, layer, &info), "describe an event"));
    return info;
  }

  Result<pfm_event_attr_info_t> attribute_info(int event, int index, pfm_os_t layer) const {
    pfm_event_attr_info_t info{.size = sizeof info};
    PMUKIT_TRY(check(get_event_attr_info(event, index, layer, &info), "describe an attribute"));
    return info;
  }

  /// perf's settings that the event has. They come last among its attributes.
  Result<std::vector<pfm_event_attr_info_t>> settings_of(int event, pfm_os_t layer) const {
    std::vector<pfm_event_attr_info_t> settings;
    for (int index = PMUKIT_TRY(event_info(event, layer)).nattrs - 1; index >= 0; --index) {
      const pfm_event_attr_info_t info = PMUKIT_TRY(attribute_info(event, index, layer));
      if (info.ctrl != PFM_ATTR_CTRL_PERF_EVENT) break;
      if (info.code < kSettings) settings.push_back(info);
    }
    return settings;
  }

  /// Forcing a PMU stops libpfm4 from asking the CPU. It sets up the PMUs that it lists before that one, and
  /// no more.
  Result<void> restart(const char* forced) const {
    terminate();
    // NOLINTBEGIN(concurrency-mt-unsafe): libpfm4 has no other way to be told.
    setenv("LIBPFM_FORCE_PMU", forced, 1);
    setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
    for (const char* name : {"LIBPFM_DISABLED_PMUS", "LIBPFM_VERBOSE", "LIBPFM_DEBUG"}) unsetenv(name);
    // NOLINTEND(concurrency-mt-unsafe)
    return check(initialize(), "start");
  }

  Result<ListedPmu> list_pmu(const pfm_pmu_info_t& info) const {
    ListedPmu pmu{info.name, info.desc,
                  PmuRecord{.id = info.pmu,
                            .counters = static_cast<std::int16_t>(info.num_cntrs),
                            .fixed_counters = static_cast<std::int16_t>(info.num_fixed_cntrs),
                            .most_codes = static_cast<std::uint8_t>(info.max_encoding),
                            .type = static_cast<PmuType>(info.type),
                            .is_default = static_cast<std::uint8_t>(info.is_dfl)}};
    for (int event = info.first_event; event != -1; event = get_event_next(event)) {
      pmu.events.push_back(event);
      const char* name = PMUKIT_TRY(event_info(event, PFM_OS_NONE)).name;
      pmu.event_names.emplace_back(name != nullptr ? name : "");
    }
    return pmu;
  }
};

Result<Library> Library::installed() { return start({}); }

Result<Library> Library::load(const std::string& path) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  Functions functions;
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
    return function != nullptr;
  };
  if (handle != nullptr && find(functions.initialize, "pfm_initialize") &&
      find(functions.terminate, "pfm_terminate") && find(functions.get_pmu_info, "pfm_get_pmu_info") &&
      find(functions.get_event_next, "pfm_get_event_next") &&
      find(functions.get_event_info, "pfm_get_event_info") &&
      find(functions.get_event_attr_info, "pfm_get_event_attr_info") &&
      find(functions.encode, "pfm_get_os_event_encoding")) {
    return start(functions);
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the build has one thread.
  return fail(ErrorKind::bad_input, dlerror(), "give a libpfm4 that was built for this machine");
}

Result<Library> Library::start(const Functions& functions) {
  // Forcing perf_raw, the last of all, sets up every PMU and leaves `perf` without this machine's
  // tracepoints. The architectural PMU has events only while it is the forced one.
  PMUKIT_TRY(functions.restart("perf_raw"));
  PMUKIT_TRY(functions.restart("ix86arch"));
  Library library;
  library.pfm_ = std::make_shared<Functions>(functions);
  for (int id = 0;; ++id) {
    pfm_pmu_info_t info{.size = sizeof info};
    const int status = functions.get_pmu_info(static_cast<pfm_pmu_t>(id), &info);
    if (status == PFM_ERR_INVAL) return library;  // The id is past this version's last.
    if (status != PFM_SUCCESS) continue;
    library.pmus_.push_back(PMUKIT_TRY(functions.list_pmu(info)));
    if (id != PFM_PMU_PERF_EVENT_RAW) continue;
    for (const auto& setting : PMUKIT_TRY(functions.settings_of(info.first_event, PFM_OS_PERF_EVENT_EXT)))
      library.settings_.at(setting.code) = item_of(setting);
  }
}

Result<ListedEvent> Library::list_event(int index) const {
  const pfm_event_info_t info = PMUKIT_TRY(pfm_->event_info(index, PFM_OS_NONE));
  ListedEvent event{item_of(info)};
  for (int i = 0; i < info.nattrs; ++i) {
    const pfm_event_attr_info_t attribute = PMUKIT_TRY(pfm_->attribute_info(index, i, PFM_OS_NONE));
    Item item = item_of(attribute);
    item.entry.is_default = attribute.is_dfl;
    item.is_integer = attribute.type == PFM_ATTR_MOD_INTEGER;
    (attribute.type == PFM_ATTR_UMASK ? event.masks : event.modifiers).push_back(item);
  }
  for (const pfm_os_t layer : {PFM_OS_PERF_EVENT, PFM_OS_PERF_EVENT_EXT}) {
    Bits& settings = event.settings.at(layer - PFM_OS_PERF_EVENT);
    for (const auto& setting : PMUKIT_TRY(pfm_->settings_of(index, layer))) settings |= bit(setting.code);
  }
  return event;
}

Answer Library::ask(const std::string& spec, bool qualify, Bits levels) const {
  const int plm = ((levels & bit(Setting::user)) != 0 ? PFM_PLM3 : 0) |
                  ((levels & bit(Setting::kernel)) != 0 ? PFM_PLM0 : 0) |
                  ((levels & bit(Setting::hypervisor)) != 0 ? PFM_PLMH : 0);
  std::array<std::uint64_t, 8> codes{};
  char* qualified = nullptr;
  pfm_pmu_encode_arg_t argument{codes.data(), qualify ? &qualified : nullptr, sizeof argument, codes.size()};
  Answer answer{static_cast<Status>(pfm_->encode(spec.c_str(), plm, PFM_OS_NONE, &argument))};
  if (!answer) return answer;
  if (qualified != nullptr) answer.qualified = qualified;
  std::free(qualified);  // NOLINT(cppcoreguidelines-no-malloc)
  if (argument.count > std::ssize(answer.codes)) return {Status::unsupported};
  answer.codes = {codes[0], codes[1], codes[2]};
  answer.count = static_cast<std::uint8_t>(argument.count);
  return answer;
}

std::optional<PerfAnswer> Library::ask_perf(const std::string& spec) const {
  perf_event_attr attr{.size = sizeof attr};
  pfm_perf_encode_arg_t argument{.attr = &attr, .size = sizeof argument};
  if (pfm_->encode(spec.c_str(), 0, PFM_OS_PERF_EVENT, &argument) != PFM_SUCCESS) return std::nullopt;
  return PerfAnswer{attr.type, attr.config,
                    static_cast<Bits>((attr.exclude_user ? bit(Setting::user) : 0) |
                                      (attr.exclude_kernel ? bit(Setting::kernel) : 0) |
                                      (attr.exclude_hv ? bit(Setting::hypervisor) : 0))};
}

}  // namespace pmukit::import::pfm
