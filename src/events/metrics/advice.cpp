#include "events/metrics/advice.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/resolve.hpp"

namespace pmukit::metrics {
namespace {

// Intel's descriptions end with "Sample with: EVENT_PS;EVENT. Related metrics: NAME, NAME".
constexpr std::string_view kSampleWith = "Sample with:";
constexpr std::string_view kRelated = "Related metrics:";
constexpr std::string_view kPreciseEnding = "_PS";

std::string_view before(std::string_view text, std::string_view mark) {
  return trim(text.substr(0, text.find(mark)));
}

}  // namespace

std::string meaning_of(const Definition& definition) {
  const std::string_view details = before(before(definition.details, kSampleWith), kRelated);
  return std::string(details.empty() ? definition.description : details);
}

std::vector<std::string> sample_events_of(const Platform& platform, const Definition& definition) {
  const std::size_t at = definition.details.find(kSampleWith);
  if (at == std::string_view::npos) return {};
  std::string_view list = before(definition.details.substr(at + kSampleWith.size()), kRelated);
  if (list.ends_with('.')) list.remove_suffix(1);
  std::vector<std::string> specs;
  for (std::string_view name : split(list, ';')) {
    const bool is_precise = name.ends_with(kPreciseEnding);
    if (is_precise) name.remove_suffix(kPreciseEnding.size());
    Events events;
    if (!append_named(events, platform, name, &core_of(platform, definition.pmu)).value_or(false)) continue;
    // `P` is as precise as the machine allows, which in a virtual machine may be not at all.
    specs.push_back(definition.pmu.empty() ? format("{}{}", name, is_precise ? ":P" : "")
                                           : format("{}/{}/{}", definition.pmu, name, is_precise ? "P" : ""));
  }
  return specs;
}

}  // namespace pmukit::metrics
