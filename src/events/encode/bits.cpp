// Rows, aliases and fields become the bits of one event.
#include <linux/perf_event.h>

#include <algorithm>
#include <bit>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "events/encode/resolve.hpp"
#include "events/spec/perf_syntax.hpp"

namespace pmukit {
namespace {

Failure missing_field(const Pmu& pmu, std::string_view field) {
  if (pmu.fault) return fail(*pmu.fault);
  if (std::ranges::any_of(pmu.newer_fields, [&](std::string_view name) { return same_name(name, field); })) {
    return fail(
        ErrorKind::unsupported,
        format("the {} PMU has '{}' in a word after config3, which pmukit can't set", pmu.name, field),
        "leave that term out");
  }
  if (!pmu.type && pmu.fields.empty()) {
    return fail(ErrorKind::no_pmu,
                format("this machine has no {} PMU, and the catalog doesn't describe its field '{}'",
                       pmu.name, field),
                "name a model with --cpu, or a machine that has the PMU with --sysroot");
  }
  Suggester suggester(field);
  std::vector<std::string_view> names;
  for (const Field& known : pmu.fields) suggester.consider(names.emplace_back(known.name));
  const std::string_view whole_words = "config, config1 and config2";
  return fail(ErrorKind::unsupported, format("the {} PMU has no field '{}'", pmu.name, field),
              suggester.remedy(names.empty() ? format("it takes only {}", whole_words)
                                             : format("its fields are {}", join(names, ", "))));
}

Failure refused(const Pmu& pmu, catalog::EventRow row, std::string_view why) {
  std::vector<std::string> terms;
  for (const catalog::Term term : row.terms()) terms.push_back(format("{}={}", term.field, hex(term.value)));
  if (why.ends_with('.')) why.remove_suffix(1);
  return fail(ErrorKind::unsupported, format("{} would give a wrong count. {}", row.name(), why),
              format("to count the table's bits all the same, write {}/{}/", pmu.family, join(terms, ",")));
}

/// A table's or a driver's term. A whole word adds to the fields, and a zero needs no field.
Result<void> add_term(Event& event, std::string_view key, std::uint64_t value) {
  if (value == 0) return {};
  Config bits{};
  if (const Field* field = event.pmu->field(key); field != nullptr && field->set(bits, value)) {
    event.config[field->word] |= bits[field->word];
    return {};
  }
  const auto word = config_word(key);
  if (!word) return set_field(event, key, value);  // It says what is wrong.
  event.config.at(*word) |= value;
  return {};
}

}  // namespace

std::optional<std::size_t> config_word(std::string_view key) {
  constexpr std::string_view kWord = "config";
  if (key.size() > kWord.size() + 1 || !same_name(key.substr(0, kWord.size()), kWord)) return std::nullopt;
  if (key.size() == kWord.size()) return 0;
  return key.back() >= '1' && key.back() <= '3' ? std::optional<std::size_t>(key.back() - '0') : std::nullopt;
}

Result<void> set_field(Event& event, std::string_view field, std::uint64_t value) {
  const Field* known = event.pmu->field(field);
  if (known == nullptr) return missing_field(*event.pmu, field);
  if (known->set(event.config, value)) return {};
  return fail(ErrorKind::usage,
              format("{}={} doesn't fit the {}-bit field of the {} PMU", known->name, hex(value),
                     std::popcount(known->mask), event.pmu->name),
              format("the largest value is {} ({})", hex(known->largest()), known->largest()));
}

Event& append_blank(Events& out, const Pmu& pmu) {
  Event& event = out.emplace_back();
  event.pmu = &pmu;
  event.type = pmu.type;
  return event;
}

Result<void> apply_row(Event& event, catalog::EventRow row) {
  if (event.pmu->fault) return fail(*event.pmu->fault);
  if (const std::string_view why = row.attribute("Refused"); !why.empty())
    return refused(*event.pmu, row, why);
  event.name = std::string(row.name());
  event.row = row;
  for (const catalog::Term term : row.terms()) PMUKIT_TRY(add_term(event, term.field, term.value));
  event.scale = row.scale();
  if (!row.unit().empty()) event.unit = row.unit();
  // Each CPU of a cpumask has a counter of its own, whatever the table says.
  event.per_package =
      event.pmu->kind != PmuKind::core && event.pmu->cpus.empty() && row.attribute("PerPkg") == "1";
  return {};
}

Result<void> apply_alias(Event& event, const Alias& alias) {
  if (event.pmu->fault) return fail(*event.pmu->fault);
  const auto malformed = [&] {
    return fail(ErrorKind::bad_input,
                format("the {} PMU defines '{}' as '{}', which can't be read", event.pmu->name, alias.name,
                       alias.terms),
                "give the event's terms instead of its name");
  };
  const auto terms = parse_terms(alias.terms);
  if (!terms) return malformed();
  for (const TermSyntax& term : *terms) {
    if (term.value == "?") {
      event.options.emplace_back(term.key, "?");
      continue;
    }
    const auto value = term.value ? parse_unsigned(*term.value) : 1;
    if (!value) return malformed();
    if (term.key != "period") PMUKIT_TRY(add_term(event, term.key, *value));
  }
  event.name = alias.name;
  event.scale = alias.scale;
  event.unit = alias.unit;
  event.per_package = alias.per_package;
  event.snapshot = alias.snapshot;
  return {};
}

}  // namespace pmukit
