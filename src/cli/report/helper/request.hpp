// The flags of `pmukit report`, checked.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/shared/command.hpp"
#include "profile/aggregate/rows.hpp"

namespace pmukit::commands {

enum class Export : std::uint8_t { none, folded, pprof, html };

struct ReportRequest {
  std::string input = "perf.data";
  std::string baseline;  // Empty unless comparing.
  std::string output = "-";
  std::string event;
  cli::Format format = cli::Format::table;
  Export export_as = Export::none;
  profile::StreamOptions stream;
  profile::ProfileOptions profile;
  profile::RowQuery query;
  std::optional<double> least_percent;
  bool by_period = false;
  bool debuginfod = false;
};

/// Nothing if the user asked for the help.
Result<std::optional<ReportRequest>> parse_report_request(cli::Arguments arguments);

}  // namespace pmukit::commands
