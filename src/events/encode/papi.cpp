#include "events/encode/papi.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/dialects.hpp"

namespace pmukit {
namespace {

std::optional<catalog::MetricRow> find_preset(const Platform& platform, std::string_view name) {
  if (!same_name(name.substr(0, 5), "PAPI_") || !platform.model()) return std::nullopt;
  if (const auto own = platform.model()->find_metric(name)) return own;
  for (const catalog::Table& table : platform.model()->common_tables()) {
    if (const auto generic = table.find_metric(name)) return generic;
  }
  return std::nullopt;
}

}  // namespace

bool is_derived_preset(const Platform& platform, std::string_view name) {
  const std::optional<catalog::MetricRow> preset = find_preset(platform, name);
  return preset && preset->attribute("Event").empty();
}

Result<bool> append_preset(Events& out, const Platform& platform, std::string_view name, const Pmu* only) {
  const std::optional<catalog::MetricRow> preset = find_preset(platform, name);
  const std::string_view spec = preset ? preset->attribute("Event") : "";
  // A damaged catalog could define one preset by another without end.
  if (spec.empty() || contains_name(spec, "PAPI_")) return false;
  Events events;
  PMUKIT_TRY(encode_perf(events, platform, spec));
  if (only != nullptr) std::erase_if(events, [&](const Event& event) { return event.pmu != only; });
  out.insert(out.end(), events.begin(), events.end());
  return !events.empty();
}

std::optional<Error> explain_preset(const Platform& platform, std::string_view name) {
  const Model& model = *platform.model();
  if (const auto preset = find_preset(platform, name)) {
    return Error{ErrorKind::unknown_event,
                 format("{} is not one event here, but {}", preset->name(), preset->expression()),
                 format("count it with `pmukit stat -M {}`", preset->name())};
  }
  const std::string_view why = find_document(model.catalogs(), "papi_dropped", model.name())[name].text();
  const std::string_view remedy = "`pmukit list --metrics PAPI` shows the presets that it has";
  if (!why.empty())
    return Error{ErrorKind::other_cpu, format("{} is left out on {}: {}", name, model.name(), why),
                 std::string(remedy)};
  for (const catalog::Table table : model.catalogs().back()->tables()) {
    if (table.source() == "papi" && table.find_metric(name))
      return Error{ErrorKind::other_cpu, format("this CPU has no preset {}", name), std::string(remedy)};
  }
  return std::nullopt;
}

}  // namespace pmukit
