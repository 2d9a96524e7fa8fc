#pragma once

#include "events/catalog/writer.hpp"
#include "events/platform/platform.hpp"
#include "tools/import/toml.hpp"

namespace pmukit::plan {

/// A made-up CPU whose PMU has the rules `[constraints.own]`, of which `toml` is the body, from line 2.
inline Result<Platform> cpu_with_rules(std::string_view toml) {
  catalog::Draft draft;
  PMUKIT_TRY(catalog::parse_toml(draft, "[constraints.own]\n" + std::string(toml), "own.toml"));
  PMUKIT_TRY(catalog::parse_toml(draft, R"(
    [cpu.own]
    pmus = ["own"]
    [pmu.own]
    name = "cpu"
    kind = "core"
    type = 4
    format = { event = "config:0-7" }
    constraints = "own")",
                                 "cpu.toml"));
  PMUKIT_TRY(import::finish_toml(draft));
  const auto catalog = PMUKIT_TRY(catalog::Catalog::from_bytes(PMUKIT_TRY(catalog::write(draft)), "own"));
  return Platform::describe({catalog}, "own");
}

}  // namespace pmukit::plan
