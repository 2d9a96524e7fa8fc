// libpfm4's functions. They check their arguments and own the little state that its API implies.
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include "base/format.hpp"
#include "base/installation.hpp"
#include "encoding.hpp"

namespace pmukit::dropin {
namespace {

/// Clients keep libpfm4's strings after pfm_terminate, so a registry is never freed. It is used again while
/// the environment stays the same.
struct RetainedRegistry {
  std::unique_ptr<Registry> registry;
  const RetainedRegistry* earlier;
};
constinit std::mutex starting;
constinit const RetainedRegistry* latest = nullptr;
constinit std::atomic<const Registry*> current = nullptr;

void report(const Environment& environment, const std::string& line) {
  std::fputs(("libpfm (pmukit): " + line + "\n").c_str(), environment.to_stdout ? stdout : stderr);
}

/// No exception reaches a C caller.
template <class Call>
int guarded(Call call) noexcept {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    return PFM_ERR_NOMEM;
  } catch (...) {
    return PFM_ERR_NOTSUPP;
  }
}

template <class Call>
int with_registry(Call call) noexcept {
  const Registry* registry = current.load(std::memory_order_acquire);
  return registry != nullptr ? guarded([&] { return call(*registry); }) : PFM_ERR_NOINIT;
}

/// A caller's struct may be a later, longer version, if all that we don't know of it is zero.
template <class Struct>
bool is_usable(const Struct* given, std::size_t first_size) {
  if (given == nullptr || (given->size != 0 && given->size < first_size)) return false;
  const auto* bytes = reinterpret_cast<const char*>(given);
  return std::all_of(bytes + sizeof(Struct), bytes + std::max(given->size, sizeof(Struct)),
                     [](char c) { return c == 0; });
}

std::optional<Layer> layer_of(pfm_os_t os) {
  return static_cast<unsigned>(os) < PFM_OS_MAX ? std::optional(static_cast<Layer>(os)) : std::nullopt;
}

Bits levels_of(int plm) {
  return static_cast<Bits>(((plm & PFM_PLM3) != 0 ? bit(Setting::user) : 0) |
                           ((plm & PFM_PLM0) != 0 ? bit(Setting::kernel) : 0) |
                           ((plm & PFM_PLMH) != 0 ? bit(Setting::hypervisor) : 0));
}

/// The caller frees it. False if there is no memory.
bool give_name(char** place, const Encoding& encoding, const perf_event_attr* attr) {
  return place == nullptr || (*place = strdup(encoding.qualified(attr).c_str())) != nullptr;
}

int give_raw(const Encoding& encoding, pfm_pmu_encode_arg_t& argument) {
  Codes storage{};
  const auto codes = encoding.codes(storage);
  if (argument.codes != nullptr && argument.count < std::ssize(codes)) return PFM_ERR_TOOSMALL;
  std::unique_ptr<void, decltype(&std::free)> made(nullptr, &std::free);
  if (argument.codes == nullptr)
    made.reset(std::malloc(codes.size_bytes()));  // NOLINT(cppcoreguidelines-no-malloc)
  if ((argument.codes == nullptr && !made) || !give_name(argument.fstr, encoding, nullptr))
    return PFM_ERR_NOMEM;
  if (made) argument.codes = static_cast<std::uint64_t*>(made.release());
  std::copy(codes.begin(), codes.end(), argument.codes);
  argument.count = static_cast<int>(codes.size());
  argument.idx = encoding.index();
  return PFM_SUCCESS;
}

int give_perf(const Encoding& encoding, pfm_perf_encode_arg_t& argument) {
  // The caller's attr may be shorter or longer than ours. With no size, it is the first version.
  perf_event_attr attr{};
  const std::size_t size = std::min<std::size_t>(
      argument.attr->size != 0 ? argument.attr->size : PERF_ATTR_SIZE_VER0, sizeof attr);
  std::memcpy(&attr, argument.attr, size);
  if (const Status status = encoding.fill(attr); status != Status::ok) return static_cast<int>(status);
  if (size < PERF_ATTR_SIZE_VER1 && attr.config2 != 0) return PFM_ERR_TOOSMALL;
  if (!give_name(argument.fstr, encoding, &attr)) return PFM_ERR_NOMEM;
  std::memcpy(argument.attr, &attr, size);
  argument.idx = encoding.index();
  argument.cpu = encoding.cpu();
  return PFM_SUCCESS;
}

int encode_event(const Registry& registry, const char* text, int plm, pfm_os_t os, void* arguments) {
  constexpr int kEveryLevel = PFM_PLM0 | PFM_PLM1 | PFM_PLM2 | PFM_PLM3 | PFM_PLMH;
  if (text == nullptr || arguments == nullptr || (plm & ~kEveryLevel) != 0) return PFM_ERR_INVAL;
  const std::optional<Layer> layer = layer_of(os);
  if (!layer) return PFM_ERR_NOTSUPP;
  auto* raw = static_cast<pfm_pmu_encode_arg_t*>(arguments);
  auto* perf = static_cast<pfm_perf_encode_arg_t*>(arguments);
  if (*layer == Layer::raw ? !is_usable(raw, PFM_RAW_ENCODE_ABI0)
                           : !is_usable(perf, PFM_PERF_ENCODE_ABI0) || perf->attr == nullptr) {
    return PFM_ERR_INVAL;
  }

  const Environment& environment = registry.environment();
  Encoding encoding(registry, *layer, levels_of(plm));
  if (const Refusal refusal = encoding.read(text)) {
    if (environment.debug) report(environment, format("{}: {}", text, encoding.explanation(refusal)));
    return static_cast<int>(refusal.status);
  }
  if (environment.verbose) {
    Codes storage{};
    std::string line = encoding.qualified(nullptr);
    for (const std::uint64_t code : encoding.codes(storage)) append(line, " {:#x}", code);
    report(environment, line);
  }
  return *layer == Layer::raw ? give_raw(encoding, *raw) : give_perf(encoding, *perf);
}

/// PAPI picks its presets by the core PMU's name, just after it starts this library, and has none for a name
/// that is newer than itself. The variable is its only way to take others.
void offer_papi_presets(const Registry& registry) {
  const auto active = registry.active();
  if (active.empty() || active.front()->type != PmuType::core ||
      dlsym(RTLD_DEFAULT, "PAPI_library_init") == nullptr)
    return;
  const std::string& model = registry.binding(*active.front()).platform->model()->name();
  const Result<std::string> table =
      installed_file(format("share/pmukit/papi/{}.csv", model.empty() ? "unknown" : model));
  if (table) setenv("PAPI_CSV_EVENT_FILE", table->c_str(), 0);  // NOLINT(concurrency-mt-unsafe)
}

int validate(const Registry& registry, const ApiPmu& api_pmu, FILE* out) {
  for (const auto& file : registry.host().model()->catalogs()) {
    if (const Result<void> whole = file->verify(); !whole) {
      std::fputs((whole.error().message() + "\n").c_str(), out);
      return PFM_ERR_INVAL;
    }
  }
  int status = PFM_SUCCESS;
  for (auto event = first_from(registry, api_pmu, 0); event;
       event = first_from(registry, api_pmu, event->place + 1)) {
    const char* name = event_info(registry, *event, Layer::raw).name;
    if (event->record != nullptr ? registry.tables().find_event(*api_pmu.table, name) != nullptr
                                 : find_extra(registry, api_pmu, name).has_value())
      continue;
    std::fputs(format("{}::{} can't be found by its name\n", api_pmu.name, name).c_str(), out);
    status = PFM_ERR_INVAL;
  }
  return status;
}

}  // namespace
}  // namespace pmukit::dropin

