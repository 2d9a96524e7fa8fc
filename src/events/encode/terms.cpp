#include "events/encode/terms.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "events/encode/resolve.hpp"

namespace pmukit {
namespace {

/// The terms that set no bits and that the encoder only passes on.
constexpr auto kPassedOn =
    std::to_array<std::string_view>({"branch_type", "time", "call-graph", "stack-size", "max-stack", "nr",
                                     "inherit", "no-inherit", "overwrite", "no-overwrite", "percore",
                                     "aux-output", "aux-action", "aux-sample-size", "metric-id", "cpu"});

bool is_passed_on(std::string_view key) {
  const auto is_key = [&](std::string_view known) { return same_name(known, key); };
  return key.starts_with('@') || std::any_of(kPassedOn.begin(), kPassedOn.end(), is_key);
}

bool is_setting(std::string_view key) {
  return same_name(key, "name") || same_name(key, "period") || same_name(key, "freq") || is_passed_on(key);
}

Result<std::uint64_t> number_of(const TermSyntax& term) {
  if (const auto value = term.value ? parse_unsigned(*term.value) : 1) return *value;
  return fail(ErrorKind::usage,
              format("{}={} is not a number of at most 64 bits", term.key, term.value.value_or("")),
              "write it in decimal, or in hexadecimal after 0x");
}

bool is_raw_term(const Pmu& pmu, const TermSyntax& term) {
  return !term.value && is_raw_code(term.key) && pmu.field(term.key) == nullptr;
}

Result<void> check_repeats(std::span<const TermSyntax> terms) {
  constexpr std::size_t kMostTerms = 256;
  if (terms.size() > kMostTerms)
    return fail(ErrorKind::limit, format("an event takes at most {} terms", kMostTerms));
  for (auto term = terms.begin(); term != terms.end(); ++term) {
    for (auto earlier = terms.begin(); earlier != term; ++earlier) {
      const bool both_raw = is_raw_code(term->key) && is_raw_code(earlier->key) && term->key != earlier->key;
      if (!both_raw && (!same_name(term->key, earlier->key) || term->value == earlier->value)) continue;
      return fail(ErrorKind::usage,
                  format("'{}' is given twice, with different values", both_raw ? "config" : term->key),
                  "keep one");
    }
  }
  return {};
}

Result<void> apply_setting(Event& event, const TermSyntax& term) {
  if (is_passed_on(term.key)) {
    event.options.emplace_back(to_lower(term.key), term.value.value_or("1"));
  } else if (!term.value) {
    return fail(ErrorKind::usage, format("the term '{}' has no value", term.key),
                format("write {}=VALUE", term.key));
  } else if (same_name(term.key, "name")) {
    event.label = *term.value;
  } else {
    (same_name(term.key, "period") ? event.period : event.frequency) = PMUKIT_TRY(number_of(term));
  }
  return {};
}

/// The bits that say which event it is, as opposed to how it is filtered.
std::uint64_t identity_bits(const Event& event) {
  const Field* select = event.pmu->field("event");
  const Field* mask = event.pmu->field("umask");
  if (select == nullptr) return event.config[0];
  return event.config[0] & (select->mask | (mask != nullptr && mask->word == 0 ? mask->mask : 0));
}

/// The event that a term names on this PMU, if it is no field, setting or raw code.
std::string_view event_named_by(const Pmu& pmu, const TermSyntax& term) {
  if (term.value) return same_name(term.key, "event") && is_letter(term.value->front()) ? *term.value : "";
  const bool known = pmu.field(term.key) != nullptr || config_word(term.key) || is_setting(term.key);
  return known || (is_raw_code(term.key) && pmu.alias(term.key) == nullptr) ? "" : term.key;
}

Failure unknown_on_pmu(const Platform& platform, const Pmu& pmu, std::string_view name) {
  Suggester suggester(name);
  for (const Alias& alias : pmu.aliases) suggester.consider(alias.name);
  for (const Field& field : pmu.fields) suggester.consider(field.name);
  const auto row = platform.model() ? platform.model()->find_event(name) : std::nullopt;
  if (!row && suggester.nearest().empty()) {
    Error error = explain_unknown(platform, unknown_name(name).value());
    if (error.kind != ErrorKind::unknown_event || pmu.kind == PmuKind::core) return fail(std::move(error));
  }
  return fail(row ? ErrorKind::other_cpu : ErrorKind::unknown_event,
              format("the {} PMU has no event or field '{}'", pmu.family, name),
              row ? format("it is an event of {}", row->pmu())
                  : suggester.remedy(format("`pmukit list {}` shows its events", pmu.family)));
}

}  // namespace

Result<void> apply_terms(Event& event, std::span<const TermSyntax> terms) {
  PMUKIT_TRY(check_repeats(terms));
  const Config named = event.config;
  const std::uint64_t identity = identity_bits(event);
  for (const TermSyntax& term : terms) {
    if (const auto word = config_word(term.key)) event.config.at(*word) = PMUKIT_TRY(number_of(term));
    if (is_raw_term(*event.pmu, term)) event.config[0] = PMUKIT_TRY(parse_raw_code(term.key));
  }
  for (const TermSyntax& term : terms) {
    if (config_word(term.key) || is_raw_term(*event.pmu, term)) continue;
    if (event.pmu->field(term.key) == nullptr && is_setting(term.key)) {
      PMUKIT_TRY(apply_setting(event, term));
      continue;
    }
    PMUKIT_TRY(set_field(event, term.key, PMUKIT_TRY(number_of(term))));
    std::erase_if(event.options, [&](const auto& option) { return same_name(option.first, term.key); });
  }
  if (event.kind != EventKind::native && event.config[0] != named[0]) {
    return fail(ErrorKind::usage,
                format("the kernel chooses the code of '{}', so terms can't change it", event.name),
                format("give the terms to the native event, which `pmukit explain {}` names", event.name));
  }
  if (event.period && event.frequency)
    return fail(ErrorKind::usage, "it has both a period and a frequency", "keep one");
  if (identity_bits(event) != identity && event.row) {  // It has become another event.
    event.name.clear();
    event.row.reset();
  }
  return {};
}

Result<void> append_pmu_events(Events& out, const Platform& platform, std::span<const Pmu* const> pmus,
                               std::vector<TermSyntax> terms) {
  std::string_view name;
  for (auto term = terms.begin(); term != terms.end();) {
    const std::string_view named = event_named_by(*pmus.front(), *term);
    if (!named.empty() && !name.empty()) {
      Events scratch;
      for (const std::string_view word : {name, named}) {
        if (!PMUKIT_TRY(append_named(scratch, platform, word, pmus.front())))
          return unknown_on_pmu(platform, *pmus.front(), word);
      }
      return fail(ErrorKind::usage, format("it names two events, '{}' and '{}'", name, named),
                  "write each by itself");
    }
    if (!named.empty()) name = named;
    term = named.empty() ? term + 1 : terms.erase(term);
  }
  const std::size_t start = out.size();
  for (const Pmu* pmu : pmus) {
    if (pmu->fault) return fail(*pmu->fault);
    if (name.empty()) {
      append_blank(out, *pmu);
    } else if (!PMUKIT_TRY(append_named(out, platform, name, pmu))) {
      continue;
    }
    PMUKIT_TRY(apply_terms(out.back(), terms));
    settle_builtin(out.back(), platform);
  }
  if (out.size() == start) return unknown_on_pmu(platform, *pmus.front(), name);
  return {};
}

Result<void> check_parameters(const Event& event) {
  for (const auto& [key, value] : event.options) {
    if (value != "?") continue;
    return fail(ErrorKind::usage, format("'{}' needs a value for '{}'", event.name, key),
                format("write {}/{},{}=VALUE/", event.pmu->name, event.name, key));
  }
  return {};
}

void settle_builtin(Event& event, const Platform& platform) {
  if (event.pmu == &platform.builtin(BuiltinPmu::tracepoint)) event.kind = EventKind::tracepoint;
  const bool tool = event.pmu == &platform.builtin(BuiltinPmu::tool);
  if (!tool && event.pmu != &platform.builtin(BuiltinPmu::software)) return;
  const Symbol* symbol = find_symbol(tool ? EventKind::tool : EventKind::software, event.config[0]);
  if (!tool) event.kind = EventKind::software;
  if (symbol == nullptr) return;
  Events plain;
  append_symbol(plain, platform, *symbol);
  event.kind = symbol->kind;
  event.name = symbol->name;
  event.unit = plain.front().unit;
}

}  // namespace pmukit
