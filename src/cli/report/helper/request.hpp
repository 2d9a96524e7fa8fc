// The flags of `pmukit report` and `pmukit diff`, checked.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/report/recording/recording_flags.hpp"
#include "profile/aggregate/rows.hpp"
#include "profile/aggregate/tree.hpp"

namespace pmukit::commands {

enum class Export : std::uint8_t { none, folded, pprof, html, firefox };

struct ReportRequest {
  RecordingFlags recording;
  std::string baseline;  // Empty unless comparing.
  std::string event;
  cli::Format format = cli::Format::table;
  Export export_as = Export::none;
  profile::ProfileOptions profile;
  profile::RowQuery query;
  profile::Direction tree = profile::Direction::callers;
  std::optional<double> least_percent;
  std::optional<double> least_node_percent;
  std::vector<std::string> metrics;
  bool group = false;
  bool by_period = false;
  bool no_source = false;
  bool tasks = false;
  bool header = false;
  bool header_only = false;
};

/// Nothing if the user asked for the help.
Result<std::optional<ReportRequest>> parse_report_request(cli::Arguments arguments);
Result<std::optional<ReportRequest>> parse_diff_request(cli::Arguments arguments);

}  // namespace pmukit::commands
