#include "encode/libpfm.hpp"

#include <linux/perf_event.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "encode/libpfm_resolve.hpp"
#include "encode/resolve.hpp"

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
  for (const std::uint32_t index : tables.pmus_of(model)) {
    const PmuRecord& pmu = tables.pmu(index);
    const TableRecord& table = tables.table(pmu);
    if (std::exchange(searched, &table) == &table) continue;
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
    const Refusal refusal =
        spec_.pmu ? PMUKIT_TRY(read_with_pmu(*spec_.pmu)) : PMUKIT_TRY(read_without_pmu());
    if (refusal) {
      out_.resize(start_);
      return explain(tables_, spec_, refusal, reading_);
    }
    if (reading_.request.settings.given() == 0) return {};
    for (Event& event : std::span(out_).subspan(start_)) apply_settings(event, reading_.request.settings);
    return {};
  }

 private:
  Result<Refusal> read_without_pmu() {
    const auto [pmu, event] = find_on_model(tables_, model_.name(), spec_.event);
    if (event != nullptr) return read_on(platform_, *pmu, event, tables_.text(tables_.table(*pmu).family));
    const Refusal refusal = append_catalog_event(out_, tables_, {&platform_}, spec_, reading_);
    if (refusal.status != Status::not_found || spec_.event != to_lower(spec_.event)) return refusal;
    // If this fails too, it may yet be a tracepoint with perf's modifiers.
    return append_tracepoint(out_, tables_, platform_, spec_, reading_) ? refusal : Refusal();
  }

  Result<Refusal> read_with_pmu(std::string_view name) {
    if (const PmuRecord* pmu = tables_.find_pmu(name)) {
      const bool is_here = is_of_model(tables_, *pmu, model_.name());
      const Platform* platform = is_here ? &platform_ : PMUKIT_TRY(platform_.other(tables_.text(pmu->model)));
      const Refusal refusal =
          PMUKIT_TRY(read_on(*platform, *pmu, tables_.find_event(tables_.table(*pmu), spec_.event),
                             tables_.text(pmu->kernel_name)));
      if (refusal.status == Status::not_found) return unknown_on(*pmu);
      return refusal;
    }
    // What libpfm4 has no name for goes by the kernel's, or by its model's.
    Target target{.platform = &platform_,
                  .boxes = is_glob(name) ? std::span<const Pmu* const>() : platform_.pmus(name)};
    if (target.boxes.empty()) {
      const Result<std::string> model = resolve_model(model_.catalogs(), name);
      if (!model) return unknown_pmu(name);
      if (*model != model_.name()) target.platform = PMUKIT_TRY(platform_.other(*model));
    }
    return append_catalog_event(out_, tables_, target, spec_, reading_);
  }

  Result<Refusal> read_on(const Platform& platform, const PmuRecord& pmu, const EventRecord* event,
                          std::string_view kernel_name) {
    const Target target{&platform, &tables_.table(pmu), platform.pmus(kernel_name)};
    if (target.boxes.empty()) return missing_box(pmu);
    if (pmu.type == PmuType::generic) return read_generic(target, event);
    if (event == nullptr) return append_catalog_event(out_, tables_, target, spec_, reading_);
    const Refusal refusal = append_table_event(out_, tables_, target, *event, spec_, reading_);
    if (!refusal && !out_.back().row && pmu.type == PmuType::uncore) take_unit_from_driver();
    return refusal;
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
      return read_settings(tables_, settings_on(*target.boxes.front(), reading_.layer), spec_.attributes,
                           reading_);
    }
    if (event == nullptr) return append_tracepoint(out_, tables_, platform_, spec_, reading_);
    target.boxes = target.boxes.first(1);
    reading_.withheld = withheld_from_generic(tables_, model_.name());
    if (Refusal refusal = append_table_event(out_, tables_, target, *event, spec_, reading_)) return refusal;
    const std::uint32_t type = reading_.request.event->perf_type;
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

  [[nodiscard]] Failure missing_box(const PmuRecord& pmu) const {
    return fail(
        ErrorKind::no_pmu,
        format("this machine has no {}, which libpfm4 calls {}", tables_.text(pmu.kernel_name),
               tables_.text(pmu.name)),
        "`pmukit list --pmus` shows the boxes; without a PMU in front, a name is counted on all of them");
  }

  [[nodiscard]] Failure unknown_on(const PmuRecord& pmu) const {
    Suggester suggester(spec_.event);
    for (const EventRecord& event : tables_.events(tables_.table(pmu)))
      suggester.consider(tables_.text(event.entry.name));
    const std::string_view model = tables_.text(pmu.model);
    return fail(ErrorKind::unknown_event, format("{} has no event '{}'", tables_.text(pmu.name), spec_.event),
                suggester.remedy(
                    format("`pmukit list{}{}` shows the events", model.empty() ? "" : " --cpu ", model)));
  }

  [[nodiscard]] Failure unknown_pmu(std::string_view name) const {
    Suggester suggester(name);
    for (const PmuRecord& pmu : tables_.pmus()) suggester.consider(tables_.text(pmu.name));
    return fail(ErrorKind::unknown_event, format("there is no PMU named '{}'", name),
                suggester.remedy("write libpfm4's name for it, the kernel's, or a model's"));
  }

  Events& out_;
  const Platform& platform_;
  const Model& model_;
  const Tables tables_;
  const Spec& spec_;
  const std::size_t start_;
  Reading reading_;
};

}  // namespace
}  // namespace libpfm

Result<void> encode_libpfm(Events& out, const Platform& platform, std::string_view spec) {
  const Result<Model>& model = platform.model();
  if (!model) return fail(model.error());
  const auto parts = libpfm::Spec::parse(spec);
  if (!parts) return libpfm::explain({}, {}, {libpfm::Status::invalid, libpfm::Reason::separator}, {});
  return libpfm::DialectReader(out, platform, *model, *parts).read();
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
  for (const std::uint32_t index : tables.pmus_of(model->name())) {
    const libpfm::PmuRecord& pmu = tables.pmu(index);
    if (libpfm::is_present(tables, pmu, platform)) names.push_back(tables.text(pmu.name));
  }
  return names;
}

}  // namespace pmukit
