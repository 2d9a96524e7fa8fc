#include "events/encode/naming.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/code_index.hpp"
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
  const bool offcore = is_offcore_response(pmu, config);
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

Naming naming_for(const Pmu& pmu, const Config& config, const NamedCode& named) {
  Naming naming{.name = named.name, .row = named.row, .source = named.source, .outvoted = named.outvoted};
  if (named.config == config) return naming;
  Config differing{};
  for (std::size_t word = 0; word < config.size(); ++word)
    differing[word] = named.config[word] ^ config[word];
  naming.extra = fields_covering(pmu, config, differing);
  for (const FieldValue& value : naming.extra) {
    const Field* field = pmu.field(value.name);
    const std::uint64_t own =
        field != nullptr ? field->get(named.config) : named.config.at(config_word(value.name).value_or(0));
    naming.overrides = naming.overrides || own != 0;
  }
  return naming;
}

/// A quick test that most names which override fail: they set a bit that `config` lacks.
bool has_only_bits_of(const Config& own, const Config& config) {
  return ((own[0] & ~config[0]) | (own[1] & ~config[1]) | (own[2] & ~config[2]) | (own[3] & ~config[3])) == 0;
}

}  // namespace

bool is_offcore_response(const Pmu& pmu, const Config& config) {
  const std::uint64_t code = config[0] & 0xff;
  return (code == 0xb7 || code == 0xbb || code == 0x2a || code == 0x2b) &&
         pmu.field("offcore_rsp") != nullptr;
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
  const std::span<const NamedCode> candidates = names_with_code(platform, pmu, config);
  const auto has_selector = [&](const NamedCode& named) {
    return ((named.config[0] ^ config[0]) & selector) == 0;
  };
  for (const NamedCode& named : candidates) {
    if (has_only_bits_of(named.config, config) && has_selector(named))
      names.push_back(naming_for(pmu, config, named));
  }
  std::erase_if(names, [](const Naming& naming) { return naming.overrides; });
  if (names.empty()) {
    // Thousands of offcore names differ only in their response, and any of them is as near as another.
    const std::size_t most = is_offcore_response(pmu, config) ? 4 : candidates.size();
    for (const NamedCode& named : candidates) {
      if (names.size() == most) break;
      if (has_selector(named)) names.push_back(naming_for(pmu, config, named));
    }
  }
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
  for (const NamedCode& named : names_with_code(platform, pmu, config)) {
    const Config& own = named.config;
    const bool inside = (own[0] & ~(config[0] & (code | mask))) == 0 && own[1] == 0 && !named.outvoted;
    if (inside && ((own[0] ^ config[0]) & code) == 0) parts.emplace_back(own[0] & mask, named.name);
  }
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
  const std::uint64_t code = selector_mask(pmu, false);
  for (const NamedCode& named : names_with_code(platform, pmu, config)) {
    if (named.row && ((named.config[0] ^ config[0]) & code) == 0) return cut(named.name, '.').first;
  }
  return {};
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
