#include "compat/papi/import.hpp"

#include <algorithm>
#include <filesystem>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "compat/libpfm/dialect/tables.hpp"
#include "compat/papi/presets.hpp"
#include "events/catalog/writer.hpp"
#include "events/encode/encode.hpp"
#include "events/encode/naming.hpp"
#include "events/encode/resolve.hpp"
#include "events/encode/respell.hpp"
#include "events/toml/node.hpp"
#include "tools/import/sources.hpp"

namespace pmukit::papi {
namespace {

using catalog::Node;

constexpr std::string_view kSource = "papi";

/// One of a preset's events on one model.
struct Native {
  std::string spec;  // In perf's dialect.
  Events instances;
};

Result<Native> resolve_event(const Platform& platform, const std::string& term) {
  Events instances;
  if (!encode_into(instances, platform, term, Dialect::libpfm))
    return fail(ErrorKind::other_cpu, format("this CPU has no {}", term));
  const auto means_the_same = [&](const std::string& spec) {
    const Result<Events> read = encode(platform, spec, Dialect::perf);
    return read && read->back().item == 0 && same_meaning(*read, instances);
  };
  std::string spec = instances.front().name;
  if (!means_the_same(spec)) spec = respell_item(platform, instances, Dialect::perf).value_or("");
  if (!means_the_same(spec)) return fail(ErrorKind::unsupported, format("a formula can't name {}", term));
  return Native{spec, instances};
}

/// In a formula, `@` stands for `/`, and the punctuation between two of them is escaped.
std::string as_operand(std::string_view spec) {
  std::string operand;
  for (const char letter : spec) {
    if (letter == ',' || letter == '=' || letter == '-') operand += '\\';
    operand += letter == '/' ? '@' : letter;
  }
  return operand;
}

/// The PMU to count a preset on. On a hybrid CPU, a preset that the small cores lack is the big cores' own.
Result<std::string> home_of(const Platform& platform, std::span<const Native> natives) {
  const auto cores = platform.core_pmus();
  const auto is_on = [](const Native& native, const Pmu* pmu) {
    return std::ranges::count(native.instances, pmu, &Event::pmu) > 0;
  };
  const auto has_all = [&](const Pmu* pmu) {
    return std::ranges::all_of(natives, [&](const Native& native) { return is_on(native, pmu); });
  };
  if (std::ranges::all_of(cores, has_all)) return std::string(catalog::kCorePmu);
  if (has_all(cores.front())) return cores.front()->name;
  return fail(ErrorKind::unsupported, "its events are not all on the core");
}

/// The cache presets are named by a scheme, such as PAPI_L2_DCM; `[papi.meanings]` has the others.
std::string meaning_of(std::string_view name, Node meanings) {
  if (const Node own = meanings[name]) return std::string(own.text());
  if (!matches_glob("PAPI_L?_???", name)) return "";
  const std::string_view level = name.substr(6, 1);
  const std::string_view kind = meanings[name.substr(8, 2)].text();
  return format("Level {} {} {}", level, kind, meanings[name.substr(10)].text());
}

Result<catalog::DraftMetric> make_metric(const Platform& platform, const std::string& name,
                                         const Preset& preset, Node meanings) {
  std::vector<Native> natives;
  std::vector<std::string> operands;
  for (const std::string& term : preset.events) {
    Native native = PMUKIT_TRY(resolve_event(platform, term));
    const auto is_the_same = [&](const Native& other) {
      return same_meaning(other.instances, native.instances);
    };
    if (std::ranges::any_of(natives, is_the_same))
      return fail(ErrorKind::bad_input, format("it counts {} twice", native.spec));
    operands.push_back(as_operand(native.spec));
    natives.push_back(std::move(native));
  }
  catalog::DraftMetric metric{.name = name,
                              .groups = "PAPI",
                              .description = meaning_of(name, meanings),
                              .details = preset.note,
                              .attributes = {{"Total", "1"}},
                              .origin = preset.origin};
  metric.expression = PMUKIT_TRY(formula_of(preset, operands));
  metric.pmu = PMUKIT_TRY(home_of(platform, natives));
  if (metric.expression == operands.front()) metric.attributes.push_back({"Event", natives.front().spec});
  return metric;
}

void add_own_presets(Presets& presets, Node rule) {
  for (const Node own : rule["presets"].children()) {
    const std::string place = own.origin();
    const auto [file, line] = cut(place, ':');
    const catalog::Origin origin{std::string(file),
                                 static_cast<std::uint32_t>(parse_unsigned(line).value_or(0))};
    presets[std::string(own.key())] = parse_definition(own.text(), origin);
  }
}

class Importer {
 public:
  Importer(catalog::Draft& draft, const Catalogs& catalogs, PresetsByPmu installed, PresetsByPmu newer)
      : draft_(draft),
        catalogs_(catalogs),
        rules_(catalogs.front()->documents()[kSource]),
        installed_(std::move(installed)),
        all_(std::move(newer)) {
    for (const auto& [pmu, presets] : installed_) all_[pmu] = presets;
    add_own_presets(generic_, rules_["generic"]);
  }

