// FreeBSD's dialect: [class-]name{,qualifier[=value]}.
#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "events/encode/dialects.hpp"
#include "events/encode/resolve.hpp"

namespace pmukit {
namespace {

/// libpmc takes a space, a dot, an underscore and a dash for one another.
char fold_punctuation(char c) { return c == ' ' || c == '.' || c == '_' ? '-' : to_lower(c); }

bool same_loosely(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](char x, char y) { return fold_punctuation(x) == fold_punctuation(y); });
}

Result<bool> append_loosely(Events& out, const Platform& platform, std::string_view name) {
  if (PMUKIT_TRY(append_named(out, platform, name))) return true;
  if (PMUKIT_TRY(append_tool_name(out, platform, "names", "pmcstat", name))) return true;
  for (const catalog::Table& table : platform.model()->tables()) {
    for (const catalog::EventRow row : table.events()) {
      if (same_loosely(row.name(), name)) return append_named(out, platform, row.name());
    }
  }
  return false;
}

Result<void> append_pmcstat_name(Events& out, const Platform& platform, std::string_view name,
                                 bool has_response) {
  constexpr auto kClasses = std::to_array<std::string_view>(
      {"iap", "iaf", "ucp", "ucf", "k7", "k8", "tsc", "armv7", "armv8", "power8"});
  const auto [prefix, rest] = cut(name, '-');
  const auto is_prefix = [&, prefix = prefix](std::string_view known) { return same_name(known, prefix); };
  if (!rest.empty() && std::any_of(kClasses.begin(), kClasses.end(), is_prefix)) name = rest;
  if (has_response && PMUKIT_TRY(append_tool_name(out, platform, "needs_response", "pmcstat", name)))
    return {};
  if (PMUKIT_TRY(append_loosely(out, platform, name))) return {};
  return unknown_name(name);
}

Result<std::uint64_t> sum_of_words(catalog::Node qualifier, std::string_view key, std::string_view value) {
  if (value.empty())
    return fail(ErrorKind::usage, format("'{}' needs a value", key), format("write ,{}=VALUE", key));
  const catalog::Node words = qualifier["words"];
  std::uint64_t sum = 0;
  for (const std::string_view word : split(value, '+')) {
    if (const auto bits = words[word].integer()) {
      sum |= *bits;
      continue;
    }
    // Cache states are written as one run of letters.
    const auto is_word = [&](char letter) { return static_cast<bool>(words[std::string_view(&letter, 1)]); };
    if (!std::all_of(word.begin(), word.end(), is_word)) {
      std::vector<std::string_view> known;
      Suggester suggester(word);
      for (const catalog::Node node : words.children()) suggester.consider(known.emplace_back(node.key()));
      return fail(ErrorKind::usage, format("'{}' is not a value of {}=", word, key),
                  suggester.remedy(format("the values are {}", join(known, ", "))));
    }
    for (const char letter : word) sum |= words[std::string_view(&letter, 1)].integer().value_or(0);
  }
  return sum;
}

/// A qualifier that only some models have, such as `cachestate=`.
Result<void> apply_model_qualifier(Event& event, const Model& model, std::string_view key,
                                   std::string_view value) {
  bool elsewhere = false;
  for (const auto& file : model.catalogs()) {
    for (const catalog::Node qualifier : file->documents()["qualifier"].children()) {
      if (!same_name(qualifier["name"] ? qualifier["name"].text() : qualifier.key(), key)) continue;
      elsewhere = true;
      for (const catalog::Node name : qualifier["on"].children()) {
        if (name.text() != model.name() || event.pmu->kind != PmuKind::core) continue;
        std::uint64_t& word = event.config.at(qualifier["word"].integer().value_or(0) != 0 ? 1 : 0);
        word = (word & ~qualifier["bits"].integer().value_or(0)) |
               PMUKIT_TRY(sum_of_words(qualifier, key, value));
        return {};
      }
    }
  }
  if (elsewhere) {
    return fail(ErrorKind::other_cpu, format("pmcstat has no words for {}= on this CPU", key),
                "name the event's unit mask instead; `pmukit list` shows them");
  }
  return fail(ErrorKind::usage, format("'{}' is not one of pmcstat's qualifiers", key),
              "they are os, usr, edge, inv, anythread, cmask=, count=, mask= and rsp=");
}

