#include "events/platform/platform.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "base/lazy.hpp"
#include "base/text.hpp"
#include "events/catalog/draft.hpp"
#include "events/platform/described.hpp"

namespace pmukit {
namespace {

using Pmus = std::vector<const Pmu*>;

Pmu builtin_pmu(const char* name, std::optional<std::uint32_t> type) {
  return {.name = name, .family = name, .type = type};
}

/// Whether `pattern` selects a described PMU, which stands for every box of its family.
bool selects_described(std::string_view pattern, catalog::Node descriptor) {
  const std::string_view name = descriptor["name"].text();
  return same_name(pattern, name) || selects_pmu(pattern, name) || selects_pmu(pmu_family(pattern), name);
}

bool is_table_name(std::string_view pattern, catalog::Node descriptor) {
  for (const catalog::Node name : descriptor["table_names"].children()) {
    if (same_name(name.text(), pattern)) return true;
  }
  return false;
}

/// A driver that is older than a hybrid CPU offers one PMU for all its core types, on which a table's code
/// would count something else on each. Such a CPU is taken as unknown.
std::string model_of_machine(const Catalogs& catalogs, const Machine& machine) {
  const std::string_view model = model_of_id(catalogs, machine.cpu().id);
  const bool mixes_types = find_document(catalogs, "cpu", model)["always_hybrid"].is_true() &&
                           !machine.cpu().hypervisor && machine.pmu(catalog::kCorePmu) != nullptr;
  return mixes_types ? "" : std::string(model);
}

}  // namespace

struct Platform::State {
  explicit State(Machine of) : machine(std::move(of)) {}

  Machine machine;
  Lazy<Result<Model>> model;
  Lazy<std::vector<Lazy<Pmu>>> described;  // One per PMU descriptor of the model.
  Lazy<Pmus> core_pmus;
  Lazy<Pmus> all_pmus;
  Lazy<std::vector<Model>> core_models;
  mutable std::mutex mutex;  // Guards the maps.
  mutable std::map<std::string, Pmus, std::less<>> selections;
  mutable std::map<std::string, Pmu, std::less<>> undescribed;
  mutable std::map<std::string, Platform, std::less<>> others;
  mutable std::map<std::pair<std::type_index, const Pmu*>, Lazy<std::shared_ptr<const void>>> derived;
  Pmu bare_core{.name = "cpu", .family = "cpu", .kind = PmuKind::core};
  std::array<Pmu, 4> builtins = {builtin_pmu("software", PERF_TYPE_SOFTWARE),
                                 builtin_pmu("tracepoint", PERF_TYPE_TRACEPOINT),
                                 builtin_pmu("breakpoint", PERF_TYPE_BREAKPOINT), builtin_pmu("tool", {})};

  [[nodiscard]] const Result<Model>& get_model() const {
    return model.get([&]() -> Result<Model> {
      const Catalogs catalogs = {PMUKIT_TRY(catalog::Catalog::installed())};
      return Model(catalogs, model_of_machine(catalogs, machine));
    });
  }

  [[nodiscard]] Pmus present(std::string_view pattern) const {
    Pmus found;
    for (const std::string& name : machine.pmu_names()) {
      if (same_name(name, pattern) && pmu_family(name) != name) return {machine.pmu(name)};
      if (selects_pmu(pattern, name)) found.push_back(machine.pmu(name));
    }
    return found;
  }

  /// The described PMUs that pass `wanted` and that the machine lacks.
  template <class Wanted>
  [[nodiscard]] Pmus absent(Wanted wanted) const {
    if (!get_model()) return {};
    const auto descriptors = get_model()->pmu_descriptors();
    const auto& pmus = described.get([&] { return std::vector<Lazy<Pmu>>(descriptors.size()); });
    Pmus found;
    for (std::size_t i = 0; i < descriptors.size(); ++i) {
      const catalog::Node node = descriptors[i];
      if (!wanted(node)) continue;
      if (node["kind"].text() == "core" && descriptors_cover_cores()) continue;
      if (present(node["name"].text()).empty())
        found.push_back(&pmus[i].get([&] { return describe_pmu(node); }));
    }
    return found;
  }

  /// A real machine that has any core PMU has all that it can use, whatever the driver calls them.
  [[nodiscard]] bool descriptors_cover_cores() const {
    return machine.root() && !machine.core_pmus().empty();
  }

