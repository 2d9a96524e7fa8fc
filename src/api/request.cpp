#include "api/request.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "events/encode/encode.hpp"

namespace pmukit::api {
namespace {

/// Formulas are left to Options::metrics, since their slashes and commas can't be told from an event's.
bool is_metric_name(const Setting& setting, std::string_view name) {
  Events unused;
  return name.find('=') == std::string_view::npos &&
         metrics::MetricSet::resolve(unused, setting.platform, {.selections = {std::string(name)}});
}

/// Appends the events that `names` has, and returns the rest, which are metrics.
Result<std::vector<std::string>> sort_names(Events& events, const Setting& setting, std::string_view names) {
  std::vector<std::string> selections;
  if (trim(names).empty()) return selections;
  for (const std::string_view name : split_specs(names, setting.dialect)) {
    const Result<void> encoded = encode_into(events, setting.platform, name, setting.dialect);
    if (encoded) continue;
    if (!is_metric_name(setting, name)) return fail(encoded.error());
    selections.emplace_back(name);
  }
  return selections;
}

void lay_out_columns(Request& request) {
  const plan::Plan& plan = request.plan;
  for (std::uint32_t event = 0; event < plan.requested; ++event) {
    const std::size_t item = plan.events[event].item;
    if (item >= request.columns.size()) request.columns.resize(item + 1, {.event = event});
    request.columns[item].places.push_back(plan.places[event]);
  }
  const auto metrics = request.metrics.metrics();
  for (std::size_t metric = 0; metric < metrics.size(); ++metric) {
    request.first_column.push_back(request.columns.size());
    for (const std::uint32_t item : metrics[metric].items) {
      Column column{.event = request.columns[item].event};
      for (const plan::Place place : plan.bundles[metric].places) {
        if (plan.events[plan.groups[place.group].members[place.member].event].item == item)
          column.places.push_back(place);
      }
      request.columns.push_back(std::move(column));
    }
  }
}

Measurement measure_event(const Event& event, const ColumnTotal& total) {
  const count::Count count = total.sum.count();
  Measurement result{.name = event.label,
                     .count = count.value,
                     .unit = event.unit,
                     .status = count.status,
                     .coverage = count.coverage,
                     .reason = total.reason};
  if (count.value) result.value = static_cast<double>(*count.value) * event.scale;
  return result;
}

}  // namespace

Result<Setting> Setting::open(const Options& options, bool counting) {
  const Dialect dialect = PMUKIT_TRY(parse_dialect(options.dialect));
  return Setting{PMUKIT_TRY(Platform::open({options.cpu, options.sysroot, options.catalogs, counting})),
                 dialect};
}

Result<std::shared_ptr<const Request>> Request::make(const Setting& setting, std::string_view names,
                                                     const Options& options) {
  Events events;
  metrics::Request wanted{.selections = PMUKIT_TRY(sort_names(events, setting, names)),
                          .core_wide = options.scope == Scope::system,
                          .dialect = setting.dialect};
  wanted.selections.insert(wanted.selections.end(), options.metrics.begin(), options.metrics.end());
  if (events.empty() && wanted.selections.empty())
    return fail(ErrorKind::usage, "there is nothing to count",
                "name events or metrics, such as \"cycles,ipc\"");

  Request request{.platform = setting.platform,
                  .scope = options.scope,
                  .user_reads = options.user_reads,
                  .named_events = events.empty() ? 0 : events.back().item + std::size_t{1}};
  if (!wanted.selections.empty())
    request.metrics = PMUKIT_TRY(metrics::MetricSet::resolve(events, setting.platform, wanted));
  request.plan = PMUKIT_TRY(plan::make_plan(setting.platform, std::move(events), request.metrics.bundles(),
                                            {.system_wide = options.scope == Scope::system}));
  lay_out_columns(request);
  return std::make_shared<const Request>(std::move(request));
}

bool Request::has(ToolEvent tool) const {
  return std::any_of(plan.events.begin(), plan.events.end(), [&](const Event& event) {
    return event.kind == EventKind::tool && event.config[0] == static_cast<std::uint64_t>(tool);
  });
}

Report Request::report(std::span<const ColumnTotal> totals, double seconds) const {
  Report result;
  for (std::size_t i = 0; i < named_events; ++i)
    result.measurements.push_back(measure_event(event_of(columns[i]), totals[i]));
  if (metrics.empty()) return result;

  const auto read = [&](std::size_t metric, std::uint32_t item) {
    const std::vector<std::uint32_t>& items = metrics.metrics()[metric].items;
    const auto found = std::lower_bound(items.begin(), items.end(), item);
    const bool own = found != items.end() && *found == item;
    const ColumnTotal& total =
        totals[own ? first_column[metric] + static_cast<std::size_t>(found - items.begin()) : item];
    const count::Count count = total.sum.count();
    return metrics::Input{.count = static_cast<double>(count.value.value_or(0)),
                          .status = count.status,
                          .coverage = count.coverage,
                          .reason = total.reason};
  };
  std::vector<metrics::Value> values = metrics.evaluate(read, seconds);
  for (std::size_t i = 0; i < values.size(); ++i) {
    result.measurements.push_back({.name = metrics.metrics()[i].label,
                                   .value = values[i].value,
                                   .unit = metrics.metrics()[i].unit,
                                   .status = values[i].status,
                                   .coverage = values[i].coverage,
                                   .reason = std::move(values[i].reason),
                                   .is_metric = true});
  }
  return result;
}

Report Request::blank_report(std::string_view reason) const {
  Report result = report(std::vector<ColumnTotal>(columns.size()), 0);
  for (Measurement& each : result.measurements) {
    each = {.name = each.name, .unit = each.unit, .reason = std::string(reason), .is_metric = each.is_metric};
  }
  return result;
}

}  // namespace pmukit::api
