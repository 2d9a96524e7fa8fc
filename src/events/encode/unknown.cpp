// Why a name means nothing here: it is another CPU's, a metric's, or misspelt.
#include <algorithm>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "events/encode/papi.hpp"
#include "events/encode/resolve.hpp"

namespace pmukit {
namespace {

/// "haswell, broadwell, skylake and 12 more"
std::string some_of(std::vector<std::string> names) {
  constexpr std::size_t kShown = 6;
  if (names.size() <= kShown) return join(names, ", ");
  const std::size_t rest = names.size() - kShown;
  names.resize(kShown);
  return format("{} and {} more", join(names, ", "), rest);
}

std::string this_cpu(const Platform& platform) {
  if (!platform.model()->name().empty()) return platform.model()->name();
  const std::string& id = platform.machine().cpu().id;
  if (!model_of_id(platform.model()->catalogs(), id).empty())
    return "a CPU whose core types the kernel can't tell apart (see `pmukit doctor`)";
  return id.empty() ? "this unidentified CPU" : format("this CPU ({}), which the catalog doesn't know", id);
}

std::optional<Error> belongs_elsewhere(const Platform& platform, std::string_view name) {
  std::vector<std::string> models;
  for (const auto& file : platform.model()->catalogs()) {
    for (const catalog::Table table : file->tables()) {
      const auto row = table.find_event(name);
      if (!row || same_name(table.model(), platform.model()->name())) continue;
      if (table.model().empty()) {
        return Error{ErrorKind::no_pmu,
                     format("it is an event of a {} PMU that this machine doesn't have", row->pmu()),
                     "`pmukit list --pmus` shows what it has"};
      }
      if (std::find(models.begin(), models.end(), table.model()) == models.end())
        models.emplace_back(table.model());
    }
  }
  if (models.empty()) return std::nullopt;
  return Error{
      ErrorKind::other_cpu, format("it is an event of {}, not of {}", some_of(models), this_cpu(platform)),
      format("`pmukit list` shows this CPU's events; `--cpu {}` encodes it for that one", models.front())};
}

std::string nearest_names(const Platform& platform, std::string_view name) {
  const Model& model = *platform.model();
  Suggester suggester(name);
  std::vector<std::string> masks;
  const std::string prefix = format("{}.", name);
  for (const Symbol& symbol : symbols()) suggester.consider(symbol.name);
  for (const std::uint64_t config : cache_events()) suggester.consider(cache_event_name(config));
  for (const catalog::EventRow row : model.events()) {
    suggester.consider(row.name());
    if (same_name(row.name().substr(0, prefix.size()), prefix)) masks.emplace_back(row.name());
  }
  if (!masks.empty()) return format("it needs a unit mask: {}", some_of(masks));
  for (const Pmu* pmu : platform.all_pmus()) {
    for (const Alias& alias : pmu->aliases) suggester.consider(alias.name);
  }
  return suggester.remedy("`pmukit list WORD` searches names and descriptions");
}

}  // namespace

Failure unknown_name(std::string_view name) {
  return fail(ErrorKind::unknown_event, {}, {}, std::string(name));
}

Error explain_unknown(const Platform& platform, Error error) {
  if (error.kind != ErrorKind::unknown_event || !error.cause.empty()) return error;
  if (!platform.model()) return platform.model().error();
  const std::string name = std::move(error.place);
  if (name.empty())
    return {ErrorKind::usage, "the event's name is missing", "write it first, as in cycles:u"};
  if (auto preset = explain_preset(platform, name)) return *std::move(preset);
  if (platform.model()->find_metric(name) || find_document(platform.model()->catalogs(), "metric", name))
    return {ErrorKind::unknown_event, format("'{}' is a metric, not an event", name),
            format("use -M {}", name)};
  if (find_document(platform.model()->catalogs(), "metric_names", name))
    return {ErrorKind::unknown_event, format("'{}' is a metric, and not every CPU has it", name),
            "`pmukit list --metrics` shows this CPU's, and --topdown gives what it can count"};
  if (auto elsewhere = belongs_elsewhere(platform, name)) return *std::move(elsewhere);
  // The nearest name to a short, wrong mask is the bare event, which would be no help.
  if (const auto [event, mask] = cut(name, '.');
      mask.size() <= 2 && !mask.empty() && platform.model()->find_event(event))
    return {ErrorKind::unknown_event, format("{} has no unit mask '{}'", event, mask),
            format("`pmukit list {}` shows its masks", event)};
  return {ErrorKind::unknown_event, format("unknown event '{}'", name), nearest_names(platform, name)};
}

}  // namespace pmukit
