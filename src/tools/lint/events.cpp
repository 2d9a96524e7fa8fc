// Rules about one row.
#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/resolve.hpp"
#include "events/plan/scheduler.hpp"
#include "tools/import/known.hpp"
#include "tools/lint/rules.hpp"

namespace pmukit::lint {
namespace {

Result<Config> encode_row(const Pmu& pmu, catalog::EventRow row) {
  Event event{.pmu = &pmu};
  PMUKIT_TRY(apply_row(event, row));
  return event.config;
}

bool lists_all_pmus(const Model& model) {
  const auto descriptors = model.pmu_descriptors();
  return !descriptors.empty() && !descriptors.front().key().starts_with(import::kAssumedPmuPrefix);
}

/// POWER keeps a threshold's selector just below bit 32, and its start and stop conditions just above.
void check_threshold(Findings& out, const Entry& entry) {
  const Field* select = entry.pmu->field("thresh_sel");
  if (select == nullptr || select->get(*entry.config) == 0 || (*entry.config)[0] >> 32 != 0) return;
  out.push_back(
      finding_on(entry, Rule::truncated_code,
                 format("{} selects a threshold but has no start or stop condition, which lie above bit 31: "
                        "the code was cut to 32 bits",
                        code_text(*entry.config))));
}

}  // namespace

std::string Entry::encoding() const {
  if (has_bits()) return format("{} on {}", code_text(*config), pmu->name);
  std::vector<std::string> terms;
  for (const catalog::Term term : row.terms()) {
    if (term.value != 0) terms.push_back(format("{}={}", term.field, hex(term.value)));
  }
  std::sort(terms.begin(), terms.end());
  return format("{}/{}/", row.pmu(), join(terms, ","));
}

std::vector<Entry> entries_of(const catalog::Catalog& file, const Platform& platform) {
  const std::string& model = platform.model()->name();
  std::vector<Entry> entries;
  std::vector<catalog::Table> earlier;
  for (const catalog::Table table : file.tables()) {
    if (!same_name(table.model(), model)) continue;
    for (const catalog::EventRow row : table.events()) {
      const auto wins_the_name = [&](const catalog::Table& other) {
        return other.find_event(row.name()).has_value();
      };
      if (std::any_of(earlier.begin(), earlier.end(), wins_the_name)) continue;
      const std::vector<const Pmu*> pmus =
          model.empty() ? std::vector<const Pmu*>() : pmus_of_row(platform, row);
      if (pmus.empty()) entries.push_back({row, table.source()});
      for (const Pmu* pmu : pmus) entries.push_back({row, table.source(), pmu, encode_row(*pmu, row)});
    }
    earlier.push_back(table);
  }
  return entries;
}

std::string code_text(const Config& config) {
  std::string text = hex(config[0]);
  for (std::size_t word = 1; word < config.size(); ++word) {
    if (config[word] != 0) append(text, " (config{} {})", word, hex(config[word]));
  }
  return text;
}

std::string place_of(catalog::EventRow row) {
  return row.file().empty() ? "" : format("{}:{}", row.file(), row.line());
}

Finding finding_on(const Entry& entry, Rule rule, std::string message) {
  const catalog::EventRow row = entry.row;
  const bool is_doubted = !row.attribute("Refused").empty() || !row.attribute("Unverified").empty() ||
                          !row.attribute("Experimental").empty();
  return {.rule = rule,
          .severity = is_doubted ? Severity::warning : Severity::error,
          .events = {std::string(row.name())},
          .message = std::move(message),
          .source = std::string(entry.source),
          .place = place_of(row)};
}

Result<void> check_events(Findings& out, const Platform& platform, Entries entries) {
  if (platform.model()->name().empty()) return {};
  // Without SMT a thread has the most counters; the table's own list of them counts too.
  const plan::Options options{.watchdog = false, .smt = false, .obey_tables = true};
  plan::Schedulers schedulers(platform, options);
  std::map<std::string_view, std::size_t> unchecked;
  for (const Entry& entry : entries) {
    if (const std::size_t at = entry.row.name().find_first_of(" \t\n,:/={}"); at != std::string_view::npos) {
      out.push_back(finding_on(entry, Rule::unencodable,
                               format("no spec can name it, since '{}' ends a name", entry.row.name()[at])));
    } else if (entry.pmu == nullptr && !lists_all_pmus(*platform.model())) {
      ++unchecked[entry.row.pmu()];
    } else if (entry.pmu == nullptr) {
      out.push_back(finding_on(entry, Rule::unencodable, format("this CPU has no {} PMU", entry.row.pmu())));
    } else if (!entry.config) {
      out.push_back(finding_on(entry, Rule::unencodable, entry.config.error().cause));
    } else if (entry.pmu->kind != PmuKind::software) {
      check_threshold(out, entry);
      plan::Scheduler& scheduler = *PMUKIT_TRY(schedulers.of(*entry.pmu));
      const std::string& refusal =
          scheduler.constraint({.pmu = entry.pmu, .config = *entry.config, .row = entry.row})->refusal;
      if (refusal.empty() || scheduler.rules().unlimited) continue;
      const std::string_view listed = entry.row.attribute("Counter");
      out.push_back(
          finding_on(entry, Rule::unplaceable,
                     format("{}{} can't be counted: {}", entry.encoding(),
                            listed.empty() ? "" : format(", listed for counter {},", listed), refusal)));
    }
  }
  for (const auto& [pmu, count] : unchecked) {
    out.push_back({.rule = Rule::unchecked,
                   .severity = Severity::warning,
                   .message = format(
                       "the bits of {} events on {} weren't checked, since no descriptor gives its fields",
                       count, pmu)});
  }
  return {};
}

}  // namespace pmukit::lint