using namespace pmukit::dropin;  // NOLINT(google-build-using-namespace)

pfm_err_t pfm_initialize() {
  return guarded([] {
    const std::lock_guard lock(starting);
    if (current.load() != nullptr) return PFM_SUCCESS;
    const Environment environment = Environment::read();
    const RetainedRegistry* kept = latest;
    while (kept != nullptr && kept->registry->environment() != environment) kept = kept->earlier;
    if (kept == nullptr) {
      auto registry = Registry::open(environment, PFM_PMU_MAX);
      if (!registry) {
        // The API has no way to say what is wrong with the installation.
        report(environment, registry.error().message());
        return PFM_ERR_NOTSUPP;
      }
      kept = latest = new RetainedRegistry{std::move(*registry), latest};
    }
    offer_papi_presets(*kept->registry);
    current.store(kept->registry.get());
    return PFM_SUCCESS;
  });
}

void pfm_terminate() { current.store(nullptr); }

int pfm_get_version() { return LIBPFM_VERSION; }

const char* pfm_strerror(int code) {
  // Scripts match these, so they are libpfm4's to the letter.
  static constexpr std::array kMessages = {"success",
                                           "not supported",
                                           "invalid parameters",
                                           "pfmlib not initialized",
                                           "event not found",
                                           "invalid combination of model specific features",
                                           "invalid or missing unit mask",
                                           "out of memory",
                                           "invalid event attribute",
                                           "invalid event attribute value",
                                           "attribute value already set",
                                           "too many parameters",
                                           "parameter is too small"};
  return code <= 0 && code > -std::ssize(kMessages) ? kMessages[static_cast<std::size_t>(-code)]
                                                    : "unknown error code";
}

