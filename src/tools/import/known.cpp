#include "tools/import/known.hpp"

#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/toml/node.hpp"
#include "tools/import/terms.hpp"

namespace pmukit::import {
namespace {

catalog::DraftNode copy_node(catalog::Node from) {
  catalog::DraftNode node{.key = std::string(from.key())};
  const std::string origin = from.origin();
  const std::size_t colon = origin.rfind(':');
  if (colon != std::string::npos) {
    node.origin = {origin.substr(0, colon),
                   static_cast<std::uint32_t>(parse_unsigned(origin.substr(colon + 1)).value_or(0))};
  }
  if (from.is_branch()) {
    for (const catalog::Node child : from.children()) {
      std::get<catalog::DraftNode::Children>(node.value).push_back(copy_node(child));
    }
  } else if (!from.text().empty()) {
    node.value = std::string(from.text());
  } else if (const auto integer = from.integer()) {
    node.value = static_cast<std::int64_t>(*integer);
  } else if (const auto real = from.real()) {
    node.value = *real;
  } else {
    node.value = from.is_true();
  }
  return node;
}

/// The names, after kAssumedPmuPrefix, of the descriptors that suit a model's core events.
std::set<std::string> assumed_pmus(const catalog::Draft& draft, std::string_view model) {
  std::set<std::string> hybrid;
  bool has_x86_terms = false;
  bool has_wide_codes = false;
  for (const catalog::DraftTable& table : draft.tables) {
    if (table.model != model) continue;
    for (const catalog::DraftEvent& event : table.events) {
      if (event.pmu == "cpu_core" || event.pmu == "cpu_atom" || event.pmu == "cpu_lowpower")
        hybrid.insert(event.pmu);
      if (event.pmu != catalog::kCorePmu) continue;
      for (const catalog::DraftTerm& term : event.terms)
        has_x86_terms |= term.field != "event" && !term.field.starts_with("config");
      has_wide_codes |= term_value(event.terms, "event") > 0xff;
    }
  }
  if (!hybrid.empty()) return hybrid;
  return {!has_x86_terms ? "plain" : has_wide_codes ? "amd" : "intel"};
}

}  // namespace

catalog::DraftNode known_documents(const catalog::Catalog& installed) {
  return copy_node(installed.documents());
}

bool has_descriptor(const catalog::DraftNode& documents, std::string_view model) {
  const catalog::DraftNode* cpus = member(documents, "cpu");
  return cpus != nullptr && member(*cpus, model) != nullptr;
}

std::string known_model(const catalog::DraftNode& documents, std::string_view name) {
  const catalog::DraftNode* cpus = member(documents, "cpu");
  if (cpus == nullptr || has_descriptor(documents, name)) return to_lower(name);
  for (const catalog::DraftNode& cpu : members(*cpus)) {
    const catalog::DraftNode* aliases = member(cpu, "aliases");
    if (aliases == nullptr) continue;
    for (const std::string& alias : expect_texts(*aliases).value_or(std::vector<std::string>())) {
      if (same_name(alias, name)) return to_lower(cpu.key);
    }
  }
  return to_lower(name);
}

void assume_descriptors(catalog::Draft& draft, const catalog::DraftNode& known) {
  for (const catalog::DraftTable& table : draft.tables) {
    if (table.model.empty() || has_descriptor(draft.documents, table.model) ||
        has_descriptor(known, table.model))
      continue;
    std::vector<std::string> names;
    auto& listed = std::get<catalog::DraftNode::Children>(draft.documents["cpu"][table.model]["pmus"].value);
    for (const std::string& pmu : assumed_pmus(draft, table.model)) {
      names.push_back(format("{}{}", kAssumedPmuPrefix, pmu));
      listed.push_back({.value = names.back()});
    }
    draft.notes.push_back(
        format("{0} is a new CPU: where there is no sysfs to ask, its fields are taken to be those of {1}; "
               "a [cpu.{0}] in a TOML file can describe it",
               table.model, join(names, " and ")));
  }
}

}  // namespace pmukit::import
