#include "events/machine/machine.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/file.hpp"
#include "base/lazy.hpp"
#include "base/text.hpp"
#include "events/machine/sysfs.hpp"

namespace pmukit {
namespace {

template <class Key>
int count_distinct(const std::vector<CpuPlace>& places, Key key) {
  std::set<std::invoke_result_t<Key, CpuPlace>> keys;
  for (const CpuPlace& place : places) keys.insert(key(place));
  return static_cast<int>(keys.size());
}

}  // namespace

const CpuPlace* Topology::place(int cpu) const {
  const auto found = std::lower_bound(places.begin(), places.end(), cpu,
                                      [](const CpuPlace& place, int wanted) { return place.cpu < wanted; });
  return found != places.end() && found->cpu == cpu ? &*found : nullptr;
}

int Topology::packages() const {
  return count_distinct(places, [](const CpuPlace& p) { return p.package; });
}

int Topology::dies() const {
  return count_distinct(places, [](const CpuPlace& p) { return std::pair(p.package, p.die); });
}

int Topology::cores() const {
  return count_distinct(places, [](const CpuPlace& p) { return std::tuple(p.package, p.die, p.core); });
}

/// Without a root, every part comes from `facts`.
struct Machine::State {
  struct Directory {
    std::vector<std::string> names;
    std::vector<Lazy<Pmu>> pmus;
  };

  std::optional<std::string> root;
  MachineFacts facts;
  Lazy<CpuIdentity> cpu;
  Lazy<Result<CpuList>> online;
  Lazy<Result<Topology>> topology;
  Lazy<KernelSettings> settings;
  Lazy<Directory> directory;
  Lazy<std::vector<const Pmu*>> core_pmus;

  [[nodiscard]] const Directory& pmu_directory() const {
    return directory.get([&] {
      std::vector<std::string> names;
      if (root) names = sysfs::read_pmu_names(*root);
      for (const Pmu& pmu : facts.pmus) names.push_back(pmu.name);
      std::vector<Lazy<Pmu>> pmus(names.size());
      return Directory{std::move(names), std::move(pmus)};
    });
  }
};

Machine Machine::live() {
  auto state = std::make_shared<State>();
  state->root = "";
  return Machine(std::move(state));
}

Result<Machine> Machine::from_sysroot(const std::string& root) {
  if (!is_folder(root + "/sys") && !is_folder(root + "/proc")) {
    return fail(ErrorKind::bad_input,
                is_folder(root) ? "the sysroot has neither sys nor proc" : "no such folder",
                "name the folder that holds sys and proc, such as one from `pmukit snapshot`", root);
  }
  auto state = std::make_shared<State>();
  state->root = root.substr(0, root.find_last_not_of('/') + 1);
  return Machine(std::move(state));
}

Machine::Machine(MachineFacts facts) {
  auto state = std::make_shared<State>();
  std::sort(facts.pmus.begin(), facts.pmus.end(),
            [](const Pmu& a, const Pmu& b) { return natural_less(a.name, b.name); });
  state->facts = std::move(facts);
  state_ = std::move(state);
}

const std::optional<std::string>& Machine::root() const { return state_->root; }

const CpuIdentity& Machine::cpu() const {
  if (!root()) return state_->facts.cpu;
  return state_->cpu.get([&] { return sysfs::read_identity(*root()); });
}

const Result<CpuList>& Machine::online() const {
  return state_->online.get([&]() -> Result<CpuList> {
    if (root()) return sysfs::read_online(*root());
    CpuList cpus;
    for (const CpuPlace& place : state_->facts.topology.places) cpus.push_back(place.cpu);
    return cpus;
  });
}

const Result<Topology>& Machine::topology() const {
  return state_->topology.get([&]() -> Result<Topology> {
    if (!root()) return state_->facts.topology;
    return sysfs::read_topology(*root(), PMUKIT_TRY(online()));
  });
}

const KernelSettings& Machine::settings() const {
  if (!root()) return state_->facts.settings;
  return state_->settings.get([&] { return sysfs::read_settings(*root()); });
}

std::span<const std::string> Machine::pmu_names() const { return state_->pmu_directory().names; }

const Pmu* Machine::pmu(std::string_view name) const {
  const State::Directory& directory = state_->pmu_directory();
  const auto found = std::find(directory.names.begin(), directory.names.end(), name);
  if (found == directory.names.end()) return nullptr;
  const auto index = static_cast<std::size_t>(found - directory.names.begin());
  if (!root()) return &state_->facts.pmus[index];
  return &directory.pmus[index].get([&] { return sysfs::read_pmu(*root(), *found); });
}

std::span<const Pmu* const> Machine::core_pmus() const {
  return state_->core_pmus.get([&] {
    std::vector<const Pmu*> cores;
    for (const std::string& name : pmu_names()) {
      if (root() ? sysfs::is_core_pmu(*root(), name) : pmu(name)->kind == PmuKind::core)
        cores.push_back(pmu(name));
    }
    return cores;
  });
}

Result<std::vector<Tracepoint>> Machine::tracepoints(std::string_view subsystem,
                                                     std::string_view event) const {
  if (root()) return sysfs::read_tracepoints(*root(), subsystem, event);
  std::vector<Tracepoint> found;
  for (const Tracepoint& tracepoint : state_->facts.tracepoints) {
    const auto [its_subsystem, its_event] = cut(tracepoint.name, ':');
    if (matches_glob(subsystem, its_subsystem) && matches_glob(event, its_event)) found.push_back(tracepoint);
  }
  return found;
}

}  // namespace pmukit