pfm_err_t pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t* output) {
  return with_registry([&](const Registry& registry) {
    if (!is_usable(output, PFM_PMU_INFO_ABI0)) return PFM_ERR_INVAL;
    const ApiPmu* api_pmu = registry.api_pmu(pmu);
    if (api_pmu == nullptr) return static_cast<unsigned>(pmu) < PFM_PMU_MAX ? PFM_ERR_NOTSUPP : PFM_ERR_INVAL;
    *output = pmu_info(registry, *api_pmu);
    return PFM_SUCCESS;
  });
}

int pfm_get_event_next(int idx) {
  return std::max(-1, with_registry([&](const Registry& registry) {
    const auto event = at_index(registry, idx);
    const auto next = event ? first_from(registry, *event->api_pmu, event->place + 1) : std::nullopt;
    return next ? next->index() : -1;
  }));
}

int pfm_find_event(const char* str) {
  return with_registry([&](const Registry& registry) {
    if (str == nullptr) return PFM_ERR_INVAL;
    Encoding encoding(registry, Layer::raw, 0);
    const Refusal refusal = encoding.read(str, false);
    return refusal ? static_cast<int>(refusal.status) : encoding.index();
  });
}

pfm_err_t pfm_get_event_info(int idx, pfm_os_t os, pfm_event_info_t* output) {
  return with_registry([&](const Registry& registry) {
    const auto layer = layer_of(os);
    const auto event = at_index(registry, idx);
    if (!layer || !event || !is_usable(output, PFM_EVENT_INFO_ABI0)) return PFM_ERR_INVAL;
    *output = event_info(registry, *event, *layer);
    return PFM_SUCCESS;
  });
}

pfm_err_t pfm_get_event_attr_info(int eidx, int aidx, pfm_os_t os, pfm_event_attr_info_t* output) {
  return with_registry([&](const Registry& registry) {
    const auto layer = layer_of(os);
    const auto event = at_index(registry, eidx);
    if (!layer || !event || aidx < 0 || !is_usable(output, PFM_ATTR_INFO_ABI0)) return PFM_ERR_INVAL;
    const auto info = attribute_info(registry, *event, *layer, static_cast<std::size_t>(aidx));
    if (!info) return PFM_ERR_INVAL;
    *output = *info;
    return PFM_SUCCESS;
  });
}

pfm_err_t pfm_get_os_event_encoding(const char* str, int dfl_plm, pfm_os_t os, void* args) {
  return with_registry(
      [&](const Registry& registry) { return encode_event(registry, str, dfl_plm, os, args); });
}

pfm_err_t pfm_get_event_encoding(const char* str, int dfl_plm, char** fstr, int* idx, uint64_t** codes,
                                 int* count) {
  if (str == nullptr || codes == nullptr || count == nullptr || (*codes == nullptr) != (*count == 0))
    return PFM_ERR_INVAL;
  pfm_pmu_encode_arg_t argument{.codes = *codes, .fstr = fstr, .count = *count};
  const int status = with_registry(
      [&](const Registry& registry) { return encode_event(registry, str, dfl_plm, PFM_OS_NONE, &argument); });
  if (status != PFM_SUCCESS) return status;
  *codes = argument.codes;
  *count = argument.count;
  if (idx != nullptr) *idx = argument.idx;
  return status;
}

pfm_err_t pfm_get_perf_event_encoding(const char* str, int dfl_plm, perf_event_attr* output, char** fstr,
                                      int* idx) {
  pfm_perf_encode_arg_t argument{.attr = output, .fstr = fstr};
  const int status = with_registry([&](const Registry& registry) {
    return encode_event(registry, str, dfl_plm, PFM_OS_PERF_EVENT_EXT, &argument);
  });
  if (status == PFM_SUCCESS && idx != nullptr) *idx = argument.idx;
  return status;
}

pfm_err_t pfm_pmu_validate(pfm_pmu_t pmu_id, FILE* fp) {
  return with_registry([&](const Registry& registry) {
    const ApiPmu* api_pmu = registry.api_pmu(pmu_id);
    return api_pmu != nullptr && fp != nullptr ? validate(registry, *api_pmu, fp) : PFM_ERR_INVAL;
  });
}
