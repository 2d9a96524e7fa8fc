// Rules about an event that two sources both have.
#include <algorithm>
#include <unordered_map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "tools/lint/rules.hpp"

namespace pmukit::lint {
namespace {

/// Intel's uncore keeps ExtSel here, even on boxes whose `event` field leaves it out.
constexpr std::uint64_t kExtSelBit = std::uint64_t{1} << 21;

/// The bits of config that extend the 8 bits of the event select and the unit mask.
std::uint64_t extension_bits(const Pmu& pmu) {
  std::uint64_t bits = pmu.kind == PmuKind::uncore ? kExtSelBit : 0;
  const Field* umask = pmu.field("umask");
  const Field* event = pmu.field("event");
  if (umask != nullptr && umask->word == 0) bits |= umask->mask | (event != nullptr ? event->mask : 0);
  return bits & ~std::uint64_t{0xffff};
}

/// How `part` falls short of `whole`, if it is only by bits that a copy is apt to lose.
std::optional<Rule> loss(const Config& part, const Config& whole, const Pmu& pmu) {
  if (std::equal(part.begin() + 1, part.end(), whole.begin() + 1) &&
      part[0] == (whole[0] & (part[0] | ~extension_bits(pmu)))) {
    return Rule::lost_extension_bit;
  }
  for (std::size_t word = 0; word < part.size(); ++word) {
    if (part[word] != whole[word] && part[word] != (whole[word] & 0xffffffff)) return std::nullopt;
  }
  return Rule::truncated_code;
}

void compare_rows(Findings& out, const Entry& ours, const Entry& theirs) {
  const auto& our_bits = ours.config;
  const auto& their_bits = theirs.config;
  const bool has_bits = ours.has_bits() && theirs.has_bits() && ours.pmu == theirs.pmu;
  if (has_bits ? *our_bits == *their_bits : ours.encoding() == theirs.encoding()) return;
  // Intel names the registers that may filter an event, and leaves their values to the user.
  const auto is_unfiltered = [](const Entry& entry) {
    return !entry.row.attribute("FilterFields").empty() && (*entry.config)[1] == 0;
  };
  if (has_bits && (*our_bits)[0] == (*their_bits)[0] && (is_unfiltered(ours) || is_unfiltered(theirs)))
    return;
  Finding finding = finding_on(
      ours, Rule::disagreement,
      format("it is {} here, but {} at {}:{}", has_bits ? code_text(*our_bits) : ours.encoding(),
             has_bits ? code_text(*their_bits) : theirs.encoding(), theirs.row.file(), theirs.row.line()));
  if (const auto rule = has_bits ? loss(*our_bits, *their_bits, *ours.pmu) : std::nullopt) {
    finding.rule = *rule;
    finding.severity = Severity::error;
    finding.message +=
        *rule == Rule::truncated_code ? ": the code was cut to 32 bits" : ": an extension bit was lost";
  } else if (const auto reverse = has_bits ? loss(*their_bits, *our_bits, *ours.pmu) : std::nullopt) {
    finding.rule = *reverse;
    finding.severity = Severity::warning;
    finding.message += ": it is the other source that lacks bits";
  } else if (!ours.row.attribute("Corrected").empty()) {
    finding.severity = Severity::warning;
  }
  out.push_back(std::move(finding));
}

/// OProfile writes `event_mask` for an event that has only one mask. Core types keep their names apart.
std::string comparison_key(const Entry& entry) {
  std::string name = to_lower(entry.row.name());
  std::replace(name.begin(), name.end(), '.', '_');
  return format(
      "{}/{}",
      entry.row.pmu().starts_with("cpu") ? (entry.pmu != nullptr ? entry.pmu->name : entry.row.pmu()) : "",
      name);
}

}  // namespace

std::size_t compare_sources(Findings& out, Entries ours, Entries theirs) {
  std::unordered_map<std::string, const Entry*> by_key;
  std::unordered_map<std::string, const Entry*> by_name;
  for (const Entry& entry : theirs) {
    by_key.emplace(comparison_key(entry), &entry);
    by_name.emplace(comparison_key(entry) + to_lower(entry.row.name()), &entry);
  }
  std::size_t compared = 0;
  for (const Entry& entry : ours) {
    const auto alike = by_key.find(comparison_key(entry));
    if (alike == by_key.end()) continue;
    const auto same = by_name.find(alike->first + to_lower(entry.row.name()));
    compare_rows(out, entry, same != by_name.end() ? *same->second : *alike->second);
    ++compared;
  }
  return compared;
}

}  // namespace pmukit::lint
