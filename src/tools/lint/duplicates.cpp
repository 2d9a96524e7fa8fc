// Rules about rows that share an encoding or a name.
#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "tools/lint/rules.hpp"

namespace pmukit::lint {
namespace {

/// Past this many rows with one encoding, the rest are taken to be different without a look.
constexpr std::size_t kMostRowsCompared = 64;
/// A shorter description, such as "TBD" or "Cycles", says too little to show that two events are the same.
constexpr std::size_t kShortestTellingDescription = 16;
/// Endings that name a variant of an event: for a general counter, for precise sampling, with every unit
/// mask.
constexpr auto kVariantEndings = std::to_array<std::string_view>({"p", "ps", "pebs", "all", "any"});

/// The letters and digits alone, in lower case.
std::string bare_letters(std::string_view text) {
  std::string letters;
  for (const char c : text) {
    if (is_letter(c) || is_digit(c)) letters += to_lower(c);
  }
  return letters;
}

bool is_name_part(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

/// Whether `text` has `word` on its own, not as a part of a longer name.
bool mentions(const std::string& text, const std::string& word) {
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    const bool goes_on = is_name_part(text[end]) || (text[end] == '.' && is_name_part(text[end + 1]));
    if (!goes_on && (at == 0 || !is_name_part(text[at - 1]))) return true;
  }
  return false;
}

/// Whether `row` presents itself as another name for `other`.
bool claims_to_be(catalog::EventRow row, catalog::EventRow other) {
  const std::string text = to_lower(format("{} {}", row.description(), row.details()));
  const bool is_distinctive = other.name().find_first_of("._") != std::string_view::npos;
  if (text.find("alias to ") != std::string::npos ||
      (is_distinctive && mentions(text, to_lower(other.name()))))
    return true;
  const std::string name = to_lower(row.name());
  const std::string stem = to_lower(other.name());
  // An event that has one unit mask has it as ALL too.
  if (name == format("{}.all", cut(stem, '.').first)) return true;
  // OProfile's bare name stands for the event's default mask.
  if (name.starts_with(stem + ".")) return true;
  return std::any_of(kVariantEndings.begin(), kVariantEndings.end(),
                     [&](std::string_view ending) { return name == format("{}_{}", stem, ending); });
}

/// The same bits, used in another way or said to be the same thing.
bool are_aliases(catalog::EventRow a, catalog::EventRow b) {
  const auto is_fixed = [](catalog::EventRow row) {
    return contains_name(row.attribute("Counter"), "fixed");
  };
  if (is_fixed(a) != is_fixed(b) || (is_fixed(a) && a.pmu() == b.pmu())) return true;
  if ((a.attribute("PEBS") == "2") != (b.attribute("PEBS") == "2")) return true;
  if (a.attribute("UserOnly").empty() != b.attribute("UserOnly").empty()) return true;
  if (a.scale() != b.scale() || a.attribute("FilterFields") != b.attribute("FilterFields")) return true;
  if (bare_letters(a.name()) == bare_letters(b.name())) return true;
  const std::string meaning = bare_letters(a.description());
  if (meaning.size() >= kShortestTellingDescription && meaning == bare_letters(b.description())) return true;
  return claims_to_be(a, b) || claims_to_be(b, a);
}

/// The sets of names that `[aliases]` declares to be one event, by each name in lower case.
class DeclaredAliases {
 public:
  explicit DeclaredAliases(const Catalogs& catalogs) {
    for (const auto& file : catalogs) {
      for (const catalog::Node family : file->documents()["aliases"].children()) {
        for (const catalog::Node names : family.children()) {
          for (const catalog::Node name : names.children()) sets_.emplace(to_lower(name.text()), names);
        }
      }
    }
  }

  [[nodiscard]] bool joins(std::string_view a, std::string_view b) const {
    for (auto [set, end] = sets_.equal_range(to_lower(a)); set != end; ++set) {
      for (const catalog::Node name : set->second.children()) {
        if (same_name(name.text(), b)) return true;
      }
    }
    return false;
  }

