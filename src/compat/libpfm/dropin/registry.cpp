#include "registry.hpp"

#include <algorithm>
#include <bitset>
#include <cstdlib>

#include "base/format.hpp"

namespace pmukit::dropin {

Environment Environment::read() {
  const auto value = [](const char* name) {
    const char* text = secure_getenv(name);
    return text != nullptr ? std::optional<std::string>(text) : std::nullopt;
  };
  const auto is_on = [&](const char* name) {
    return parse_unsigned(value(name).value_or("")).value_or(0) != 0;
  };
  return {.forced = value("LIBPFM_FORCE_PMU"),
          .disabled = value("LIBPFM_DISABLED_PMUS").value_or(""),
          .sysroot = value("PMUKIT_SYSROOT").value_or(""),
          .catalogs = value("PMUKIT_CATALOG").value_or(""),
          .encode_inactive = value("LIBPFM_ENCODE_INACTIVE").has_value(),
          .verbose = is_on("LIBPFM_VERBOSE"),
          .debug = is_on("LIBPFM_DEBUG"),
          .to_stdout = value("LIBPFM_DEBUG_STDOUT").has_value()};
}

Result<std::unique_ptr<Registry>> Registry::open(Environment environment, int ids) {
  PlatformOptions options{.sysroot = environment.sysroot};
  for (const std::string_view path : split(environment.catalogs, ':')) options.catalogs.emplace_back(path);
  Platform host = PMUKIT_TRY(Platform::open(options));
  if (!host.model()) return fail(host.model().error());
  return std::unique_ptr<Registry>(new Registry(std::move(environment), std::move(host), ids));
}

Registry::Registry(Environment environment, Platform host, int ids)
    : environment_(std::move(environment)),
      host_(std::move(host)),
      tables_(Tables::of(host_.model()->catalogs())),
      ids_(ids) {
  std::bitset<kMostIds> is_taken;
  for (const PmuRecord& record : tables_.pmus()) {
    is_taken.set(record.id % kMostIds);
    Unit* unit =
        by_record_.emplace_back(is_disabled(tables_.text(record.name)) ? nullptr : &units_.emplace_back());
    if (unit == nullptr) continue;
    unit->name = tables_.text(record.name).data();
    unit->description = tables_.text(record.description).data();
    unit->type = record.type;
    unit->record = &record;
    unit->table = &tables_.table(record);
    give_id(*unit, static_cast<int>(record.id % kMostIds));
  }
  for (int id = ids - 1; id > 0; --id) {
    if (!is_taken[static_cast<std::size_t>(id)]) free_ids_.push_back(id);
  }
  environment_.forced ? activate_forced(cut(*environment_.forced, ',').first) : activate_machine();
}

void Registry::give_id(Unit& unit, int id) {
  unit.id = id;
  by_id_.at(static_cast<std::size_t>(id)) = &unit;
}

/// A PMU of a newer libpfm4 has an id that older clients never ask about, so it gets a lower one.
void Registry::activate(Unit* unit) {
  if (unit == nullptr || unit->is_active) return;
  if (unit->id >= ids_) {
    if (free_ids_.empty()) return;
    if (unit->record != nullptr) by_id_.at(static_cast<std::size_t>(unit->id)) = nullptr;
    give_id(*unit, free_ids_.back());
    free_ids_.pop_back();
  }
  unit->is_active = true;
  active_.push_back(unit);
}

Unit* Registry::unit_of(const PmuRecord& record) const {
  return by_record_[static_cast<std::size_t>(&record - tables_.pmus().data())];
}

void Registry::activate_machine() {
  const std::string& model = host_.model()->name();
  withheld_ = withheld_from_generic(tables_, model);
  activate_cores(host_);
  for (const std::uint32_t index : tables_.pmus_of(model)) {
    if (index < by_record_.size() && is_present(tables_, tables_.pmu(index), host_))
      activate(by_record_[index]);
  }
}

/// As in libpfm4, the start of a name is enough, and no other PMU is then active.
void Registry::activate_forced(std::string_view name) {
  const auto named = [&](const Unit& unit) { return same_name(unit.name, name); };
  const auto begun = [&](const Unit& unit) {
    return same_name(std::string_view(unit.name).substr(0, name.size()), name);
  };
  auto found = std::find_if(units_.begin(), units_.end(), named);
  if (found == units_.end()) found = std::find_if(units_.begin(), units_.end(), begun);
  if (found != units_.end()) {
    activate(&*found);
  } else if (const Result<std::string> model = resolve_model(host_.model()->catalogs(), name)) {
    activate_cores(*(*model == host_.model()->name() ? &host_ : host_.other(*model).value_or(&host_)));
  }
}

/// A core that libpfm4 has no PMU for gets one that is named after the model, or after the core type.
void Registry::activate_cores(const Platform& platform) {
  const std::string& model = platform.model()->name();
  const auto cores = platform.core_pmus();
  for (const Pmu* core : cores) {
    const std::string& name = cores.size() > 1 || model.empty() ? core->name : model;
    if (const PmuRecord* record = record_of_core(tables_, platform, *core)) {
      activate(unit_of(*record));
    } else if ((!model.empty() || core->type) && !is_disabled(name)) {
      add_unit(units_, ids_, name, platform, *core);
      activate(&units_.back());
    }
  }
}

void Registry::add_unit(std::deque<Unit>& units, int id, std::string name, const Platform& platform,
                        const Pmu& pmu) const {
  const std::string_view title = platform.model()->descriptor()["title"].text();
  Unit& unit = units.emplace_back();
  unit.id = id;
  unit.name = texts_.emplace_back(std::move(name)).c_str();
  unit.description =
      texts_.emplace_back(format("{}{}{}, from pmukit's catalog", title, title.empty() ? "" : " ", pmu.name))
          .c_str();
  unit.type = pmu.kind == PmuKind::core ? PmuType::core : PmuType::uncore;
  unit.binding.get([&] { return bind(platform, pmu, pmu.name); });
}

const std::deque<Unit>& Registry::others() const {
  return others_.get([&] {
    std::deque<Unit> units;
    auto id = free_ids_.rbegin();
    for (const Pmu* pmu : environment_.forced ? std::span<const Pmu* const>() : host_.all_pmus()) {
      const auto has_name = [&](std::uint32_t index) {
        return tables_.text(tables_.pmu(index).kernel_name) == pmu->name;
      };
      const auto members = tables_.pmus_of(host_.model()->name());

      if (pmu->kind != PmuKind::uncore || !pmu->type || id == free_ids_.rend() || is_disabled(pmu->name) ||
          std::any_of(members.begin(), members.end(), has_name)) {
        continue;
      }
      add_unit(units, *id, pmu->name, host_, *pmu);
      units.back().is_active = true;
      if (extras(units.back()).events().empty()) {
        units.pop_back();
      } else {
        ++id;
      }
    }
    return units;
  });
}

bool Registry::is_disabled(std::string_view name) const {
  if (environment_.disabled.empty()) return false;
  const std::vector<std::string_view> parts = split(environment_.disabled, ',');
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return name.find(part) != name.npos; });
}

