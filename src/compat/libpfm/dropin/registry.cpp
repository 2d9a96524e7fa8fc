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
    ApiPmu* api_pmu =
        by_record_.emplace_back(is_disabled(tables_.text(record.name)) ? nullptr : &api_pmus_.emplace_back());
    if (api_pmu == nullptr) continue;
    api_pmu->name = tables_.text(record.name).data();
    api_pmu->description = tables_.text(record.description).data();
    api_pmu->type = record.type;
    api_pmu->record = &record;
    api_pmu->table = &tables_.table(record);
    give_id(*api_pmu, static_cast<int>(record.id % kMostIds));
  }
  for (int id = ids - 1; id > 0; --id) {
    if (!is_taken[static_cast<std::size_t>(id)]) free_ids_.push_back(id);
  }
  if (environment_.forced) {
    activate_forced(cut(*environment_.forced, ',').first);
  } else {
    activate_machine();
  }
}

void Registry::give_id(ApiPmu& api_pmu, int id) {
  api_pmu.id = id;
  by_id_.at(static_cast<std::size_t>(id)) = &api_pmu;
}

/// A PMU of a newer libpfm4 has an id that older clients never ask about, so it gets a lower one.
void Registry::activate(ApiPmu* api_pmu) {
  if (api_pmu == nullptr || api_pmu->is_active) return;
  if (api_pmu->id >= ids_) {
    if (free_ids_.empty()) return;
    if (api_pmu->record != nullptr) by_id_.at(static_cast<std::size_t>(api_pmu->id)) = nullptr;
    give_id(*api_pmu, free_ids_.back());
    free_ids_.pop_back();
  }
  api_pmu->is_active = true;
  active_.push_back(api_pmu);
}

ApiPmu* Registry::api_pmu_of(const PmuRecord& record) const {
  return by_record_[static_cast<std::size_t>(&record - tables_.pmus().data())];
}

void Registry::activate_machine() {
  const std::string& model = host_.model()->name();
  withheld_ = withheld_from_generic(tables_, model);
  activate_cores(host_);
  for (const PmuIndex index : tables_.pmus_of(model)) {
    const PmuRecord* record = tables_.find_pmu(tables_.text(tables_.pmu(index).name));
    if (record != nullptr && is_present(tables_, *record, host_)) activate(api_pmu_of(*record));
  }
}

/// As in libpfm4, the start of a name is enough, and no other PMU is then active.
void Registry::activate_forced(std::string_view name) {
  const auto named = [&](const ApiPmu& api_pmu) { return same_name(api_pmu.name, name); };
  const auto begun = [&](const ApiPmu& api_pmu) {
    return same_name(std::string_view(api_pmu.name).substr(0, name.size()), name);
  };
  auto found = std::find_if(api_pmus_.begin(), api_pmus_.end(), named);
  if (found == api_pmus_.end()) found = std::find_if(api_pmus_.begin(), api_pmus_.end(), begun);
  if (found != api_pmus_.end()) {
    activate(&*found);
  } else if (const Result<std::string> model = resolve_model(host_.model()->catalogs(), name)) {
    const bool is_host = *model == host_.model()->name();
    activate_cores(is_host ? host_ : *host_.other(*model).value_or(&host_));
  }
}

/// A core that libpfm4 has no PMU for gets one that is named after the model, or after the core type.
void Registry::activate_cores(const Platform& platform) {
  const std::string& model = platform.model()->name();
  const auto cores = platform.core_pmus();
  for (const Pmu* core : cores) {
    const std::string& name = cores.size() > 1 || model.empty() ? core->name : model;
    if (const PmuRecord* record = record_of_core(tables_, platform, *core)) {
      activate(api_pmu_of(*record));
    } else if ((!model.empty() || core->type) && !is_disabled(name)) {
      add_api_pmu(api_pmus_, ids_, name, platform, *core);
      activate(&api_pmus_.back());
    }
  }
}

