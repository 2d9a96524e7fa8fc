#include "events/encode/libpfm.hpp"

#include <linux/perf_event.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "compat/libpfm/dialect/resolve.hpp"
#include "events/encode/resolve.hpp"

namespace pmukit {
namespace libpfm {
namespace {

void apply_settings(Event& event, const Settings& settings) {
  Modifiers& modifiers = event.modifiers;
  if ((settings.given() & kLevels) != 0) {
    modifiers.levels_given = true;
    modifiers.exclude_user = settings[Setting::user] == 0;
    modifiers.exclude_kernel = settings[Setting::kernel] == 0;
    modifiers.exclude_hv = settings[Setting::hypervisor] == 0;
  }
  if ((settings.given() & ~kLevels) == 0) return;
  if (settings.has(Setting::guest) || settings.has(Setting::host)) {
    modifiers.exclude_guest = settings[Setting::guest] == 0;
    modifiers.exclude_host = settings[Setting::host] == 0;
  }
  modifiers.precise =
      static_cast<std::uint8_t>(std::max(settings[Setting::precise], settings[Setting::hardware_sampling]));
  modifiers.exclusive = settings[Setting::exclusive] != 0;
  modifiers.pinned = settings[Setting::pinned] != 0;
  if (settings.has(Setting::period)) event.period = settings[Setting::period];
  if (settings.has(Setting::frequency)) event.frequency = settings[Setting::frequency];
  if (settings.has(Setting::cpu)) event.options.emplace_back("cpu", std::to_string(settings[Setting::cpu]));
}

/// The first of the model's PMUs that has the event, and the event.
std::pair<const PmuRecord*, const EventRecord*> find_on_model(const Tables& tables, std::string_view model,
                                                              std::string_view name) {
  const TableRecord* searched = nullptr;
  for (const PmuIndex index : tables.pmus_of(model)) {
    const PmuRecord& pmu = tables.pmu(index);
    const TableRecord& table = tables.table(pmu);
    if (searched == &table) continue;  // An uncore's boxes share one table.
    searched = &table;
    if (const EventRecord* event = tables.find_event(table, name)) return {&pmu, event};
  }
  return {};
}

class DialectReader {
 public:
  DialectReader(Events& out, const Platform& platform, const Model& model, const Spec& spec)
      : out_(out),
        platform_(platform),
        model_(model),
        tables_(Tables::of(model.catalogs())),
        spec_(spec),
        start_(out.size()) {}

  Result<void> read() {
    const Refusal refusal = spec_.pmu ? read_with_pmu(*spec_.pmu) : read_without_pmu();
    if (refusal) {
      out_.resize(start_);
      return explain(tables_, spec_, refusal, resolution_);
    }
    if (resolution_.parsed.settings.given() == 0) return {};
    for (Event& event : std::span(out_).subspan(start_)) apply_settings(event, resolution_.parsed.settings);
    return {};
  }

 private:
  Refusal read_without_pmu() {
    const auto [pmu, event] = find_on_model(tables_, model_.name(), spec_.event);
    const bool is_of_one_core_type = event != nullptr && pmu->type == PmuType::core &&
                                     tables_.table(*pmu).has_rows != 0 && platform_.core_pmus().size() > 1;
    if (is_of_one_core_type) return read_on_core_types();
    if (event != nullptr) return read_on(platform_, *pmu, event, boxes_of(tables_, *pmu, platform_, true));
    const Refusal refusal = append_catalog_event(out_, tables_, {&platform_}, spec_, resolution_);
    if (refusal.status != Status::not_found || spec_.event != to_lower(spec_.event)) return refusal;
    // If this fails too, it may yet be a tracepoint with perf's modifiers.
    return append_tracepoint(out_, tables_, platform_, spec_, resolution_) ? refusal : Refusal();
  }

  /// Without a PMU in front, a name is counted on each core type that has it.
  Refusal read_on_core_types() {
    std::optional<Resolution> accepted;
    Refusal refusal;
    for (const Pmu* const& core : platform_.core_pmus()) {
      const std::size_t end = out_.size();
      resolution_ = {};
      if (const PmuRecord* pmu = record_of_core(tables_, platform_, *core)) {
        refusal = read_on(platform_, *pmu, tables_.find_event(tables_.table(*pmu), spec_.event), {&core, 1});
      } else {
        refusal = append_catalog_event(out_, tables_, {&platform_, nullptr, {&core, 1}}, spec_, resolution_);
      }
      // What is wrong on a core type that has the name is wrong for the whole CPU.
      const bool is_absent =
          refusal.status == Status::not_found || refusal.reason == Reason::unknown_attribute;
      if (refusal && !is_absent) return refusal;
      if (refusal) {
        out_.resize(end);
      } else {
        accepted = resolution_;
      }
    }
    if (!accepted) return refusal;
    resolution_ = *accepted;
    return {};
  }