const Unit* Registry::unit(int id) const {
  if (id <= 0 || id >= std::ssize(by_id_)) return nullptr;
  if (const Unit* known = by_id_[static_cast<std::size_t>(id)]) return known;
  for (const Unit& other : others()) {
    if (other.id == id) return &other;
  }
  return nullptr;
}

const Unit* Registry::unit(std::string_view name) const {
  if (const PmuRecord* record = tables_.find_pmu(name)) return unit_of(*record);
  // Whatever libpfm4 calls an active PMU, the kernel's name for it works too, and for a core the model's.
  for (const Unit* unit : active_) {
    if (unit->type == PmuType::generic) continue;
    const Binding& bound = binding(*unit);
    const bool names_model = unit->type == PmuType::core && same_name(bound.platform->model()->name(), name);
    if (names_model || same_name(bound.pmu->name, name)) return unit;
  }
  for (const Unit& other : others()) {
    if (same_name(other.name, name)) return &other;
  }
  return nullptr;
}

/// As in libpfm4, a core PMU that the machine lacks has the raw type. Events for another CPU, too, get this
/// machine's types: only a forced PMU or LIBPFM_ENCODE_INACTIVE asks for those.
Binding Registry::bind(const Platform& platform, const Pmu& pmu, std::string_view kernel_name) const {
  Binding binding{&platform, &pmu};
  if (const Pmu* present = host_.machine().pmu(kernel_name)) {
    binding.type = present->type;
  } else if (&pmu == platform.core_pmus().front()) {
    binding.type = kOwnType;
  }
  return binding;
}

const Binding& Registry::binding(const Unit& unit) const {
  return unit.binding.get([&] {
    const PmuRecord& record = *unit.record;
    const bool is_here =
        is_of_model(tables_, record, host_.model()->name()) || !boxes_of(tables_, record, host_).empty();
    const Platform& platform = is_here ? host_ : *host_.other(tables_.text(record.model)).value_or(&host_);
    const std::string_view kernel_name = tables_.text(record.kernel_name);
    const auto boxes = boxes_of(tables_, record, platform);
    if (boxes.empty()) return bind(platform, platform.undescribed_pmu(kernel_name), kernel_name);
    return bind(platform, *boxes.front(), record.type == PmuType::uncore ? kernel_name : boxes.front()->name);
  });
}

const Extras& Registry::extras(const Unit& unit) const {
  const Binding& bound = binding(unit);
  const std::string_view family = unit.type == PmuType::core ? bound.pmu->name : bound.pmu->family;
  const std::lock_guard lock(extras_mutex_);
  const auto [found, is_new] = extras_.try_emplace({bound.platform, unit.table, family});
  if (!is_new) return found->second;
  if (unit.type == PmuType::generic) {
    if (!is_raw_table(tables_, *unit.table)) found->second.add_tracepoints(host_.machine());
  } else if (unit.table == nullptr || unit.table->has_rows != 0) {
    found->second.add_catalog(tables_, unit.table, *bound.platform, *bound.pmu);
  }
  return found->second;
}

}  // namespace pmukit::dropin