void Registry::add_api_pmu(std::deque<ApiPmu>& api_pmus, int id, std::string name, const Platform& platform,
                           const Pmu& pmu) const {
  const std::string_view title = platform.model()->descriptor()["title"].text();
  ApiPmu& api_pmu = api_pmus.emplace_back();
  api_pmu.id = id;
  api_pmu.name = texts_.emplace_back(std::move(name)).c_str();
  api_pmu.description =
      texts_.emplace_back(format("{}{}{}, from pmukit's catalog", title, title.empty() ? "" : " ", pmu.name))
          .c_str();
  api_pmu.type = pmu.kind == PmuKind::core ? PmuType::core : PmuType::uncore;
  api_pmu.binding.get([&] { return bind(platform, pmu, pmu.name); });
}

const std::deque<ApiPmu>& Registry::others() const {
  return others_.get([&] {
    std::deque<ApiPmu> api_pmus;
    auto id = free_ids_.rbegin();
    for (const Pmu* pmu : environment_.forced ? std::span<const Pmu* const>() : host_.all_pmus()) {
      const auto has_name = [&](PmuIndex index) {
        return tables_.text(tables_.pmu(index).kernel_name) == pmu->name;
      };
      const auto members = tables_.pmus_of(host_.model()->name());

      if (pmu->kind != PmuKind::uncore || !pmu->type || id == free_ids_.rend() || is_disabled(pmu->name) ||
          std::any_of(members.begin(), members.end(), has_name)) {
        continue;
      }
      add_api_pmu(api_pmus, *id, pmu->name, host_, *pmu);
      api_pmus.back().is_active = true;
      if (extras(api_pmus.back()).events().empty()) {
        api_pmus.pop_back();
      } else {
        ++id;
      }
    }
    return api_pmus;
  });
}

bool Registry::is_disabled(std::string_view name) const {
  if (environment_.disabled.empty()) return false;
  const std::vector<std::string_view> parts = split(environment_.disabled, ',');
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return name.find(part) != name.npos; });
}

const ApiPmu* Registry::api_pmu(int id) const {
  if (id <= 0 || id >= std::ssize(by_id_)) return nullptr;
  if (const ApiPmu* known = by_id_[static_cast<std::size_t>(id)]) return known;
  for (const ApiPmu& other : others()) {
    if (other.id == id) return &other;
  }
  return nullptr;
}

const ApiPmu* Registry::api_pmu(std::string_view name) const {
  if (const PmuRecord* record = tables_.find_pmu(name)) return api_pmu_of(*record);
  // Whatever libpfm4 calls an active PMU, the kernel's name for it works too, and for a core the model's.
  for (const ApiPmu* api_pmu : active_) {
    if (api_pmu->type == PmuType::generic) continue;
    const Binding& bound = binding(*api_pmu);
    const bool names_model =
        api_pmu->type == PmuType::core && same_name(bound.platform->model()->name(), name);
    if (names_model || same_name(bound.pmu->name, name)) return api_pmu;
  }
  for (const ApiPmu& other : others()) {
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

const Binding& Registry::binding(const ApiPmu& api_pmu) const {
  return api_pmu.binding.get([&] {
    const PmuRecord& record = *api_pmu.record;
    const bool is_here =
        is_of_model(tables_, record, host_.model()->name()) || !boxes_of(tables_, record, host_).empty();
    const Platform& platform = is_here ? host_ : *host_.other(tables_.text(record.model)).value_or(&host_);
    const std::string_view kernel_name = tables_.text(record.kernel_name);
    const auto boxes = boxes_of(tables_, record, platform);
    if (boxes.empty()) return bind(platform, platform.undescribed_pmu(kernel_name), kernel_name);
    return bind(platform, *boxes.front(), record.type == PmuType::uncore ? kernel_name : boxes.front()->name);
  });
}

const Extras& Registry::extras(const ApiPmu& api_pmu) const {
  const Binding& bound = binding(api_pmu);
  const std::string_view family = api_pmu.type == PmuType::core ? bound.pmu->name : bound.pmu->family;
  const std::lock_guard lock(extras_mutex_);
  const auto [found, is_new] = extras_.try_emplace({bound.platform, api_pmu.table, family});
  if (!is_new) return found->second;
  if (api_pmu.type == PmuType::generic) {
    if (!is_raw_table(tables_, *api_pmu.table)) found->second.add_tracepoints(host_.machine());
  } else if (api_pmu.table == nullptr || api_pmu.table->has_rows != 0) {
    found->second.add_catalog(tables_, api_pmu.table, *bound.platform, *bound.pmu);
  }
  return found->second;
}

}  // namespace pmukit::dropin
