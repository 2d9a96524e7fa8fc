#include "events/encode/respell.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "events/encode/libpfm.hpp"
#include "events/encode/naming.hpp"

namespace pmukit {
namespace {

/// operf's own default, for an event whose table gives none.
constexpr std::uint64_t kUsualPeriod = 100000;

/// Proposes spellings, best first. The first that reads back as the event is taken.
class Speller {
 public:
  Speller(const Platform& platform, std::span<const Event> instances, Dialect dialect)
      : platform_(platform),
        instances_(instances.begin(), instances.end()),
        event_(instances.front()),
        dialect_(dialect) {
    if (dialect != Dialect::operf || event_.period) return;
    const std::uint64_t table = event_.row ? event_.row->period() : 0;
    for (Event& instance : instances_) instance.period = table != 0 ? table : kUsualPeriod;
  }

  Result<std::string> run() {
    if (dialect_ == Dialect::libpfm) return spell_libpfm();
    if (!is_perf()) PMUKIT_TRY(check_plain_modifiers());
    // The event's own name usually does, which spares a search of the tables.
    for (const auto find_names : {&Speller::own_name, &Speller::every_name}) {
      names_ = (this->*find_names)();
      if (is_perf()) {
        propose_perf();
      } else if (dialect_ == Dialect::pmcstat) {
        propose_pmcstat();
      } else {
        propose_oprofile();
      }
      if (found_) return *found_;
    }
    if (is_perf()) propose_perf_fields();
    if (dialect_ == Dialect::ocount || dialect_ == Dialect::operf) propose_numbered_mask();
    if (found_) return *found_;
    return refuse(obstacle());
  }

 private:
  [[nodiscard]] bool is_perf() const { return dialect_ == Dialect::perf || dialect_ == Dialect::automatic; }

  [[nodiscard]] std::vector<Naming> own_name() const {
    if (event_.kind != EventKind::native) return {{.name = event_.name}};
    if (!event_.row || !platform_.core_models().empty()) return {};
    for (const catalog::Table& table : platform_.model()->tables()) {
      const std::optional<catalog::EventRow> row = table.find_event(event_.name);
      if (!row) continue;
      Event named{.pmu = event_.pmu};
      if (!apply_row(named, *row) || named.config != event_.config) break;
      return {{.name = row->name(), .row = row, .source = table.source()}};
    }
    return {};
  }

  [[nodiscard]] std::vector<Naming> every_name() const {
    if (event_.kind != EventKind::native) return own_name();
    std::vector<Naming> names = names_of(platform_, *event_.pmu, event_.config);
    std::stable_partition(names.begin(), names.end(), [&](const Naming& naming) {
      return naming.name == event_.name && !naming.overrides;
    });
    return names;
  }

  void propose(std::string spec) {
    if (found_) return;
    const Result<Events> read = encode(platform_, spec, dialect_);
    if (read && same_meaning(*read, instances_)) found_ = std::move(spec);
  }

  [[nodiscard]] Failure refuse(std::string_view why) const {
    return fail(ErrorKind::unsupported, format("it can't be said in {}: {}", to_string(dialect_), why),
                dialect_ == Dialect::perf ? "" : format("perf's dialect has it as {}", spell_bits(event_)),
                event_.label);
  }

  [[nodiscard]] std::string obstacle() const {
    if (dialect_ == Dialect::perf) return "perf has no modifiers for that choice of levels";
    if (event_.kind == EventKind::tracepoint || event_.kind == EventKind::breakpoint)
      return "it has no tracepoints or breakpoints";
    if (names_.empty()) return "it needs a name, and no event has these bits";
    if (names_.front().extra.empty()) return "it can't choose among PMUs as this does";
    return format("it has no way to write {}", spell_fields(*event_.pmu, names_.front().extra));
  }

  Result<void> check_plain_modifiers() const {
    Modifiers rest = event_.modifiers;
    const bool has_level = !rest.exclude_user || !rest.exclude_kernel;
    if (has_level) rest.exclude_user = rest.exclude_kernel = rest.exclude_hv = false;
    if (const std::string letters = modifier_letters(rest); !letters.empty() || !has_level)
      return refuse(format("it has no modifier like perf's :{}", letters));
    if (event_.frequency || (event_.period && dialect_ != Dialect::operf))
      return refuse("its events carry no sampling rate");
    return {};
  }

  Result<std::string> spell_libpfm() const {
    Result<std::string> spec = respell_libpfm(platform_, instances_);
    if (!spec) return fail_at(event_.label, std::move(spec.error()));
    return spec;
  }

  [[nodiscard]] std::vector<std::string> perf_settings() const {
    std::vector<std::string> settings;
    if (event_.period) settings.push_back(format("period={}", *event_.period));
    if (event_.frequency) settings.push_back(format("freq={}", *event_.frequency));
    for (const auto& [key, value] : event_.options) settings.push_back(format("{}='{}'", key, value));
    return settings;
  }

