#include "encode/respell.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "encode/encode.hpp"
#include "encode/libpfm.hpp"
#include "encode/naming.hpp"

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
    if (event_.kind == EventKind::native) names_ = names_of(platform, *event_.pmu, event_.config);
    std::stable_partition(names_.begin(), names_.end(), [&](const Naming& naming) {
      return naming.name == event_.name && !naming.overrides;
    });
    if (event_.kind != EventKind::native) names_.push_back({.name = event_.name});
    if (dialect != Dialect::operf || event_.period) return;
    const std::uint64_t table = event_.row ? event_.row->period() : 0;
    for (Event& instance : instances_) instance.period = table != 0 ? table : kUsualPeriod;
  }

  Result<std::string> run() {
    if (dialect_ == Dialect::libpfm) {
      PMUKIT_TRY(propose_libpfm());
    } else if (dialect_ == Dialect::perf || dialect_ == Dialect::automatic) {
      propose_perf();
    } else {
      PMUKIT_TRY(check_plain_modifiers());
      dialect_ == Dialect::pmcstat ? propose_pmcstat() : propose_oprofile();
    }
    if (found_) return *found_;
    return refuse(obstacle());
  }

 private:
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

  Result<void> propose_libpfm() {
    Result<std::string> spec = respell_libpfm(platform_, instances_);
    if (!spec) return fail_at(event_.label, std::move(spec.error()));
    found_ = std::move(*spec);
    return {};
  }

  /// perf itself must count the same, so it gets no name that its tables lack or have wrong, and no term that
  /// replaces a name's value: it would add the two.
  void propose_perf() {
    const Pmu& pmu = *event_.pmu;
    const std::string letters = modifier_letters(event_.modifiers);
    std::vector<std::string> settings;
    if (event_.period) settings.push_back(format("period={}", *event_.period));
    if (event_.frequency) settings.push_back(format("freq={}", *event_.frequency));
    for (const auto& [key, value] : event_.options) settings.push_back(format("{}='{}'", key, value));
    const auto on_pmu = [&](std::vector<std::string> terms) {
      std::erase(terms, "");
      terms.insert(terms.end(), settings.begin(), settings.end());
      for (const std::string& name : {pmu.family, pmu.name})
        propose(format("{}/{}/{}", name, join(terms, ","), letters));
    };
    for (const Naming& naming : names_) {
      const bool known =
          !naming.row || (naming.source == "linux" && naming.row->attribute("Corrected").empty());
      if (!known || naming.overrides) continue;
      const bool driver_name = !naming.row && event_.kind == EventKind::native;
      if (naming.extra.empty() && !driver_name) {
        propose(!settings.empty() ? format("{}/{}/{}", naming.name, join(settings, ","), letters)
                                  : format("{}{}{}", naming.name, letters.empty() ? "" : ":", letters));
      }
      on_pmu({std::string(naming.name), spell_fields(pmu, naming.extra)});
    }
    on_pmu({spell_fields(pmu, fields_of(pmu, event_.config))});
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

  void propose_oprofile() {
    const Modifiers& is = event_.modifiers;
    const std::string levels = is.exclude_user || is.exclude_kernel
                                   ? format(":{:d}:{:d}", !is.exclude_kernel, !is.exclude_user)
                                   : "";
    const std::string period =
        dialect_ == Dialect::operf ? format(":{}", instances_.front().period.value_or(0)) : "";
    for (const Naming& naming : names_) {
      const auto [name, mask] = cut(naming.name, '.');
      const std::string_view unit_mask = !mask.empty() ? mask : levels.empty() ? "" : "0x0";
      if (naming.extra.empty())
        propose(format("{}{}{}{}{}", name, period, unit_mask.empty() ? "" : ":", unit_mask, levels));
    }
    const Field* field = event_.kind == EventKind::native ? event_.pmu->field("umask") : nullptr;
    if (found_ || field == nullptr) return;
    for (const std::string_view part : mask_parts(platform_, *event_.pmu, event_.config))
      propose(format("{}{}:{:#x}{}", cut(part, '.').first, period, field->get(event_.config), levels));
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
