#pragma once

#include <string_view>

namespace pmukit {

/// The architecture that this program runs on, as Linux's event tables name it.
inline constexpr std::string_view kBuildArch =
#if defined(__x86_64__)
    "x86";
#elif defined(__aarch64__)
    "arm64";
#elif defined(__powerpc64__)
    "powerpc";
#elif defined(__riscv)
    "riscv";
#elif defined(__s390x__)
    "s390";
#else
    "";
#endif

}  // namespace pmukit
