#include "tools/import/corrections.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/toml/node.hpp"
#include "tools/import/terms.hpp"

namespace pmukit::import {
namespace {

/// What a correction does to one event.
struct Repair {
  Terms was;        // The wrong values.
  Terms now;        // The values that replace them.
  std::string pmu;  // The PMU that it belongs to instead; may be empty.
  bool drop = false;
};

struct Correction {
  std::vector<std::string> models;
  std::string pmu;  // Empty for any.
  std::string evidence;
  bool unverified = false;  // The events can't be trusted even so, and the evidence says why.
  bool refuse = false;      // They would count something else, and no source has the right bits.
  bool user_only = false;   // They are right only in user mode.
  std::unordered_map<std::string, Repair> repairs;            // By the event's name in lower case.
  std::vector<std::pair<std::string, std::string>> formulas;  // Wrong text in metrics, and its replacement.
  std::string metric;  // If set, `formulas` are whole formulas of this metric alone.
};

Result<Repair> read_repair(const catalog::DraftNode& node) {
  PMUKIT_TRY(expect_keys(node, "was now pmu drop"));
  Repair repair;
  for (const catalog::DraftNode& part : members(node)) {
    const std::string key = to_lower(part.key);
    if (key == "was") repair.was = PMUKIT_TRY(expect_terms(part));
    if (key == "now") repair.now = PMUKIT_TRY(expect_terms(part));
    if (key == "pmu") repair.pmu = PMUKIT_TRY(expect_text(part));
    if (key == "drop") repair.drop = !is_false(part);
  }
  if (repair.was.empty()) {
    return fault_in(node, format("'{}' doesn't state the value that is wrong", node.key),
                    "add was = \"event=0x...\"");
  }
  return repair;
}

Result<Correction> read_correction(const catalog::DraftNode& node) {
  PMUKIT_TRY(expect_keys(node, "models pmu metric evidence unverified refuse user_only events formulas"));
  for (const std::string_view key :
       {"models", "evidence", member(node, "formulas") != nullptr ? "formulas" : "events"}) {
    if (member(node, key) == nullptr)
      return fault_in(node, format("[correction.{}] has no '{}'", node.key, key));
  }
  Correction correction{.models = PMUKIT_TRY(expect_texts(*member(node, "models")))};
  correction.evidence = PMUKIT_TRY(expect_text(*member(node, "evidence")));

  if (const auto* pmu = member(node, "pmu")) correction.pmu = PMUKIT_TRY(expect_text(*pmu));
  if (const auto* metric = member(node, "metric")) correction.metric = PMUKIT_TRY(expect_text(*metric));
  if (const auto* doubt = member(node, "unverified")) correction.unverified = !is_false(*doubt);
  if (const auto* refuse = member(node, "refuse")) correction.refuse = !is_false(*refuse);
  if (const auto* levels = member(node, "user_only")) correction.user_only = !is_false(*levels);
  if (const auto* events = member(node, "events")) {
    PMUKIT_TRY(expect_table(*events));
    for (const catalog::DraftNode& event : members(*events))
      correction.repairs[to_lower(event.key)] = PMUKIT_TRY(read_repair(event));
  }
  if (const auto* formulas = member(node, "formulas")) {
    PMUKIT_TRY(expect_table(*formulas));
    for (const catalog::DraftNode& text : members(*formulas)) {
      if (text.key.empty()) return fault_in(text, "the text to replace is empty");
      correction.formulas.emplace_back(text.key, PMUKIT_TRY(expect_text(text)));
    }
  }
  return correction;
}

bool holds(const catalog::DraftEvent& event, const Terms& terms) {
  return std::all_of(terms.begin(), terms.end(),
                     [&](const auto& term) { return term_value(event.terms, term.field) == term.value; });
}

void repair_event(catalog::DraftEvent& event, std::string_view source, const Repair& repair,
                  const Correction& correction) {
  if (correction.unverified) add_attribute(event.attributes, "Unverified", correction.evidence);
  if (correction.refuse) add_attribute(event.attributes, "Refused", correction.evidence);
  if (correction.user_only) add_attribute(event.attributes, "UserOnly", correction.evidence);
  if (holds(event, repair.now) && repair.pmu.empty()) return;
  add_attribute(event.attributes, "Corrected",
                format("{} has {}{}. {}", source, terms_text(event.terms),
                       repair.pmu.empty() ? "" : " on " + event.pmu, correction.evidence));
  if (!repair.pmu.empty()) event.pmu = repair.pmu;
  for (const auto& [field, value] : repair.now) term_slot(event.terms, field) = value;
}

void repair_formula(catalog::DraftMetric& metric, const Correction& correction) {
  std::string& formula = metric.expression;
  for (const auto& [was, now] : correction.formulas) {
    if (!correction.metric.empty() && (!same_name(metric.name, correction.metric) || formula != was))
      continue;
    for (std::size_t at = 0; (at = formula.find(was, at)) != std::string::npos; at += now.size())
      formula.replace(at, was.size(), now);
  }
}

bool is_hand_written(const catalog::DraftTable& table) {
  return table.source == "pmukit" || table.source == "user";
}

/// Returns how many of the rows that it names were not as it expects.
std::size_t correct_table(catalog::DraftTable& table, const Correction& correction) {
  std::size_t skipped = 0;
  for (catalog::DraftEvent& event : table.events) {
    const auto found = correction.repairs.find(to_lower(event.name));
    if (found == correction.repairs.end() || (!correction.pmu.empty() && event.pmu != correction.pmu))
      continue;
    const Repair& repair = found->second;
    if (!holds(event, repair.was)) {
      if (repair.now.empty() || !holds(event, repair.now)) ++skipped;  // No note if Linux has our value.
      continue;
    }
    repair_event(event, table.source, repair, correction);
    if (repair.drop) event.name.clear();
  }
  std::erase_if(table.events, [](const catalog::DraftEvent& event) { return event.name.empty(); });
  for (catalog::DraftMetric& metric : table.metrics) repair_formula(metric, correction);
  return skipped;
}

}  // namespace

Result<void> apply_corrections(catalog::Draft& draft, const catalog::DraftNode& documents) {
  const catalog::DraftNode* corrections = member(documents, "correction");
  if (corrections == nullptr) return {};
  PMUKIT_TRY(expect_table(*corrections));
  for (const catalog::DraftNode& node : members(*corrections)) {
    const Correction correction = PMUKIT_TRY(read_correction(node));
    for (catalog::DraftTable& table : draft.tables) {
      const auto is_its_model = [&](const std::string& model) { return matches_glob(model, table.model); };
      if (is_hand_written(table) ||
          std::none_of(correction.models.begin(), correction.models.end(), is_its_model))
        continue;
      // Other sources never had most of Linux's faults.
      if (const std::size_t skipped = correct_table(table, correction);
          skipped > 0 && table.source == "linux") {
        draft.notes.push_back(format("{}: skipped for {} events of {}, which no longer have the wrong value",
                                     node.origin.text(), skipped, table.model));
      }
    }
  }
  return {};
}

}  // namespace pmukit::import