 private:
  std::unordered_multimap<std::string, catalog::Node> sets_;
};

/// One row for each different event among `sharers`. A deprecated name, or a source's own alias, joins no two
/// events.
std::vector<const Entry*> different_events(std::vector<const Entry*> sharers,
                                           const DeclaredAliases& declared) {
  std::erase_if(sharers, [](const Entry* entry) {
    return !entry->row.attribute("Deprecated").empty() || !entry->row.attribute("AliasOf").empty();
  });
  const std::size_t compared = std::min(sharers.size(), kMostRowsCompared);
  std::vector<std::size_t> kinds(sharers.size());
  for (std::size_t i = 0; i < sharers.size(); ++i) {
    kinds[i] = i;
    for (std::size_t j = 0; j < i && i < compared; ++j) {
      if (kinds[i] == kinds[j]) continue;
      if (!declared.joins(sharers[i]->row.name(), sharers[j]->row.name()) &&
          !are_aliases(sharers[i]->row, sharers[j]->row))
        continue;
      const auto [first, later] = std::pair<std::size_t, std::size_t>(std::minmax(kinds[i], kinds[j]));
      std::replace(kinds.begin(), kinds.begin() + static_cast<std::ptrdiff_t>(i) + 1, later, first);
    }
  }
  std::vector<const Entry*> different;
  for (std::size_t i = 0; i < sharers.size(); ++i) {
    if (kinds[i] == i) different.push_back(sharers[i]);
  }
  return different;
}

void report_shared_encoding(Findings& out, const std::string& encoding,
                            const std::vector<const Entry*>& rows) {
  Finding finding = finding_on(*rows.back(), Rule::duplicate_encoding,
                               format("{} different events are all {}", rows.size(), encoding));
  if (rows.size() == 2) finding.message = format("two different events are both {}", encoding);
  finding.events.clear();
  std::size_t trusted = 0;
  for (const Entry* entry : rows) {
    finding.events.emplace_back(entry->row.name());
    if (finding_on(*entry, finding.rule, {}).severity == Severity::error) ++trusted;
  }
  finding.severity = trusted > 1 ? Severity::error : Severity::warning;
  out.push_back(std::move(finding));
}

}  // namespace

void check_duplicates(Findings& out, const Platform& platform, Entries entries) {
  std::map<std::string, std::vector<const Entry*>> by_encoding;
  std::unordered_map<std::string, const Entry*> by_name;
  for (const Entry& entry : entries) {
    if (!entry.row.attribute("Refused").empty()) continue;
    // Rows of two sources, two systems, or two boxes that a table tells apart may share anything.
    const std::string_view box = pmu_family(entry.row.pmu()) == entry.row.pmu() ? "" : entry.row.pmu();
    const std::string scope = format("{} {} {}", entry.source, box, entry.row.attribute("Compat"));
    const std::string_view pmu = entry.pmu != nullptr ? entry.pmu->name : entry.row.pmu();
    const auto [first, is_new] =
        by_name.emplace(to_lower(format("{}/{}/{}", scope, pmu, entry.row.name())), &entry);
    if (is_new) {
      by_encoding[format("{}\n{}", entry.encoding(), scope)].push_back(&entry);
    } else if (first->second->encoding() != entry.encoding()) {
      out.push_back(finding_on(
          entry, Rule::duplicate_name,
          format("it is {} here, but {} at {}:{}, which is the one used", entry.encoding(),
                 first->second->encoding(), first->second->row.file(), first->second->row.line())));
    }
  }
  const DeclaredAliases declared(platform.model()->catalogs());
  for (const auto& [key, sharers] : by_encoding) {
    if (sharers.size() < 2) continue;
    const std::vector<const Entry*> different = different_events(sharers, declared);
    if (different.size() > 1) report_shared_encoding(out, std::string(cut(key, '\n').first), different);
  }
}

}  // namespace pmukit::lint
