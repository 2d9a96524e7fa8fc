// libpfm4's API, from the original or from the drop-in, in one process.
#pragma once

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace pmukit::test {

struct Api {
  decltype(&pfm_initialize) initialize = &pfm_initialize;
  decltype(&pfm_terminate) terminate = &pfm_terminate;
  decltype(&pfm_get_version) version = &pfm_get_version;
  decltype(&pfm_strerror) message = &pfm_strerror;
  decltype(&pfm_get_pmu_info) pmu_info = &pfm_get_pmu_info;
  decltype(&pfm_get_event_next) next = &pfm_get_event_next;
  decltype(&pfm_find_event) find = &pfm_find_event;
  decltype(&pfm_get_event_info) event_info = &pfm_get_event_info;
  decltype(&pfm_get_event_attr_info) attribute_info = &pfm_get_event_attr_info;
  decltype(&pfm_get_os_event_encoding) encode = &pfm_get_os_event_encoding;
  decltype(&pfm_get_event_encoding) encode_raw = &pfm_get_event_encoding;
  decltype(&pfm_get_perf_event_encoding) encode_perf = &pfm_get_perf_event_encoding;
  decltype(&pfm_pmu_validate) validate = &pfm_pmu_validate;

  static Api load(const std::string& path) {
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    const auto symbol = [&]<class Function>(Function& into, const char* name) {
      into = reinterpret_cast<Function>(library != nullptr ? dlsym(library, name) : nullptr);
      if (into == nullptr) throw std::runtime_error(path + " can't be loaded, or lacks " + name);
    };
    Api api;
    symbol(api.initialize, "pfm_initialize");
    symbol(api.terminate, "pfm_terminate");
    symbol(api.version, "pfm_get_version");
    symbol(api.message, "pfm_strerror");
    symbol(api.pmu_info, "pfm_get_pmu_info");
    symbol(api.next, "pfm_get_event_next");
    symbol(api.find, "pfm_find_event");
    symbol(api.event_info, "pfm_get_event_info");
    symbol(api.attribute_info, "pfm_get_event_attr_info");
    symbol(api.encode, "pfm_get_os_event_encoding");
    symbol(api.encode_raw, "pfm_get_event_encoding");
    symbol(api.encode_perf, "pfm_get_perf_event_encoding");
    symbol(api.validate, "pfm_pmu_validate");
    return api;
  }

  /// Starts it afresh with only these of its environment variables set.
  [[nodiscard]] int restart(const std::vector<std::pair<const char*, std::string>>& variables) const {
    terminate();
    // NOLINTBEGIN(concurrency-mt-unsafe)
    const auto clear = [] {
      for (const char* name : {"LIBPFM_FORCE_PMU", "LIBPFM_ENCODE_INACTIVE", "LIBPFM_DISABLED_PMUS",
                               "LIBPFM_DEBUG", "PMUKIT_SYSROOT", "PMUKIT_CATALOG"})
        unsetenv(name);
    };
    clear();
    for (const auto& [name, value] : variables) setenv(name, value.c_str(), 1);
    // NOLINTEND(concurrency-mt-unsafe)
    const int status = initialize();
    clear();
    return status;
  }
};

inline constexpr const char* kDropInFolder = "lib/pmukit/libpfm";

}  // namespace pmukit::test
