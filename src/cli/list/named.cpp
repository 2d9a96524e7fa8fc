// Events and metrics: a name and prose each.
#include <unistd.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/shared/command.hpp"
#include "cli/shared/pager.hpp"
#include "events/metrics/metrics.hpp"
#include "list.hpp"

namespace pmukit::commands {
namespace {

/// On a terminal, a name with its prose wrapped below it. Elsewhere one line each, for grep.
class Page {
 public:
  void add(std::string_view name, std::string_view tag, std::string_view description,
           std::string_view details) {
    if (width_) {
      std::string plain;
      cli::append_printable(plain, name);
      text_ += palette_(cli::Palette::bold, plain) + "  ";
      plain.clear();
      cli::append_printable(plain, tag);
      text_ += palette_(cli::Palette::dim, plain) + '\n';
      for (const std::string_view prose : {description, details})
        cli::append_wrapped(text_, prose, 4, *width_);
      return;
    }
    add_padded(name, 44);
    add_padded(tag, 16);
    cli::append_printable(text_, description);
    if (!details.empty()) cli::append_printable(text_ += "  ", details);
    text_.erase(text_.find_last_not_of(' ') + 1) += '\n';
  }

  Result<void> print() const { return cli::print_paged(text_); }

 private:
  void add_padded(std::string_view text, std::size_t width) {
    cli::append_printable(text_, text);
    text_.append(width - std::min(text.size(), width) + 2, ' ');
  }

  std::optional<std::size_t> width_ = cli::terminal_width(STDOUT_FILENO);
  cli::Palette palette_{STDOUT_FILENO};
  std::string text_;
};

std::string_view details_of(const browse::Entry& entry) {
  return entry.row && entry.row->details() != entry.description ? entry.row->details() : std::string_view();
}

}  // namespace

Result<std::size_t> list_events(const ListRequest& request) {
  const browse::Listing listing = PMUKIT_TRY(browse::list_events(request.platform, request.search));
  if (request.format == cli::Format::table) {
    Page page;
    for (const browse::Entry& entry : listing.entries) {
      const std::string tag = std::string(entry.pmu) + (entry.deprecated ? ", deprecated" : "") +
                              (entry.refused      ? ", refused"
                               : entry.unverified ? ", unverified"
                                                  : "");
      page.add(entry.name, tag, entry.description, request.details ? details_of(entry) : "");
    }
    PMUKIT_TRY(page.print());
    const auto absent = std::count_if(listing.entries.begin(), listing.entries.end(),
                                      [](const browse::Entry& entry) { return !entry.present; });
    if (absent > 0 && request.platform.machine().root())
      cli::say(format("this machine lacks the PMU for {} of these; `pmukit doctor` says why", absent));
  } else {
    cli::RowWriter rows(STDOUT_FILENO, request.format,
                        {{"name"},
                         {"pmu"},
                         {"description"},
                         {"topic"},
                         {"present"},
                         {"deprecated"},
                         {"unverified"},
                         {"details"},
                         {"refused"}});
    for (const browse::Entry& entry : listing.entries) {
      rows.add({entry.name, entry.pmu, entry.description, entry.topic, entry.present, entry.deprecated,
                entry.unverified, request.details ? cli::Cell(details_of(entry)) : cli::Absent{},
                entry.refused});
    }
    PMUKIT_TRY(rows.flush());
  }
  if (listing.tracepoint_fault && request.search.wants_tracepoints())
    cli::say("tracepoints are left out: " + listing.tracepoint_fault->message());
  return listing.entries.size();
}

Result<std::size_t> list_metrics(const ListRequest& request) {
  std::vector<metrics::Listing> found = PMUKIT_TRY(metrics::list(request.platform));
  std::erase_if(found, [&](const metrics::Listing& metric) {
    return !request.search.matches({metric.name, metric.description, metric.groups, metric.pmu});
  });
  if (request.format == cli::Format::table) {
    Page page;
    for (const metrics::Listing& metric : found) {
      std::vector<std::string_view> tags = split(metric.groups, ';');
      if (!metric.pmu.empty()) tags.insert(tags.begin(), metric.pmu);
      if (!metric.unavailable.empty()) tags.emplace_back("dropped");
      page.add(metric.name, join(tags, ","), metric.description,
               !metric.unavailable.empty() ? format("(it {})", metric.unavailable)
               : request.details           ? "= " + metric.formula
                                           : "");
    }
    PMUKIT_TRY(page.print());
    return found.size();
  }
  cli::RowWriter rows(STDOUT_FILENO, request.format,
                      {{"name"},
                       {"pmu"},
                       {"description"},
                       {"groups"},
                       {"unit"},
                       {"formula"},
                       {"threshold"},
                       {"portable"},
                       {"dropped"}});
  for (const metrics::Listing& metric : found) {
    rows.add({metric.name, metric.pmu, metric.description, metric.groups, metric.unit, metric.formula,
              metric.threshold, metric.portable,
              metric.unavailable.empty() ? cli::Cell(cli::Absent{}) : cli::Cell(metric.unavailable)});
  }
  PMUKIT_TRY(rows.flush());
  return found.size();
}

}  // namespace pmukit::commands
