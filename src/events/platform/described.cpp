#include "events/platform/described.hpp"

#include <algorithm>

namespace pmukit {

Pmu describe_pmu(catalog::Node descriptor) {
  const std::string name(descriptor["name"].text());
  const std::string_view kind = descriptor["kind"].text();
  Pmu pmu{.name = name,
          .family = std::string(pmu_family(name)),
          .kind = kind == "core"       ? PmuKind::core
                  : kind == "software" ? PmuKind::software
                                       : PmuKind::uncore};
  for (const catalog::Node format : descriptor["format"].children()) {
    Result<Field> field = Field::parse(format.key(), format.text());
    if (field) {
      pmu.fields.push_back(std::move(*field));
    } else {
      pmu.fault = fail_at(format.origin(), field.error()).value();
    }
  }
  for (const catalog::Node alias : descriptor["alias"].children()) {
    pmu.aliases.push_back({.name = std::string(alias.key()),
                           .terms = std::string((alias.is_branch() ? alias["terms"] : alias).text()),
                           .scale = alias["scale"].real().value_or(1),
                           .unit = std::string(alias["unit"].text())});
  }
  return pmu;
}

Machine describe_machine(const Model& model) {
  constexpr std::uint64_t kMostThreads = 64;
  const auto threads = static_cast<int>(std::clamp<std::uint64_t>(
      model.descriptor()["threads_per_core"].integer().value_or(1), 1, kMostThreads));
  MachineFacts facts{.cpu = {.brand = std::string(model.descriptor()["title"].text())},
                     .settings = {.smt = threads > 1}};
  for (int cpu = 1; cpu < threads; ++cpu) facts.topology.places.push_back({.cpu = cpu});
  for (const catalog::Node& descriptor : model.pmu_descriptors()) {
    if (const auto type = descriptor["type"].integer()) {
      facts.pmus.emplace_back(describe_pmu(descriptor)).type = static_cast<std::uint32_t>(*type);
    }
  }
  return Machine(std::move(facts));
}

}  // namespace pmukit