  Refusal read_with_pmu(std::string_view name) {
    const PmuRecord* pmu = tables_.find_pmu(name);
    if (pmu == nullptr) return read_by_other_name(name);
    const Platform* platform = &platform_;
    std::span<const Pmu* const> boxes = boxes_of(tables_, *pmu, platform_);
    if (boxes.empty() && !is_of_model(tables_, *pmu, model_.name())) {
      platform = other(tables_.text(pmu->model));
      if (platform == nullptr) return unknown_pmu(name);
      boxes = boxes_of(tables_, *pmu, *platform);
    }
    const Refusal refusal =
        read_on(*platform, *pmu, tables_.find_event(tables_.table(*pmu), spec_.event), boxes);
    return refusal.status == Status::not_found ? unknown_on(*pmu) : refusal;
  }

  /// What libpfm4 has no name for goes by the kernel's, or by its model's.
  Refusal read_by_other_name(std::string_view name) {
    Target target{.platform = &platform_,
                  .boxes = is_glob(name) ? std::span<const Pmu* const>() : platform_.pmus(name)};
    if (target.boxes.empty()) {
      const Result<std::string> model = resolve_model(model_.catalogs(), name);
      if (!model) return unknown_pmu(name);
      if (*model != model_.name()) target.platform = other(*model);
    }
    return target.platform != nullptr ? append_catalog_event(out_, tables_, target, spec_, resolution_)
                                      : unknown_pmu(name);
  }

  [[nodiscard]] const Platform* other(std::string_view model) const {
    return platform_.other(model).value_or(nullptr);
  }

  Refusal read_on(const Platform& platform, const PmuRecord& pmu, const EventRecord* event,
                  std::span<const Pmu* const> boxes) {
    const Target target{&platform, &tables_.table(pmu), boxes};
    if (target.boxes.empty()) return missing_box(pmu);
    if (pmu.type == PmuType::generic) return read_generic(target, event);
    if (event == nullptr) return append_catalog_event(out_, tables_, target, spec_, resolution_);
    if (append_undisputed(target, *event)) return Refusal();
    const Refusal refusal = append_table_event(out_, tables_, target, *event, spec_, resolution_);
    if (!refusal && !out_.back().row && pmu.type == PmuType::uncore) take_unit_from_driver();
    return refusal;
  }

  /// The usual case, quickly: one name of a core event, on whose bits all tables agree.
  bool append_undisputed(const Target& target, const EventRecord& event) {
    const std::optional<std::string>& root = target.platform->machine().root();
    const Pmu& pmu = *target.boxes.front();
    if (model_.catalogs().size() != 1 || (root && !root->empty()) || target.boxes.size() != 1 || pmu.fault ||
        pmu.kind != PmuKind::core)
      return false;
    if (target.table->has_rows == 0 || !compose_undisputed(tables_, *target.table, event, spec_, resolution_))
      return false;
    const std::optional<catalog::EventRow> row = row_of_name(target);
    if (!row || row->scale() != 1 || !row->unit().empty()) {
      resolution_ = {};
      return false;
    }
    Event& added = append_blank(out_, pmu);
    added.name = std::string(row->name());
    added.row = row;
    added.config = to_config(*target.table, resolution_.composition.codes);
    added.config[0] ^= event.config_fixup;
    return true;
  }

  [[nodiscard]] std::optional<catalog::EventRow> row_of_name(const Target& target) const {
    const ParsedSpec& parsed = resolution_.parsed;
    const std::string_view event = tables_.text(parsed.event->entry.name);
    const MaskSet masks = parsed.written_masks;
    const std::string_view mask =
        masks.single() ? tables_.text(tables_.mask(*parsed.event, masks.first()).entry.name) : "";
    std::array<char, 256> name;
    if (parsed.number || mask.empty() != masks.empty() || event.size() + mask.size() >= name.size())
      return std::nullopt;
    name[event.copy(name.data(), event.size())] = '.';
    const std::size_t size =
        event.size() + (mask.empty() ? 0 : 1 + mask.copy(&name[event.size() + 1], mask.size()));
    const auto row = target.platform->model()->find_event({name.data(), size});
    return row && row->pmu() == tables_.text(target.table->family) ? row : std::nullopt;
  }

  /// The driver knows the scale of RAPL's events.
  void take_unit_from_driver() {
    Event named{.pmu = out_.back().pmu};
    for (const Alias& alias : named.pmu->aliases) {
      named.config = {};
      if (named.pmu->family != "power" || !apply_alias(named, alias) || named.config != out_.back().config)
        continue;
      out_.back().scale = named.scale;
      out_.back().unit = named.unit;
      out_.back().per_package = named.per_package;
    }
  }

