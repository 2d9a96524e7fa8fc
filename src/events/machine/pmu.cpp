#include "events/machine/pmu.hpp"

#include <algorithm>
#include <bit>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit {
namespace {

constexpr std::uint64_t low_bits(int count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

/// Calls `visit(first, width)` for each run of set bits, lowest first.
template <class Visit>
void for_each_run(std::uint64_t mask, Visit visit) {
  while (mask != 0) {
    const int first = std::countr_zero(mask);
    const int width = std::countr_one(mask >> first);
    visit(first, width);
    mask &= ~(low_bits(width) << first);
  }
}

/// Whether `suffix` numbers a box: "0", "_12", or an address such as "_27f000".
bool is_box_number(std::string_view suffix) {
  if (suffix.starts_with('_')) suffix.remove_prefix(1);
  if (suffix.empty()) return false;
  // Up to two hex digits may be part of a name, as in cpum_cf and amd_df.
  return suffix.size() > 2 ? std::all_of(suffix.begin(), suffix.end(), is_hex_digit)
                           : std::all_of(suffix.begin(), suffix.end(), is_digit);
}

bool selects_whole_name(std::string_view pattern, std::string_view name) {
  if (is_glob(pattern)) return matches_glob(pattern, name);
  // "hisi_sccl,l3c" selects "hisi_sccl1_l3c0": each part is followed by a number.
  const auto [part, rest] = cut(pattern, ',');
  if (!same_name(name.substr(0, part.size()), part)) return false;
  const std::string_view suffix = name.substr(part.size());
  if (!rest.empty()) return selects_whole_name(rest, cut(suffix, '_').second);
  // "uncore_imc_1" is a box, not the family of "uncore_imc_10".
  return suffix.empty() || (is_box_number(suffix) && (suffix[0] == '_' || !is_digit(part.back())));
}

}  // namespace

Result<Field> Field::parse(std::string_view name, std::string_view layout) {
  constexpr std::array<std::string_view, 4> kWords = {"config", "config1", "config2", "config3"};
  const auto [word, ranges] = cut(trim(layout), ':');
  const auto* const found = std::find(kWords.begin(), kWords.end(), word);
  const Result<CpuList> bits = parse_cpu_list(ranges);
  if (found == kWords.end() || !bits || bits->empty() || bits->back() > 63) {
    return fail(ErrorKind::bad_input, format("the format of '{}' is '{}'", name, trim(layout)),
                "it should be like config:0-7 or config1:0-7,32-35");
  }
  Field field{.name = std::string(name), .word = static_cast<std::uint8_t>(found - kWords.begin())};
  for (const int bit : *bits) field.mask |= std::uint64_t{1} << bit;
  return field;
}

std::string Field::layout() const {
  std::string out = word == 0 ? "config" : format("config{}", word);
  char separator = ':';
  for_each_run(mask, [&](int first, int width) {
    append(out, "{}{}", std::exchange(separator, ','), first);
    if (width > 1) append(out, "-{}", first + width - 1);
  });
  return out;
}

std::uint64_t Field::largest() const { return low_bits(std::popcount(mask)); }

std::uint64_t Field::get(const Config& config) const {
  std::uint64_t value = 0;
  int filled = 0;
  for_each_run(mask, [&](int first, int width) {
    value |= (config[word] >> first & low_bits(width)) << filled;
    filled += width;
  });
  return value;
}

bool Field::set(Config& config, std::uint64_t value) const {
  std::uint64_t bits = 0;
  for_each_run(mask, [&](int first, int width) {
    bits |= (value & low_bits(width)) << first;
    value = width == 64 ? 0 : value >> width;
  });
  if (value != 0) return false;
  config[word] = (config[word] & ~mask) | bits;
  return true;
}

const Field* Pmu::field(std::string_view field_name) const {
  const auto same_letter = [](char a, char b) { return a == b || to_lower(a) == to_lower(b); };
  for (const Field& candidate : fields) {
    // The names are too short for memcmp to pay.
    if (std::ranges::equal(candidate.name, field_name, same_letter)) return &candidate;
  }
  return nullptr;
}

const Alias* Pmu::alias(std::string_view alias_name) const {
  for (const Alias& candidate : aliases) {
    if (same_name(candidate.name, alias_name)) return &candidate;
  }
  return nullptr;
}

std::string_view Pmu::capability(std::string_view key) const {
  for (const auto& [candidate, value] : capabilities) {
    if (same_name(candidate, key)) return value;
  }
  return {};
}

std::string_view pmu_family(std::string_view name) {
  const std::size_t last = name.rfind('_');
  return last != std::string_view::npos && is_box_number(name.substr(last)) ? name.substr(0, last) : name;
}

bool selects_pmu(std::string_view pattern, std::string_view name) {
  constexpr std::string_view kUncore = "uncore_";
  if (pattern.empty() || pattern.starts_with(',')) return false;
  return selects_whole_name(pattern, name) ||
         (name.starts_with(kUncore) && selects_whole_name(pattern, name.substr(kUncore.size())));
}

std::string_view to_string(PmuKind kind) {
  return kind == PmuKind::core ? "core" : kind == PmuKind::uncore ? "uncore" : "software";
}

}  // namespace pmukit
