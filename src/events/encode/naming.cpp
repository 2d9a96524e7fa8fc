#include "events/encode/naming.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/resolve.hpp"

namespace pmukit {
namespace {

constexpr std::array<std::string_view, 4> kWordNames = {"config", "config1", "config2", "config3"};

/// The bits of `config` that say which event it is.
std::uint64_t selector_mask(const Pmu& pmu, bool with_unit_mask) {
  const Field* select = pmu.field("event");
  const Field* mask = with_unit_mask ? pmu.field("umask") : nullptr;
  if (select == nullptr) return ~std::uint64_t{0};
  return select->mask | (mask != nullptr && mask->word == 0 ? mask->mask : 0);
}

/// Intel's cores reuse config1 for three registers, and the event's code says which.
bool is_another_register(const Pmu& pmu, const Field& field, const Config& config) {
  if (pmu.kind != PmuKind::core || field.word != 1 || pmu.field("offcore_rsp") == nullptr) return false;
  const std::uint64_t code = config[0] & 0xff;
  const bool offcore = code == 0xb7 || code == 0xbb || code == 0x2a || code == 0x2b;
  const bool frontend = (code == 0xc6 || code == 0xad) && pmu.field("frontend") != nullptr;
  const std::string_view meant = offcore ? "offcore_rsp" : frontend ? "frontend" : "ldlat";
  return field.name != meant &&
         (field.name == "offcore_rsp" || field.name == "frontend" || field.name == "ldlat");
}

/// Fields, with their values in `config`, that between them hold all of `wanted`.
std::vector<FieldValue> fields_covering(const Pmu& pmu, const Config& config, Config wanted) {
  std::vector<const Field*> order;
  for (const Field& field : pmu.fields) {
    if (!is_another_register(pmu, field, config)) order.push_back(&field);
  }
  const auto rank = [](const Field* field) {
    return std::tuple(field->name != "event", field->name != "umask", field->word,
                      std::countr_zero(field->mask), -std::popcount(field->mask));
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](const Field* a, const Field* b) { return rank(a) < rank(b); });
  std::vector<FieldValue> found;
  for (const Field* field : order) {
    if ((wanted.at(field->word) & field->mask) == 0) continue;
    found.push_back({field->name, field->get(config)});
    wanted.at(field->word) &= ~field->mask;
  }
  for (std::size_t word = 0; word < wanted.size(); ++word) {
    if (wanted[word] == 0) continue;
    std::erase_if(found, [&](const FieldValue& value) {
      const Field* field = pmu.field(value.name);
      return field != nullptr && field->word == word;
    });
    found.push_back({kWordNames.at(word), config[word]});
  }
  return found;
}

/// Calls `visit(naming, bits)` for the PMU's aliases, and for each row that may have the code of `config`.
/// The tables' come in their order of precedence.
template <class Visit>
void for_each_name(const Platform& platform, const Pmu& pmu, const Config& config, Visit visit) {
  const CodeSieve sieve(pmu, config);
  const Model* model = platform.model() ? &platform.model_of(pmu) : nullptr;
  std::map<std::string_view, bool> counts_family;
  Event event{.pmu = &pmu};
  for (const catalog::Table& table : model != nullptr ? model->tables() : std::span<const catalog::Table>()) {
    for (const catalog::EventRow row : table.events()) {
      if (!sieve.passes(row)) continue;
      const auto [known, added] = counts_family.try_emplace(row.pmu());
      if (added) {
        const auto pmus = pmus_of_row(platform, row);
        known->second = std::find(pmus.begin(), pmus.end(), &pmu) != pmus.end();
      }
      event.config = {};
      if (!known->second || !apply_row(event, row)) continue;
      const auto has_name = [&](const catalog::Table& earlier) {
        return earlier.find_event(row.name()).has_value();
      };
      const bool outvoted = std::any_of(model->tables().data(), &table, has_name);
      visit(Naming{.name = row.name(), .row = row, .source = table.source(), .outvoted = outvoted},
            event.config);
    }
  }
  for (const Alias& alias : pmu.aliases) {
    event.config = {};
    if (apply_alias(event, alias)) visit(Naming{.name = alias.name}, event.config);
  }
}

}  // namespace

CodeSieve::CodeSieve(const Pmu& pmu, const Config& config) {
  constexpr std::uint64_t kLowByte = 0xff;
  if (const Field* select = pmu.field("event"); select != nullptr && select->word == 0)
    absent_ = ~select->get(config) & kLowByte;
}

bool CodeSieve::passes(catalog::EventRow row) const {
  for (const catalog::Term term : row.terms()) {
    if (term.field == "event") return (term.value & absent_) == 0;
  }
  return true;
}

std::vector<FieldValue> fields_of(const Pmu& pmu, const Config& config) {
  Config wanted = config;
  const Field* select = pmu.field("event");
  wanted[0] |= select != nullptr && select->word == 0 ? select->mask : 0;  // Code 0 is a code too.
  std::vector<FieldValue> fields = fields_covering(pmu, config, wanted);
  if (fields.empty()) fields.push_back({kWordNames[0], 0});
  return fields;
}

