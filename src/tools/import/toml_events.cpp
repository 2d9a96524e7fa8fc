// [event.MODEL.NAME]
#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/toml/node.hpp"
#include "tools/import/terms.hpp"
#include "tools/import/toml_schema.hpp"

namespace pmukit::import {
namespace {

using catalog::DraftNode;

constexpr std::string_view kTomlEventKeys =
    "terms pmu description details topic period scale unit counters unverified evidence errata precise "
    "deprecated";

/// Our keys that become attributes, under the keys of Linux's tables.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kTomlAttributes = {{
    {"counters", "Counter"},
    {"unverified", "Unverified"},
    {"evidence", "Evidence"},
    {"errata", "Errata"},
    {"precise", "PEBS"},
    {"deprecated", "Deprecated"},
}};

/// Linux's tables write a flag as "1", and a list as "0,1".
Result<std::string> attribute_text(const DraftNode& node) {
  if (const auto* text = std::get_if<std::string>(&node.value)) return *text;
  if (const auto* flag = std::get_if<bool>(&node.value)) return *flag ? "1" : "0";
  if (!std::holds_alternative<DraftNode::Children>(node.value)) {
    return std::to_string(PMUKIT_TRY(expect_unsigned(node)));
  }
  std::vector<std::string> items;
  for (const DraftNode& item : members(node)) items.push_back(PMUKIT_TRY(attribute_text(item)));
  return join(items, ",");
}

Result<void> read_event_key(catalog::DraftEvent& event, const DraftNode& node) {
  const std::string key = to_lower(node.key);
  if (key == "terms") event.terms = PMUKIT_TRY(expect_terms(node));
  if (key == "pmu") event.pmu = PMUKIT_TRY(expect_text(node));
  if (key == "description") event.description = PMUKIT_TRY(expect_text(node));
  if (key == "details") event.details = PMUKIT_TRY(expect_text(node));
  if (key == "topic") event.topic = PMUKIT_TRY(expect_text(node));
  if (key == "unit") event.unit = PMUKIT_TRY(expect_text(node));
  if (key == "period") event.period = PMUKIT_TRY(expect_unsigned(node));
  if (key == "scale") event.scale = PMUKIT_TRY(expect_scale(node));
  for (const auto& [ours, theirs] : kTomlAttributes) {
    if (key == ours && !is_false(node)) {
      event.attributes.push_back({std::string(theirs), PMUKIT_TRY(attribute_text(node))});
    }
  }
  return {};
}

/// `[event.haswell.L2.MISS]`, without quotes, nests MISS in L2; it names the event "L2.MISS" all the same.
Result<void> read_toml_event(catalog::DraftTable& table, const DraftNode& node, const std::string& name) {
  catalog::DraftEvent event{.name = name, .origin = node.origin};
  if (std::holds_alternative<std::string>(node.value)) {
    event.terms = PMUKIT_TRY(expect_terms(node));
    table.events.push_back(std::move(event));
    return {};
  }
  PMUKIT_TRY(expect_table(node));
  DraftNode own{.key = name, .origin = node.origin};
  for (const DraftNode& child : members(node)) {
    if (has_keys(child)) {
      PMUKIT_TRY(read_toml_event(table, child, name + "." + child.key));
    } else {
      std::get<DraftNode::Children>(own.value).push_back(child);
    }
  }
  if (members(own).empty() && has_keys(node)) return {};
  PMUKIT_TRY(expect_keys(own, kTomlEventKeys));
  for (const DraftNode& child : members(own)) PMUKIT_TRY(read_event_key(event, child));
  if (event.terms.empty()) {
    return fault_in(node, format("the event '{}' has no terms", name),
                    "add terms = \"event=0x...,umask=0x...\"");
  }
  table.events.push_back(std::move(event));
  return {};
}

Result<void> check_toml_event_names(const catalog::DraftTable& table) {
  std::unordered_set<std::string> seen;
  for (const catalog::DraftEvent& event : table.events) {
    const auto refuse = [&](std::string cause, std::string remedy) {
      return fail(ErrorKind::bad_input, std::move(cause), std::move(remedy), event.origin.text());
    };
    const auto is_plain = [](char c) {
      return is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == '-';
    };
    if (!std::all_of(event.name.begin(), event.name.end(), is_plain)) {
      return refuse(format("'{}' can't be written as an event", event.name),
                    "use only letters, digits, '_', '.' and '-'");
    }
    if (!seen.insert(to_lower(event.pmu + "/" + event.name)).second) {
      return refuse(format("the event '{}' is defined twice", event.name), "names ignore letter case");
    }
  }
  return {};
}

}  // namespace

Result<void> add_event_tables(catalog::Draft& draft, const DraftNode& models) {
  PMUKIT_TRY(expect_table(models));
  for (const DraftNode& model : members(models)) {
    PMUKIT_TRY(expect_table(model));
    if (member(model, "terms") != nullptr) {
      return fault_in(model, format("[event.{}] names no model", model.key),
                      format("write [event.MODEL.{0}], or [event.any.{0}] for every CPU", model.key));
    }
    catalog::DraftTable table{.model = same_name(model.key, "any") ? "" : to_lower(model.key),
                              .source = "pmukit"};
    for (const DraftNode& event : members(model)) PMUKIT_TRY(read_toml_event(table, event, event.key));
    PMUKIT_TRY(check_toml_event_names(table));
    draft.tables.push_back(std::move(table));
  }
  return {};
}

}  // namespace pmukit::import
