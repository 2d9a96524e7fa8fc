#include "printer.hpp"

#include "events/metrics/metrics.hpp"
#include "os/diagnose/diagnose.hpp"

namespace pmukit::commands {

Result<std::optional<OutputFile>> claim_stat_output(const StatInvocation& invocation, const std::string& name,
                                                    OutputOptions options) {
  if (name.empty()) return std::nullopt;
  options.mode = invocation.append              ? OutputMode::append
                 : invocation.schedule.interval ? OutputMode::streamed
                                                : OutputMode::whole;
  const std::vector<std::string>& catalogs = invocation.common.platform_options().catalogs;
  options.inputs.insert(options.inputs.end(), catalogs.begin(), catalogs.end());
  for (const std::string& list : invocation.query.metrics) {
    for (const std::string_view selection : metrics::split_selections(list))
      options.inputs.emplace_back(selection);
  }
  return PMUKIT_TRY(OutputFile::claim(name, std::move(options)));
}

StatPrinter::StatPrinter(const StatInvocation& invocation, StatFrontEnd& front_end,
                         std::optional<OutputFile> file)
    : invocation_(invocation),
      front_end_(front_end),
      file_(std::move(file)),
      layout_(front_end.make_layout({file_ ? file_->fd() : invocation.descriptor, invocation.query,
                                     invocation.schedule, invocation.style})),
      gate_(invocation.gate) {}

void StatPrinter::note(const Error& note) {
  if (!invocation_.quiet || !diagnose::is_about_machine(note)) front_end_.note(note);
}

Result<void> StatPrinter::report(const Results& results) {
  if (!results.aggregates.empty() && !results.aggregates.front().region.empty()) {
    if (invocation_.silent || !shows_regions()) return {};
    PMUKIT_TRY(layout_->write_regions(results));
    return file_ ? file_->commit() : Result<void>();
  }
  gate_.observe(results);
  if (invocation_.silent || (!results.time && had_intervals_ && !invocation_.style.summary)) return {};
  had_intervals_ = had_intervals_ || results.time;
  PMUKIT_TRY(layout_->write(results));
  return file_ ? file_->commit() : Result<void>();
}

Result<int> StatPrinter::finish(int status) {
  for (const std::string& crossed : gate_.crossed())
    front_end_.note({.kind = ErrorKind::limit, .cause = crossed});
  return status != 0 ? status : gate_.status();
}

}  // namespace pmukit::commands