  [[nodiscard]] Pmus select(std::string_view pattern) const {
    Pmus found = present(pattern);
    if (!found.empty() || !get_model()) return found;
    for (const catalog::Node& node : get_model()->pmu_descriptors()) {
      // A hybrid design has a plain "cpu" in a virtual machine, and on old kernels if it has big cores alone.
      if (pattern == "cpu_core" && node["name"].text() == pattern) found = present(catalog::kCorePmu);
      if (!is_table_name(pattern, node)) continue;
      const Pmus boxes = present(node["name"].text());
      found.insert(found.end(), boxes.begin(), boxes.end());
    }
    if (!found.empty()) return found;
    found = absent(
        [&](catalog::Node node) { return is_table_name(pattern, node) || node["name"].text() == pattern; });
    return found.empty() ? absent([&](catalog::Node node) { return selects_described(pattern, node); })
                         : found;
  }
};

Result<Platform> Platform::open(const PlatformOptions& options) {
  Machine machine =
      options.sysroot.empty() ? Machine::live() : PMUKIT_TRY(Machine::from_sysroot(options.sysroot));
  if (options.cpu.empty() && options.catalogs.empty())
    return Platform(std::make_shared<State>(std::move(machine)));
  Catalogs catalogs;
  for (const std::string& path : options.catalogs)
    catalogs.push_back(PMUKIT_TRY(catalog::Catalog::open(path)));
  catalogs.push_back(PMUKIT_TRY(catalog::Catalog::installed()));
  if (!options.cpu.empty() && options.sysroot.empty() && !options.counting) {
    return describe(std::move(catalogs), options.cpu);
  }
  return make(std::move(machine), std::move(catalogs), options.cpu);
}

Result<Platform> Platform::make(Machine machine, Catalogs catalogs, std::string_view cpu) {
  std::string name =
      cpu.empty() ? model_of_machine(catalogs, machine) : PMUKIT_TRY(resolve_model(catalogs, cpu));
  auto state = std::make_shared<State>(std::move(machine));
  static_cast<void>(state->model.get([&] { return Model(std::move(catalogs), std::move(name)); }));
  if (!cpu.empty()) state->core_models.get([] { return std::vector<Model>(); });
  return Platform(std::move(state));
}

Result<Platform> Platform::describe(Catalogs catalogs, std::string_view cpu) {
  std::string name = PMUKIT_TRY(resolve_model(catalogs, cpu));
  Model model(std::move(catalogs), std::move(name));
  auto state = std::make_shared<State>(describe_machine(model));
  static_cast<void>(state->model.get([&] { return std::move(model); }));
  return Platform(std::move(state));
}

const Machine& Platform::machine() const { return state_->machine; }

const Result<Model>& Platform::model() const { return state_->get_model(); }

std::span<const Model> Platform::core_models() const {
  return state_->core_models.get([&] {
    std::vector<Model> models;
    const auto cores = core_pmus();
    const auto differs = [&](const Pmu* pmu) { return pmu->identifier != cores.front()->identifier; };
    if (!model() || std::none_of(cores.begin(), cores.end(), differs)) return models;
    for (const Pmu* pmu : cores) {
      models.emplace_back(model()->catalogs(),
                          std::string(model_of_id(model()->catalogs(), pmu->identifier)));
    }
    return models;
  });
}

const void* Platform::find_derived(std::type_index type, const Pmu& pmu, Maker construct) const {
  std::unique_lock lock(state_->mutex);
  const auto& slot = state_->derived[{type, &pmu}];
  lock.unlock();
  return slot.get([&] { return construct(*this, pmu); }).get();
}

const Model& Platform::model_of(const Pmu& pmu) const {
  const std::span<const Model> models = core_models();
  for (std::size_t i = 0; i < models.size(); ++i) {
    if (core_pmus()[i] == &pmu) return models[i];
  }
  return *model();
}

std::span<const Pmu* const> Platform::core_pmus() const {
  return state_->core_pmus.get([&] {
    const auto present = machine().core_pmus();
    Pmus cores(present.begin(), present.end());
    if (!state_->descriptors_cover_cores()) {
      const Pmus absent = state_->absent([](catalog::Node node) { return node["kind"].text() == "core"; });
      cores.insert(cores.end(), absent.begin(), absent.end());
    }
    if (cores.empty()) cores.push_back(&state_->bare_core);
    // As in perf, the big cores come first.
    std::stable_partition(cores.begin(), cores.end(), [](const Pmu* pmu) { return pmu->name == "cpu_core"; });
    return cores;
  });
}

std::span<const Pmu* const> Platform::pmus(std::string_view pattern) const {
  if (same_name(pattern, catalog::kCorePmu)) return core_pmus();
  const std::lock_guard lock(state_->mutex);
  if (const auto known = state_->selections.find(pattern); known != state_->selections.end())
    return known->second;
  Pmus found = state_->select(pattern);
  for (const Pmu& pmu : state_->builtins) {
    if (same_name(pattern, pmu.name)) found = {&pmu};
  }
  if (found.empty()) return {};  // Not kept: misspelt names must not make a long-lived process grow.
  return state_->selections.emplace(pattern, std::move(found)).first->second;
}

std::span<const Pmu* const> Platform::all_pmus() const {
  return state_->all_pmus.get([&] {
    Pmus all(core_pmus().begin(), core_pmus().end());
    for (const std::string& name : machine().pmu_names()) {
      const auto has_name = [&](const Pmu& pmu) { return pmu.name == name; };
      const auto* const same = std::find_if(state_->builtins.begin(), state_->builtins.end(), has_name);
      const Pmu* pmu = same == state_->builtins.end() ? machine().pmu(name) : same;
      if (pmu->kind != PmuKind::core) all.push_back(pmu);
    }
    const Pmus absent = state_->absent([](catalog::Node node) { return node["kind"].text() != "core"; });
    all.insert(all.end(), absent.begin(), absent.end());
    return all;
  });
}

const Pmu& Platform::builtin(BuiltinPmu which) const {
  return state_->builtins.at(static_cast<std::size_t>(which));
}

const Pmu& Platform::undescribed_pmu(std::string_view family) const {
  const std::lock_guard lock(state_->mutex);
  if (const auto known = state_->undescribed.find(family); known != state_->undescribed.end())
    return known->second;
  const std::string name(family);
  return state_->undescribed.emplace(name, Pmu{.name = name, .family = name, .kind = PmuKind::uncore})
      .first->second;
}

Result<const Platform*> Platform::other(std::string_view cpu) const {
  if (!model()) return fail(model().error());
  const std::lock_guard lock(state_->mutex);
  if (const auto known = state_->others.find(cpu); known != state_->others.end()) return &known->second;
  // On a machine without PMUs, so that nothing takes its events for ones that can be opened here.
  Platform described = PMUKIT_TRY(make(Machine(MachineFacts{}), model()->catalogs(), cpu));
  return &state_->others.emplace(cpu, std::move(described)).first->second;
}

}  // namespace pmukit
