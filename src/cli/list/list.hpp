// The kinds of thing that `list` shows. Each returns how many it printed.
#pragma once

#include "cli/shared/output.hpp"
#include "tools/browse/listing.hpp"

namespace pmukit::commands {

struct ListRequest {
  const Platform& platform;
  const browse::Search& search;
  cli::Format format;
  bool details;
};

Result<std::size_t> list_events(const ListRequest& request);
Result<std::size_t> list_metrics(const ListRequest& request);
Result<std::size_t> list_pmus(const ListRequest& request);
Result<std::size_t> list_cpus(const ListRequest& request);

}  // namespace pmukit::commands
