#include "profile/aggregate/keys.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::profile {
namespace {

/// Each key's own name comes first, in the order of the enumeration.
constexpr std::array<std::pair<std::string_view, Key>, 12> kKeyNames = {{
    {"symbol", Key::symbol},
    {"dso", Key::dso},
    {"srcline", Key::srcline},
    {"comm", Key::comm},
    {"pid", Key::pid},
    {"tid", Key::tid},
    {"cpu", Key::cpu},
    {"sym", Key::symbol},
    {"library", Key::dso},
    {"line", Key::srcline},
    {"process", Key::pid},
    {"thread", Key::tid},
}};

}  // namespace

std::string_view to_string(Key key) { return kKeyNames[static_cast<std::size_t>(key)].first; }

bool has_key(std::span<const Key> keys, Key key) { return std::ranges::find(keys, key) != keys.end(); }

Result<std::vector<Key>> parse_keys(std::string_view list) {
  constexpr const char* kChoices = "use symbol, dso, srcline, comm, pid, tid or cpu";
  std::vector<Key> keys;
  for (const std::string_view word : split(list, ',')) {
    const auto* known =
        std::ranges::find_if(kKeyNames, [&](const auto& name) { return same_name(name.first, word); });
    if (known == kKeyNames.end())
      return fail(ErrorKind::usage, format("unknown sort key '{}'", word), kChoices);
    if (!has_key(keys, known->second)) keys.push_back(known->second);
  }
  if (keys.empty()) return fail(ErrorKind::usage, "no sort key", kChoices);
  if (has_key(keys, Key::symbol) && !has_key(keys, Key::dso)) keys.push_back(Key::dso);
  return keys;
}

}  // namespace pmukit::profile