  /// The PMUs "perf" and "perf_raw".
  Refusal read_generic(Target target, const EventRecord* event) {
    if (is_raw_table(tables_, *target.table)) {
      const auto code = raw_code(spec_.event);
      if (!code) return {Status::not_found, Reason::unknown_event};
      append_raw(out_, platform_, *code);
      return read_settings(tables_, settings_on(*target.boxes.front(), resolution_.layer), spec_.attributes,
                           resolution_);
    }
    if (event == nullptr) return append_tracepoint(out_, tables_, platform_, spec_, resolution_);
    target.boxes = target.boxes.first(1);
    resolution_.withheld = withheld_from_generic(tables_, model_.name());
    if (Refusal refusal = append_table_event(out_, tables_, target, *event, spec_, resolution_))
      return refusal;
    const std::uint32_t type = resolution_.parsed.event->perf_type;
    const std::uint64_t config = out_.back().config[0];
    if (type == kOwnType) return {};
    out_.pop_back();
    if (type != PERF_TYPE_SOFTWARE) {
      append_generic(out_, platform_, type, config);
    } else if (const Symbol* symbol = find_symbol(EventKind::software, config)) {
      append_symbol(out_, platform_, *symbol);
    } else {
      return {Status::not_found, Reason::unknown_event};
    }
    return {};
  }

  Refusal refuse(ErrorKind kind, std::string cause, std::string remedy) {
    resolution_.error = Error{kind, std::move(cause), std::move(remedy)};
    return {Status::unsupported, Reason::error};
  }

  Refusal missing_box(const PmuRecord& pmu) {
    return refuse(
        ErrorKind::no_pmu,
        format("this machine has no {}, which libpfm4 calls {}", tables_.text(pmu.kernel_name),
               tables_.text(pmu.name)),
        "`pmukit list --pmus` shows the boxes; without a PMU in front, a name is counted on all of them");
  }

  Refusal unknown_on(const PmuRecord& pmu) {
    if (spec_.event.empty()) return refuse(ErrorKind::usage, "no event follows the '::'", "write PMU::EVENT");
    Suggester suggester(spec_.event);
    for (const EventRecord& event : tables_.events(tables_.table(pmu)))
      suggester.consider(tables_.text(event.entry.name));
    const std::string_view model = tables_.text(pmu.model);
    return refuse(ErrorKind::unknown_event,
                  format("{} has no event '{}'", tables_.text(pmu.name), spec_.event),
                  suggester.remedy(
                      format("`pmukit list{}{}` shows the events", model.empty() ? "" : " --cpu ", model)));
  }

  Refusal unknown_pmu(std::string_view name) {
    Suggester suggester(name);
    for (const PmuRecord& pmu : tables_.pmus()) suggester.consider(tables_.text(pmu.name));
    if (name.empty()) return refuse(ErrorKind::usage, "no PMU stands before the '::'", "write PMU::EVENT");
    return refuse(ErrorKind::unknown_event, format("there is no PMU named '{}'", name),
                  suggester.remedy("write libpfm4's name for it, the kernel's, or a model's"));
  }

  Events& out_;
  const Platform& platform_;
  const Model& model_;
  const Tables tables_;
  const Spec& spec_;
  const std::size_t start_;
  Resolution resolution_;
};

}  // namespace
}  // namespace libpfm

Result<void> encode_libpfm(Events& out, const Platform& platform, std::string_view spec) {
  const Result<Model>& model = platform.model();
  if (!model) return fail(model.error());
  const libpfm::Spec parts = libpfm::Spec::parse(spec);
  Result<void> read = libpfm::DialectReader(out, platform, *model, parts).read();
  if (read || !libpfm::has_separator(spec)) return read;
  return libpfm::explain({}, {}, {libpfm::Status::invalid, libpfm::Reason::separator}, {});
}

bool is_libpfm_unit_mask(const Platform& platform, std::string_view event, std::string_view mask) {
  const Result<Model>& model = platform.model();
  if (!model) return false;
  const auto tables = libpfm::Tables::of(model->catalogs());
  const libpfm::EventRecord* record =
      libpfm::find_on_model(tables, model->name(), cut(event, '.').first).second;
  return (record != nullptr && tables.find_mask(*record, mask) != nullptr) ||
         model->find_event(format("{}.{}", event, mask));
}

Result<std::vector<std::string_view>> libpfm_pmus(const Platform& platform) {
  const Result<Model>& model = platform.model();
  if (!model) return fail(model.error());
  const auto tables = libpfm::Tables::of(model->catalogs());
  std::vector<std::string_view> names;
  for (const libpfm::PmuIndex index : tables.pmus_of(model->name())) {
    const libpfm::PmuRecord& pmu = tables.pmu(index);
    if (libpfm::is_present(tables, pmu, platform)) names.push_back(tables.text(pmu.name));
  }
  return names;
}

}  // namespace pmukit
