// From bits to a spec in libpfm4's dialect. Spellings are proposed, best first, and the first that encodes
// back wins.
#include <algorithm>

#include "base/format.hpp"
#include "compat/libpfm/dialect/resolve.hpp"
#include "events/encode/code_index.hpp"
#include "events/encode/libpfm.hpp"
#include "events/encode/naming.hpp"
#include "events/encode/resolve.hpp"

namespace pmukit {
namespace libpfm {
namespace {

/// ":u:precise=2", or the perf modifier that libpfm4 has nothing for.
Result<std::string> spell_settings(const Event& event) {
  const Modifiers& modifiers = event.modifiers;
  const Modifiers foreign{.exclude_idle = modifiers.exclude_idle,
                          .most_precise = modifiers.most_precise,
                          .sample_read = modifiers.sample_read,
                          .weak_group = modifiers.weak_group,
                          .bpf = modifiers.bpf,
                          .retire_latency = modifiers.retire_latency,
                          .no_regroup = modifiers.no_regroup};
  if (foreign != Modifiers()) {
    return fail(ErrorKind::unsupported,
                format("it has no modifier like perf's :{}", modifier_letters(foreign)));
  }
  std::string text;
  if (modifiers.exclude_user || modifiers.exclude_kernel) {
    if (!modifiers.exclude_user) text += ":u";
    if (!modifiers.exclude_kernel) text += ":k";
    if (!modifiers.exclude_hv) text += ":h";
    if (text.empty()) text = ":u=0";  // Naming any level leaves out the others.
  }
  if (modifiers.exclude_guest != modifiers.exclude_host) text += modifiers.exclude_host ? ":mg" : ":mh";
  if (modifiers.precise != 0) append(text, ":precise={}", modifiers.precise);
  if (modifiers.exclusive) text += ":excl";
  if (modifiers.pinned) text += ":pinned";
  if (event.period) append(text, ":period={}", *event.period);
  if (event.frequency) append(text, ":freq={}", *event.frequency);
  for (const auto& [key, value] : event.options) {
    if (key != "cpu" || !parse_unsigned(value, 10))
      return fail(ErrorKind::unsupported, format("it has nothing like {}={}", key, value));
    append(text, ":cpu={}", value);
  }
  return text;
}

bool has_bits(const Codes& codes, const Codes& part) {
  return std::equal(codes.begin(), codes.end(), part.begin(),
                    [](auto all, auto some) { return (some & ~all) == 0; });
}

class Respeller {
 public:
  Respeller(const Platform& platform, const Model& model, std::span<const Event> instances,
            std::string settings)
      : platform_(platform),
        model_(model),
        tables_(Tables::of(model.catalogs())),
        instances_(instances),
        event_(instances.front()),
        settings_(std::move(settings)) {}

  Result<std::string> run() {
    if (event_.kind == EventKind::native) {
      propose_native();
    } else {
      propose_builtin();
    }
    if (found_) return *found_;
    if (!obstacle_.empty()) return fail(ErrorKind::unsupported, obstacle_);
    return fail(ErrorKind::unsupported, event_.kind == EventKind::native
                                            ? "no event and modifiers give these bits"
                                            : "it has no such kind of event");
  }

 private:
  [[nodiscard]] bool means_the_same(const Events& read) const {
    return std::equal(read.begin(), read.end(), instances_.begin(), instances_.end(),
                      [](const Event& a, const Event& b) {
                        return a.pmu->name == b.pmu->name && a.kind == b.kind && a.config == b.config &&
                               (a.kind == EventKind::native || a.type == b.type);
                      });
  }

  /// Whether libpfm4 itself, without the catalog's names and corrections, gives the event's bits.
  [[nodiscard]] bool libpfm_agrees(const TableRecord& table, std::string_view text) const {
    const Spec spec = Spec::parse(text);
    const EventRecord* event = tables_.find_event(table, spec.event);
    ParsedSpec parsed;
    Composition composition;
    if (event == nullptr ||
        parse_attributes(tables_, table, *event, spec.attributes, Layer::raw, 0, parsed) ||
        compose(tables_, table, parsed, composition)) {
      return false;
    }
    Config config = to_config(table, composition.codes);
    config[0] ^= parsed.event->config_fixup;
    return config == event_.config;
  }

  void propose(const std::string& spec) {
    Events read;
    if (strict_ != nullptr && !libpfm_agrees(*strict_, spec)) return;
    if (found_ || !encode_libpfm(read, platform_, spec) || !means_the_same(read)) return;
    if (const Result<void> whole = encode_libpfm(read, platform_, spec + settings_)) {
      found_ = spec + settings_;
    } else if (obstacle_.empty()) {
      obstacle_ = whole.error().cause;
    }
  }

