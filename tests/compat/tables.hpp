#pragma once

#include <array>

#include "compat/commands/oprofile_flags.hpp"
#include "compat/commands/perf_flags.hpp"
#include "compat/commands/pmcstat_flags.hpp"

namespace pmukit::compat {

inline constexpr std::array kAllTables = {
    &kPerfStat,   &kPerfRecord, &kPerfList,   &kPerfTest,   &kPerfTop,      &kPerfReport,
    &kPerfScript, &kPerfDiff,   &kPerfEvlist, &kPerfInject, &kPerfAnnotate, &kPerfBuildIdList,
    &kPmcstat,    &kOcount,     &kOperf,      &kOphelp,     &kOpreport,     &kOpannotate};

}  // namespace pmukit::compat
