// The facts about a machine that formulas can name.
#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "events/machine/features.hpp"
#include "events/metrics/binder.hpp"

namespace pmukit::metrics {
namespace {

using Fact = std::optional<double>;

template <class Count>
Fact from_topology(const Platform& platform, Count count) {
  const Result<Topology>& topology = platform.machine().topology();
  return topology ? Fact(static_cast<double>(count(*topology))) : std::nullopt;
}

/// Arm's driver reports it from Linux 5.12 on, if the core does.
Fact slots_per_cycle(const Platform& platform, const Pmu& core) {
  if (const auto slots = parse_unsigned(core.capability("slots")); slots > 0U)
    return static_cast<double>(*slots);
  const Model& model = platform.model_of(core);
  return find_document(model.catalogs(), "topdown", model.name())["slots"].real();
}

struct Literal {
  std::string_view name;
  Fact (*read)(const Platform&);
};

constexpr std::array<Literal, 8> kLiterals = {{
    {"#smt_on", [](const Platform& p) { return Fact(p.machine().settings().smt); }},
    {"#has_pmem", [](const Platform& p) { return Fact(has_persistent_memory(p.machine())); }},
    {"#system_tsc_freq", [](const Platform& p) { return tsc_hertz(p.machine()); }},
    {"#num_packages", [](const Platform& p) { return from_topology(p, std::mem_fn(&Topology::packages)); }},
    {"#num_dies", [](const Platform& p) { return from_topology(p, std::mem_fn(&Topology::dies)); }},
    {"#num_cores", [](const Platform& p) { return from_topology(p, std::mem_fn(&Topology::cores)); }},
    {"#num_cpus_online",
     [](const Platform& p) { return from_topology(p, [](const Topology& t) { return t.places.size(); }); }},
    {"#num_cpus",
     [](const Platform& p) {
       return from_topology(p, [](const Topology& t) { return t.places.size() + t.offline.size(); });
     }},
}};

}  // namespace

Result<double> literal_value(const Platform& platform, const Pmu& core, std::string_view literal,
                             bool core_wide) {
  if (literal == "#core_wide") return core_wide;
  const auto* known = std::ranges::find(kLiterals, literal, &Literal::name);
  if (known != kLiterals.end() || literal == "#slots") {
    if (const Fact fact = known != kLiterals.end() ? known->read(platform) : slots_per_cycle(platform, core))
      return *fact;
    return fail(ErrorKind::unsupported, format("needs {}, which this machine doesn't report", literal));
  }
  Suggester suggester(literal);
  suggester.consider("#core_wide");
  suggester.consider("#slots");
  for (const Literal& candidate : kLiterals) suggester.consider(candidate.name);
  return fail(ErrorKind::usage, format("unknown literal '{}'", literal),
              suggester.remedy("see docs/metrics.md"));
}

bool is_core_wide(const Machine& machine, const CpuList& cpus) {
  if (cpus.empty() || !machine.settings().smt) return true;
  const Result<Topology>& topology = machine.topology();
  if (!topology) return false;
  std::vector<std::array<int, 3>> counted;
  for (const CpuPlace& place : topology->places) {
    if (has_cpu(cpus, place.cpu)) counted.push_back({place.package, place.die, place.core});
  }
  std::sort(counted.begin(), counted.end());
  return std::all_of(topology->places.begin(), topology->places.end(), [&](const CpuPlace& place) {
    return has_cpu(cpus, place.cpu) || !std::binary_search(counted.begin(), counted.end(),
                                                           std::array{place.package, place.die, place.core});
  });
}

}  // namespace pmukit::metrics
