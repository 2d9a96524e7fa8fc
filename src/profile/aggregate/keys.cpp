#include "profile/aggregate/keys.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::profile {
namespace {

/// In the order of the enumeration.
constexpr std::array<std::string_view, 26> kKeyNames = {
    "symbol",     "dso",          "srcline",     "comm",       "pid",      "tid",    "cpu",
    "rank",       "time",         "symbol_from", "symbol_to",  "dso_from", "dso_to", "srcline_from",
    "srcline_to", "addr_from",    "addr_to",     "op",         "mem",      "snoop",  "tlb",
    "locked",     "symbol_daddr", "dso_daddr",   "dcacheline", "daddr"};
constexpr std::array<std::pair<std::string_view, Key>, 6> kKeyAliases = {{
    {"sym", Key::symbol},
    {"library", Key::dso},
    {"line", Key::srcline},
    {"process", Key::pid},
    {"thread", Key::tid},
    {"variable", Key::symbol_daddr},
}};

std::optional<Key> key_named(std::string_view word) {
  for (std::size_t i = 0; i < kKeyNames.size(); ++i) {
    if (same_name(kKeyNames[i], word)) return static_cast<Key>(i);
  }
  for (const auto& [alias, key] : kKeyAliases) {
    if (same_name(alias, word)) return key;
  }
  return std::nullopt;
}

}  // namespace

std::string_view to_string(Key key) { return kKeyNames[static_cast<std::size_t>(key)]; }

bool has_key(std::span<const Key> keys, Key key) { return std::ranges::find(keys, key) != keys.end(); }

Result<std::vector<Key>> parse_keys(std::string_view list) {
  const auto choices = [] { return "use " + join(kKeyNames, ", "); };
  std::vector<Key> keys;
  for (const std::string_view word : split(list, ',')) {
    const std::optional<Key> known = key_named(word);
    if (!known) return fail(ErrorKind::usage, format("unknown sort key '{}'", word), choices());
    if (!has_key(keys, *known)) keys.push_back(*known);
  }
  if (keys.empty()) return fail(ErrorKind::usage, "no sort key", choices());
  if (has_key(keys, Key::symbol) && !has_key(keys, Key::dso)) keys.push_back(Key::dso);
  return keys;
}

}  // namespace pmukit::profile