/// AMD's `mask=a+b`: the unit masks of the event, joined.
Result<void> apply_mask_words(Event& event, const Platform& platform, std::string_view words) {
  if (const auto number = parse_c_unsigned(words)) return set_field(event, "umask", *number);
  const std::string base(cut(event.name, '.').first);
  std::uint64_t mask = 0;
  PMUKIT_TRY(set_field(event, "umask", 0));
  for (const std::string_view word : split(words, '+')) {
    Events part;
    const std::string name = format("{}.{}", base, word);
    if (!PMUKIT_TRY(append_loosely(part, platform, name))) return unknown_name(name);
    mask |= event.pmu->field("umask")->get(part.front().config);
  }
  return set_field(event, "umask", mask);
}

Result<void> apply_qualifier(Event& event, const Platform& platform, std::string_view key,
                             std::string_view value) {
  if (event.kind != EventKind::native) {
    return fail(ErrorKind::usage,
                format("the kernel chooses the code of '{}', so '{}' can't change it", event.name, key),
                format("qualify the native event, which `pmukit explain {}` names", event.name));
  }
  const bool any_thread = same_name(key, "anythread");
  if (any_thread || same_name(key, "edge") || same_name(key, "inv")) {
    if (!value.empty())
      return fail(ErrorKind::usage, format("'{}' takes no value", key), format("write ,{}", key));
    return set_field(event, any_thread ? "any" : key, 1);
  }
  const auto number = parse_c_unsigned(value);
  if (same_name(key, "cmask") || same_name(key, "count")) {
    if (!number)
      return fail(ErrorKind::usage, format("{}= needs a number, not '{}'", key, value), "write ,cmask=2");
    const bool has_threshold = event.pmu->field("cmask") == nullptr && event.pmu->field("thresh") != nullptr;
    return set_field(event, has_threshold ? "thresh" : "cmask", *number);
  }
  if (same_name(key, "rsp") && number) return set_field(event, "offcore_rsp", *number);
  if (same_name(key, "mask") && !value.empty()) return apply_mask_words(event, platform, value);
  return apply_model_qualifier(event, *platform.model(), key, value);
}

}  // namespace

Result<bool> append_tool_name(Events& out, const Platform& platform, std::string_view kind,
                              std::string_view tool, std::string_view name) {
  if (!platform.model()) return fail(platform.model().error());
  for (const catalog::Node entry : find_document(platform.model()->catalogs(), kind, tool).children()) {
    if (!same_loosely(entry.key(), name)) continue;
    const std::size_t start = out.size();
    if (!entry.is_branch()) return encode_perf(out, platform, entry.text()).has_value();
    for (const catalog::Node spec : entry.children()) {
      if (encode_perf(out, platform, spec.text())) return true;
      out.resize(start);
    }
  }
  return false;
}

void choose_levels(Modifiers& modifiers, bool user, bool kernel) {
  modifiers.levels_given = true;
  modifiers.exclude_user = !user;
  modifiers.exclude_kernel = !kernel;
  modifiers.exclude_hv = !user || !kernel;
}

Result<void> encode_pmcstat(Events& out, const Platform& platform, std::string_view spec) {
  const auto [name, qualifiers] = cut(spec, ',');
  const std::size_t start = out.size();
  const bool has_response = qualifiers.size() > 4 && contains_name(qualifiers, "rsp=");
  PMUKIT_TRY(append_pmcstat_name(out, platform, trim(name), has_response));
  if (!platform.model()) return fail(platform.model().error());
  const std::span<Event> events = std::span(out).subspan(start);
  bool user = false;
  bool kernel = false;
  for (std::string_view rest = qualifiers; !rest.empty(); rest = cut(rest, ',').second) {
    const auto [key, value] = cut(trim(cut(rest, ',').first), '=');
    if (key.empty())
      return fail(ErrorKind::usage, "a qualifier has no name", "write qualifiers as ,usr,cmask=2");
    const bool is_user = same_name(key, "usr");
    if (value.empty() && (is_user || same_name(key, "os"))) {
      user = user || is_user;
      kernel = kernel || !is_user;
      continue;
    }
    for (Event& event : events) PMUKIT_TRY(apply_qualifier(event, platform, key, value));
  }
  for (Event& event : events) {
    if (user || kernel) choose_levels(event.modifiers, user, kernel);
  }
  return {};
}

}  // namespace pmukit
