#include "pmukit/cpu.hpp"

#include "api/own_query.hpp"
#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "tools/browse/listing.hpp"

namespace pmukit {
namespace {

browse::Search search_for(std::string_view pattern) {
  const std::vector<std::string_view> words = split(pattern, ' ');
  return browse::Search(std::vector<std::string>(words.begin(), words.end()));
}

EncodedEvent published(const Event& event) {
  const Modifiers& modifiers = event.modifiers;
  return {.name = event.name,
          .pmu = event.pmu->name,
          .type = event.type,
          .config = event.config,
          .bp_type = event.breakpoint_type,
          .precise_ip = modifiers.precise,
          .exclude_user = modifiers.exclude_user,
          .exclude_kernel = modifiers.exclude_kernel,
          .exclude_hv = modifiers.exclude_hv,
          .exclude_idle = modifiers.exclude_idle,
          .exclude_host = modifiers.exclude_host,
          .exclude_guest = modifiers.exclude_guest,
          .pinned = modifiers.pinned,
          .exclusive = modifiers.exclusive,
          .cpus = event.pmu->cpus,
          .scale = event.scale,
          .unit = event.unit};
}

Result<const Model*> model_of(const Platform& platform) {
  const Result<Model>& model = platform.model();
  if (!model) return fail(model.error());
  return &*model;
}

}  // namespace

Result<Cpu> Cpu::open(const Options& options) {
  return Cpu(std::make_shared<const api::Setting>(PMUKIT_TRY(api::Setting::open(options, false))));
}

Result<std::string> Cpu::model() const { return PMUKIT_TRY(model_of(setting_->platform))->name(); }

Result<std::vector<std::string>> Cpu::models() const {
  return model_names(PMUKIT_TRY(model_of(setting_->platform))->catalogs());
}

Result<std::vector<CatalogEntry>> Cpu::events(std::string_view pattern) const {
  std::vector<CatalogEntry> found;
  const browse::Search search = search_for(pattern);
  const browse::Listing listing = PMUKIT_TRY(browse::list_events(setting_->platform, search));
  if (listing.tracepoint_fault && search.wants_tracepoints() && listing.entries.empty())
    return fail(*listing.tracepoint_fault);
  for (const browse::Entry& entry : listing.entries)
    found.push_back({std::string(entry.name), std::string(entry.pmu), std::string(entry.description)});
  return found;
}

Result<std::vector<CatalogEntry>> Cpu::metrics(std::string_view pattern) const {
  std::vector<CatalogEntry> found;
  const browse::Search search = search_for(pattern);
  for (const metrics::Listing& metric : PMUKIT_TRY(metrics::list(setting_->platform))) {
    if (search.matches({metric.name, metric.groups, metric.description}))
      found.push_back({metric.name, metric.pmu, metric.description});
  }
  return found;
}

Result<std::vector<EncodedEvent>> Cpu::encode(std::string_view specs) const {
  std::vector<EncodedEvent> encoded;
  const Events found = PMUKIT_TRY(pmukit::encode(setting_->platform, specs, setting_->dialect));
  PMUKIT_TRY(check_bits_are_known(found));
  for (const Event& event : found) encoded.push_back(published(event));
  return encoded;
}

Result<std::vector<PlannedGroup>> Cpu::plan(std::string_view names) const {
  const api::OwnQuery query = PMUKIT_TRY(api::OwnQuery::make(*setting_, names, {}));
  for (const count::Output& output : query.resolved->outputs) {
    if (output.failure && !output.metric) return fail(*output.failure);
  }
  std::vector<PlannedGroup> groups;
  for (const plan::Group& group : query.resolved->plan.groups) {
    groups.push_back({.pmu = group.pmu->name, .reason = group.reason});
    for (const plan::Member& member : group.members) {
      const Event& event = query.resolved->plan.events[member.event];
      groups.back().events.push_back({event.label, member.counter, published(event)});
    }
  }
  return groups;
}

}  // namespace pmukit