  void propose_on_pmu(std::vector<std::string> terms) {
    if (found_) return;
    std::erase(terms, "");
    for (std::string& setting : perf_settings()) terms.push_back(std::move(setting));
    for (const std::string& name : {event_.pmu->family, event_.pmu->name})
      propose(format("{}/{}/{}", name, join(terms, ","), modifier_letters(event_.modifiers)));
  }

  /// perf itself must count the same, so it gets no name that its tables lack or have wrong, and no term that
  /// replaces a name's value: it would add the two.
  void propose_perf() {
    const std::string letters = modifier_letters(event_.modifiers);
    const std::vector<std::string> settings = perf_settings();
    for (const Naming& naming : names_) {
      const bool known =
          !naming.row || (naming.source == "linux" && naming.row->attribute("Corrected").empty());
      if (!known || naming.overrides) continue;
      const bool driver_name = !naming.row && event_.kind == EventKind::native;
      if (naming.extra.empty() && !driver_name) {
        propose(!settings.empty() ? format("{}/{}/{}", naming.name, join(settings, ","), letters)
                                  : format("{}{}{}", naming.name, letters.empty() ? "" : ":", letters));
      }
      propose_on_pmu({std::string(naming.name), spell_fields(*event_.pmu, naming.extra)});
    }
  }

  void propose_perf_fields() {
    propose_on_pmu({spell_fields(*event_.pmu, fields_of(*event_.pmu, event_.config))});
    if (!found_ && instances_.size() > 1) propose_each_instance();
  }

  /// The core types of a hybrid CPU may have different codes for one name.
  void propose_each_instance() {
    std::vector<std::string> specs;
    for (const Event& instance : instances_) {
      const Result<std::string> spec = respell_item(platform_, {&instance, 1}, dialect_);
      if (!spec) return;
      specs.push_back(*spec);
    }
    propose(join(specs, ","));
  }

  void propose_pmcstat() {
    const char* level = event_.modifiers.exclude_kernel ? ",usr" : event_.modifiers.exclude_user ? ",os" : "";
    for (const Naming& naming : names_) {
      std::string spec(naming.name);
      for (const auto& [field, value] : naming.extra) {
        spec += field == "any"                          ? ",anythread"
                : field == "cmask" || field == "thresh" ? format(",cmask={}", value)
                : field == "offcore_rsp"                ? format(",rsp={:#x}", value)
                                                        : format(",{}", field);
      }
      propose(spec + level);
    }
  }

  void propose_with_mask(std::string_view name, std::string_view mask) {
    const Modifiers& is = event_.modifiers;
    const bool has_levels = is.exclude_user || is.exclude_kernel;
    std::string spec(name);
    if (dialect_ == Dialect::operf) append(spec, ":{}", instances_.front().period.value_or(0));
    if (!mask.empty() || has_levels) append(spec, ":{}", mask.empty() ? "0x0" : mask);
    if (has_levels) append(spec, ":{:d}:{:d}", !is.exclude_kernel, !is.exclude_user);
    propose(std::move(spec));
  }

  void propose_oprofile() {
    for (const Naming& naming : names_) {
      const auto [name, mask] = cut(naming.name, '.');
      if (naming.extra.empty()) propose_with_mask(name, mask);
    }
  }

  void propose_numbered_mask() {
    const Field* field = event_.kind == EventKind::native ? event_.pmu->field("umask") : nullptr;
    if (field == nullptr) return;
    for (const std::string_view part : mask_parts(platform_, *event_.pmu, event_.config))
      propose_with_mask(cut(part, '.').first, hex(field->get(event_.config)));
  }

  const Platform& platform_;
  Events instances_;
  const Event& event_;
  Dialect dialect_;
  std::vector<Naming> names_;
  std::optional<std::string> found_;
};

}  // namespace

Result<std::string> respell_item(const Platform& platform, std::span<const Event> instances,
                                 Dialect dialect) {
  return Speller(platform, instances, dialect).run();
}

Result<std::string> respell(const Platform& platform, std::span<const Event> events, Dialect dialect) {
  std::string list;
  for (auto first = events.begin(); first != events.end();) {
    const auto end =
        std::find_if(first, events.end(), [&](const Event& event) { return event.item != first->item; });
    if (first->group && dialect != Dialect::perf) {
      return fail(ErrorKind::unsupported,
                  format("it can't be said in {}, which has no groups", to_string(dialect)),
                  "respell the members one by one", first->label);
    }
    if (first != events.begin()) list += ',';
    if (first->group && (first == events.begin() || first[-1].group != first->group)) list += '{';
    list += PMUKIT_TRY(respell_item(platform, {first, end}, dialect));
    if (first->group && (end == events.end() || end->group != first->group)) list += '}';
    first = end;
  }
  return list;
}

}  // namespace pmukit