  void propose_builtin() {
    const PmuRecord* pmu = tables_.find_pmu("perf");
    if (pmu == nullptr || event_.kind == EventKind::tool) return;
    propose("perf::" + event_.name);
    for (const EventRecord& event : tables_.events(tables_.table(*pmu))) {
      if (event.perf_type != event_.type || event.entry.equivalent.count != 0) continue;
      propose_masks("perf::", tables_.table(*pmu), event, {event_.config[0] & UINT32_MAX});
    }
  }

  void propose_native() {
    const PmuRecord* pmu = own_pmu();
    // Without a PMU in front, a name stands for every box.
    const bool all_boxes = instances_.size() > 1 || (event_.pmu->kind != PmuKind::core && !event_.pmu->type);
    const std::string prefix = pmu == nullptr || all_boxes ? "" : format("{}::", tables_.text(pmu->name));
    const TableRecord* table = pmu != nullptr ? &tables_.table(*pmu) : nullptr;
    // What libpfm4 itself understands comes first.
    if (table != nullptr) {
      strict_ = table;
      propose_names(prefix, table);
      propose_composed(prefix, *table);
      strict_ = nullptr;
    }
    propose_names(prefix, table);
    if (table != nullptr) propose_composed(prefix, *table);
    if (event_.pmu->kind == PmuKind::core) propose(format("perf_raw::r{:x}", event_.config[0]));
  }

  void propose_names(const std::string& prefix, const TableRecord* table) {
    propose_name(prefix, table, event_.name);
    if (found_) return;
    for (const std::string_view name : names_with_the_code()) propose_name(prefix, table, name);
  }

  void propose_composed(const std::string& prefix, const TableRecord& table) {
    for (const auto step : {&Respeller::propose_masks, &Respeller::propose_number}) {
      for (const EventRecord& event : tables_.events(table)) {
        if (found_ || event.entry.equivalent.count != 0) continue;
        (this->*step)(prefix, table, event,
                      to_codes(table, {event_.config[0] ^ event.config_fixup, event_.config[1]}));
      }
    }
  }

  /// The PMU of libpfm4's that the event is on: of this model, or else of the one that its spec named.
  [[nodiscard]] const PmuRecord* own_pmu() const {
    const auto is_own = [&](const PmuRecord& pmu) {
      auto boxes = boxes_of(tables_, pmu, platform_);
      if (boxes.empty())
        boxes = boxes_of(tables_, pmu, *platform_.other(tables_.text(pmu.model)).value_or(&platform_));
      return pmu.type != PmuType::generic && !boxes.empty() && boxes.front() == event_.pmu;
    };
    const PmuRecord* named = tables_.find_pmu(Spec::parse(event_.label).pmu.value_or(""));
    if (named != nullptr && is_own(*named)) return named;
    for (const PmuIndex index : tables_.pmus_of(model_.name())) {
      const PmuRecord& pmu = tables_.pmu(index);
      if ((tables_.table(pmu).has_rows != 0 || pmu.type == PmuType::uncore) && is_own(pmu)) return &pmu;
    }
    return nullptr;
  }