std::string spell_fields(const Pmu& pmu, std::span<const FieldValue> fields) {
  std::string text;
  for (const auto& [name, value] : fields) {
    const Field* field = pmu.field(name);
    text.append(text.empty() ? "" : ",").append(name);
    if (field != nullptr && field->largest() == 1 && value == 1) continue;
    const bool is_amount = name == "cmask" || name == "thresh" || name == "ldlat" || name == "threshold";
    text += is_amount ? format("={}", value) : format("={:#x}", value);
  }
  return text;
}

std::string spell_bits(const Event& event) {
  const std::string letters = modifier_letters(event.modifiers);
  const std::string period = event.period      ? format("period={}", *event.period)
                             : event.frequency ? format("freq={}", *event.frequency)
                                               : "";
  if (event.kind == EventKind::native || event.name.empty()) {
    return format("{}/{}{}{}/{}", event.pmu->family,
                  spell_fields(*event.pmu, fields_of(*event.pmu, event.config)), period.empty() ? "" : ",",
                  period, letters);
  }
  if (!period.empty()) return format("{}/{}/{}", event.name, period, letters);
  return letters.empty() ? event.name : format("{}:{}", event.name, letters);
}

std::vector<Naming> names_of(const Platform& platform, const Pmu& pmu, const Config& config) {
  const std::uint64_t selector = selector_mask(pmu, true);
  std::vector<Naming> names;
  for_each_name(platform, pmu, config, [&](Naming naming, const Config& own) {
    if (((own[0] ^ config[0]) & selector) != 0) return;
    Config differing{};
    for (std::size_t word = 0; word < own.size(); ++word) differing[word] = own[word] ^ config[word];
    naming.extra = fields_covering(pmu, config, differing);
    for (const FieldValue& value : naming.extra) {
      const Field* field = pmu.field(value.name);
      naming.overrides |=
          field == nullptr ? own.at(config_word(value.name).value_or(0)) != 0 : field->get(own) != 0;
    }
    names.push_back(std::move(naming));
  });
  const auto rank = [](const Naming& naming) {
    const bool deprecated = naming.row && naming.row->attribute("Deprecated") == "1";
    return std::tuple(naming.overrides, naming.outvoted, naming.extra.size(), deprecated);
  };
  std::stable_sort(names.begin(), names.end(),
                   [&](const Naming& a, const Naming& b) { return rank(a) < rank(b); });
  if (!names.empty() && !names.front().outvoted)
    std::erase_if(names, [](const Naming& naming) { return naming.outvoted; });
  return names;
}

std::vector<std::string_view> mask_parts(const Platform& platform, const Pmu& pmu, const Config& config) {
  const std::uint64_t code = selector_mask(pmu, false);
  const std::uint64_t mask = selector_mask(pmu, true) & ~code;
  std::vector<std::pair<std::uint64_t, std::string_view>> parts;
  for_each_name(platform, pmu, config, [&](const Naming& naming, const Config& own) {
    const bool inside = (own[0] & ~(config[0] & (code | mask))) == 0 && own[1] == 0 && !naming.outvoted;
    if (inside && ((own[0] ^ config[0]) & code) == 0) parts.emplace_back(own[0] & mask, naming.name);
  });
  std::stable_sort(parts.begin(), parts.end(), [](const auto& a, const auto& b) {
    return std::popcount(a.first) > std::popcount(b.first);
  });
  std::vector<std::string_view> names;
  std::uint64_t missing = config[0] & mask;
  for (const auto& [bits, name] : parts) {
    if ((bits & missing) != 0) names.push_back(name);
    missing &= ~bits;
  }
  return missing == 0 ? names : std::vector<std::string_view>();
}

std::string_view code_name(const Platform& platform, const Pmu& pmu, const Config& config) {
  std::string_view name;
  for_each_name(platform, pmu, config, [&](const Naming& naming, const Config& own) {
    if (name.empty() && naming.row && ((own[0] ^ config[0]) & selector_mask(pmu, false)) == 0)
      name = cut(naming.name, '.').first;
  });
  return name;
}

bool same_meaning(std::span<const Event> a, std::span<const Event> b) {
  // The dialects differ on whether choosing user or kernel mode leaves out the hypervisor's.
  const auto essential = [](Modifiers modifiers) {
    modifiers.levels_given = false;
    modifiers.exclude_hv = false;
    return modifiers;
  };
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [&](const Event& x, const Event& y) {
    return x.pmu->name == y.pmu->name && x.kind == y.kind && x.config == y.config &&
           (x.kind != EventKind::generic || x.type == y.type) && x.breakpoint_type == y.breakpoint_type &&
           essential(x.modifiers) == essential(y.modifiers) && x.period == y.period &&
           x.frequency == y.frequency;
  });
}

}  // namespace pmukit