  Result<SupplementaryTables> run() && {
    const Platform unknown = PMUKIT_TRY(Platform::make(Machine(MachineFacts()), catalogs_));
    add_metrics(unknown, generic_);
    supplements_["unknown"] = write_table(std::array{std::string(catalog::kCorePmu)}, generic_);
    for (const std::string& model : model_names(catalogs_)) {
      const Platform platform = PMUKIT_TRY(Platform::describe(catalogs_, model));
      std::vector<std::string> pmus = libpfm_cores(model);
      Presets sound = add_metrics(platform, presets_for(*platform.model(), pmus));
      // PAPI opens its events as one group, so on a hybrid CPU it would count only one core type's share.
      const auto is_known = [&](const std::string& pmu) { return installed_.contains(pmu); };
      if (platform.core_pmus().size() > 1 || std::ranges::any_of(pmus, is_known)) continue;
      sound.insert(generic_.begin(), generic_.end());
      pmus.push_back(model);
      supplements_[model] = write_table(pmus, sound);
    }
    return std::move(supplements_);
  }

 private:
  [[nodiscard]] std::vector<std::string> libpfm_cores(std::string_view model) const {
    const auto tables = libpfm::Tables::of(catalogs_);
    std::vector<std::string> names;
    for (const libpfm::PmuIndex index : tables.pmus_of(model)) {
      const libpfm::PmuRecord& pmu = tables.pmu(index);
      if (pmu.type == libpfm::PmuType::core && tables.table(pmu).has_rows != 0)
        names.emplace_back(tables.text(pmu.name));
    }
    return names;
  }

  /// The first `[papi.NAME]` that names the model or its architecture.
  [[nodiscard]] Node rule_for(const Model& model) const {
    for (const Node rule : rules_.children()) {
      for (const Node name : rule["models"].children()) {
        if (matches_glob(name.text(), model.name()) || name.text() == model.descriptor()["arch"].text())
          return rule;
      }
    }
    return {};
  }

  /// PAPI's own for the first of the PMUs that it knows, or else those of a PMU that the model is like.
  [[nodiscard]] Presets presets_for(const Model& model, std::vector<std::string> pmus) const {
    const auto is_known = [&](const std::string& pmu) { return all_.contains(pmu); };
    if (const auto own = std::ranges::find_if(pmus, is_known); own != pmus.end()) return all_.at(*own);
    const Node rule = rule_for(model);
    for (const Node like : rule["like"].children()) pmus.emplace_back(like.text());
    const auto like = std::ranges::find_if(pmus, is_known);
    Presets presets = like != pmus.end() ? all_.at(*like) : Presets();
    add_own_presets(presets, rule);
    return presets;
  }

  /// Returns the presets that it added.
  Presets add_metrics(const Platform& platform, const Presets& presets) {
    const std::string& model = platform.model()->name();
    Presets sound;
    for (const auto& [name, preset] : presets) {
      if (Result<catalog::DraftMetric> metric = make_metric(platform, name, preset, rules_["meanings"])) {
        import::table_for(draft_, model, kSource).metrics.push_back(std::move(*metric));
        sound.emplace(name, preset);
      } else {
        draft_.documents["papi_dropped"][model][name].value = metric.error().cause;
      }
    }
    return sound;
  }

  catalog::Draft& draft_;
  const Catalogs& catalogs_;
  Node rules_;
  PresetsByPmu installed_;
  PresetsByPmu all_;
  Presets generic_;
  SupplementaryTables supplements_;
};

/// Its rows' origins name the file without the build machine's folders.
Result<PresetsByPmu> read_table(const std::string& path, std::string_view version) {
  return parse_table(PMUKIT_TRY(read_text_file(path)), format("PAPI {} papi_events.csv", version));
}

}  // namespace

Result<SupplementaryTables> import_presets(catalog::Draft& draft, const std::string& installed_table,
                                           const std::string& newer_folder) {
  PresetsByPmu installed;
  PresetsByPmu newer;
  std::vector<std::string> versions;
  if (!installed_table.empty()) {
    versions.push_back(std::filesystem::path(installed_table).parent_path().filename());
    installed = PMUKIT_TRY(read_table(installed_table, versions.back()));
  }
  if (!newer_folder.empty()) {
    versions.emplace_back(trim(PMUKIT_TRY(read_text_file(newer_folder + "/papi.version"))));
    newer = PMUKIT_TRY(read_table(newer_folder + "/papi_events.csv", versions.back()));
  }
  const Catalogs so_far = {
      PMUKIT_TRY(catalog::Catalog::from_bytes(PMUKIT_TRY(catalog::write(draft)), "the draft"))};
  std::erase_if(std::get<catalog::DraftNode::Children>(draft.documents.value),
                [](const catalog::DraftNode& kind) { return kind.key == kSource; });
  import::add_source(draft, {std::string(kSource), join(versions, " and "), "BSD-3-Clause"});
  return Importer(draft, so_far, std::move(installed), std::move(newer)).run();
}

}  // namespace pmukit::papi