  /// The names with the event's code and unit mask, the nearest first. libpfm4's own come before all others.
  [[nodiscard]] std::vector<std::string_view> names_with_the_code() const {
    constexpr std::uint64_t kCodeAndMask = 0xffff;
    const Config& wanted = event_.config;
    // No modifier changes an offcore response, of which a table may have thousands.
    const bool is_offcore = is_offcore_response(*event_.pmu, wanted);
    std::vector<std::pair<std::tuple<bool, int, bool>, std::string_view>> ranked;
    for (const NamedCode& named : names_with_code(platform_, *event_.pmu, wanted)) {
      if (is_offcore && named.config[1] != wanted[1]) continue;
      if (!named.row || ((named.config[0] ^ wanted[0]) & kCodeAndMask) != 0) continue;
      const int distance =
          std::popcount(named.config[0] ^ wanted[0]) + std::popcount(named.config[1] ^ wanted[1]);
      ranked.push_back(
          {{named.source != "libpfm4", distance, !named.row->attribute("AliasOf").empty()}, named.name});
    }
    std::stable_sort(ranked.begin(), ranked.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    std::vector<std::string_view> names;
    names.reserve(ranked.size());
    for (const auto& [rank, name] : ranked) names.push_back(name);
    return names;
  }

  void propose_name(const std::string& prefix, const TableRecord* table, std::string_view name) {
    if (found_ || name.empty() || raw_code(name)) return;
    std::string spec(name);
    std::replace(spec.begin(), spec.end(), '.', ':');
    if (const EventRecord* event =
            table != nullptr ? tables_.find_event(*table, cut(name, '.').first) : nullptr) {
      propose_modified(prefix + spec, *table, *event);
    }
    if (strict_ != nullptr) return;
    for (const std::string& pmu : {prefix, event_.pmu->name + "::"}) {
      std::string modified = pmu + spec;
      const Config base = config_of(modified);
      for (const FieldModifier& modifier : field_modifiers(*event_.pmu)) {
        const Field& field = *event_.pmu->field(modifier.field);
        // ldlat shares its word with wider fields.
        if (field.get(base) != field.get(event_.config) &&
            (field.word == 0 || event_.config.at(field.word) == field.get(event_.config)))
          append(modified, ":{}={}", modifier.name, field.get(event_.config));
      }
      propose(modified);
    }
  }

  /// Takes the masks that fit, those with the most bits first, as long as each adds some.
  void propose_masks(const std::string& prefix, const TableRecord& table, const EventRecord& event,
                     const Codes& wanted) {
    const auto masks = tables_.masks(event);
    const auto modifiers = tables_.modifiers(event);
    std::vector<std::size_t> fitting;
    for (std::size_t i = 0; i < masks.size(); ++i) {
      if (((masks[i].codes[0] ^ wanted[0]) & 0xff) != 0 || masks[i].entry.equivalent.count != 0) continue;
      Codes fixed = masks[i].codes;
      for (std::size_t m = 0; m < modifiers.size(); ++m) {
        if ((masks[i].modifier_rules.replaces & bit(m)) != 0) modifiers[m].field.clear(fixed);
      }
      if (has_bits(wanted, fixed)) fitting.push_back(i);
    }
    const auto weight = [&](std::size_t i) {
      return std::popcount(masks[i].codes[0]) + std::popcount(masks[i].codes[1]) +
             std::popcount(masks[i].codes[2]);
    };
    std::stable_sort(fitting.begin(), fitting.end(),
                     [&](std::size_t a, std::size_t b) { return weight(a) > weight(b); });
    const bool may_be_bare = ((tables_.mask(event, no_mask(event)).codes[0] ^ wanted[0]) & 0xff) == 0;
    if (fitting.empty() && !may_be_bare) return;
    const std::string name = prefix + std::string(tables_.text(event.entry.name));
    if (may_be_bare) propose_modified(name, table, event);
    // A heavy mask may exclude the very ones that are needed, so each in turn is the heaviest.
    for (std::size_t first = 0; first < fitting.size() && !found_; ++first) {
      MaskSet chosen;
      Codes covered{};
      // A mask that adds no bits may still be needed, to keep a default away.
      for (const bool must_add : {true, false}) {
        for (const std::size_t i : std::span(fitting).subspan(first)) {
          if ((must_add && has_bits(covered, masks[i].codes)) ||
              !(tables_.set(masks[i].excludes) & chosen).empty())
            continue;
          chosen.add(i);
          add_bits(covered, masks[i].codes);
        }
        std::string spec = name;
        for (const std::size_t i : chosen) append(spec, ":{}", tables_.text(masks[i].entry.name));
        propose_modified(spec, table, event);
      }
    }
  }

  void propose_number(const std::string& prefix, const TableRecord& table, const EventRecord& event,
                      const Codes& wanted) {
    if (event.number_field.width == 0 ||
        ((tables_.mask(event, number_mask(event)).codes[0] ^ wanted[0]) & 0xff) != 0)
      return;
    propose_modified(
        format("{}{}:{:#x}", prefix, tables_.text(event.entry.name), event.number_field.get(wanted)), table,
        event);
  }

  /// Adds each modifier whose field is not yet as it should be.
  void propose_modified(std::string spec, const TableRecord& table, const EventRecord& event) {
    if (found_) return;
    Codes base = to_codes(table, config_of(spec));
    const Codes wanted = to_codes(table, event_.config);
    for (const ModifierRecord& modifier : tables_.modifiers(event)) {
      const std::uint64_t value = modifier.field.get(wanted);
      const bool enables = has_bits(wanted, modifier.when_given) && !has_bits(base, modifier.when_given);
      if (modifier.setting != Setting::none || (value == modifier.field.get(base) && !enables)) continue;
      append(spec, ":{}", tables_.text(modifier.entry.name));
      if (modifier.is_integer != 0 || value == 0) append(spec, "={}", value);
      add_bits(base, modifier.when_given);
    }
    propose(spec);
  }

  /// No bits if the spec is refused.
  [[nodiscard]] Config config_of(const std::string& spec) const {
    Events read;
    return encode_libpfm(read, platform_, spec) ? read.front().config : Config{};
  }

  const Platform& platform_;
  const Model& model_;
  Tables tables_;
  std::span<const Event> instances_;
  const Event& event_;
  std::string settings_;
  std::optional<std::string> found_;
  std::string obstacle_;
  const TableRecord* strict_ = nullptr;  // While set, a spelling must mean the same in libpfm4 itself.
};

}  // namespace
}  // namespace libpfm

Result<std::string> respell_libpfm(const Platform& platform, std::span<const Event> instances) {
  const Result<Model>& model = platform.model();
  if (!model) return fail(model.error());
  Result<std::string> spec = libpfm::spell_settings(instances.front());
  if (spec) spec = libpfm::Respeller(platform, *model, instances, *spec).run();
  if (spec) return spec;
  return fail(ErrorKind::unsupported, format("it can't be said in libpfm: {}", spec.error().cause));
}

}  // namespace pmukit
