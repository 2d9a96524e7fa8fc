#include "tools/import/arm.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/toml/node.hpp"
#include "tools/import/known.hpp"
#include "tools/import/paths.hpp"
#include "tools/import/sources.hpp"

namespace pmukit::import {
namespace {

using catalog::DraftNode;

constexpr std::string_view kArmSource = "arm";

/// For each name in the lists called `key`, the groups that have it.
std::map<std::string_view, std::vector<std::string_view>> groups_by_member(const DraftNode& groups,
                                                                           std::string_view key) {
  std::map<std::string_view, std::vector<std::string_view>> found;
  for (const DraftNode& group : members(groups)) {
    for (const DraftNode& name : members(node_at(group, {key}))) found[text_of(name)].push_back(group.key);
  }
  return found;
}

/// The groups that place each metric of the decision tree, as Linux's tables write them.
std::map<std::string_view, std::string> tree_groups(const DraftNode& tree) {
  std::map<std::string_view, const DraftNode*> next_items;
  for (const DraftNode& node : members(node_at(tree, {"metrics"})))
    next_items[text_at(node, "name")] = &node_at(node, {"next_items"});
  std::map<std::string_view, std::string> groups;
  std::vector<std::pair<std::string_view, int>> queue;
  for (const DraftNode& root : members(node_at(tree, {"root_nodes"}))) {
    groups[text_of(root)] = "TopdownL1";
    queue.emplace_back(text_of(root), 1);
  }
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const auto [parent, level] = queue[next];
    if (!next_items.contains(parent)) continue;
    // An item that is no node is a group of metrics to look at next.
    for (const DraftNode& item : members(*next_items[parent])) {
      const std::string_view child = text_of(item);
      if (next_items.contains(child) &&
          groups.emplace(child, format("TopdownL{};{}_group", level + 1, parent)).second)
        queue.emplace_back(child, level + 1);
    }
  }
  return groups;
}

Result<void> add_arm_events(catalog::DraftTable& table, const DraftNode& file) {
  auto topics = groups_by_member(node_at(file, {"groups", "function"}), "events");
  for (const DraftNode& event : members(node_at(file, {"events"}))) {
    const auto code = parse_unsigned(to_lower(text_at(event, "code")));
    if (!code)
      return fault_in(event, format("the event '{:.80}' has no code", event.key),
                      R"(write "code": "0x0011")");
    if (event.key == "CHAIN") continue;  // Linux's driver keeps it for itself.
    table.events.push_back({.name = event.key,
                            .terms = {{"event", *code}},
                            .description = std::string(text_at(event, "title")),
                            .details = std::string(text_at(event, "description")),
                            .topic = topics[event.key].empty() ? "" : to_lower(topics[event.key].front()),
                            .origin = event.origin});
  }
  return {};
}

Result<void> add_arm_metrics(catalog::DraftTable& table, const DraftNode& file) {
  auto groups = groups_by_member(node_at(file, {"groups", "metrics"}), "metrics");
  const auto places = tree_groups(node_at(file, {"methodologies", "topdown_methodology", "decision_tree"}));
  for (const DraftNode& metric : members(node_at(file, {"metrics"}))) {
    if (text_at(metric, "formula").empty())
      return fault_in(metric, format("the metric '{:.80}' has no formula", metric.key));
    if (const auto place = places.find(metric.key); place != places.end())
      groups[metric.key].push_back(place->second);
    std::vector<std::string_view> samples;
    for (const DraftNode& event : members(node_at(metric, {"sample_events"})))
      samples.push_back(text_of(event));
    table.metrics.push_back({.name = metric.key,
                             .expression = std::string(text_at(metric, "formula")),
                             .groups = join(groups[metric.key], ";"),
                             .description = std::string(text_at(metric, "description")),
                             .details = samples.empty() ? "" : format("Sample with: {}", join(samples, ";")),
                             .unit = std::string(text_at(metric, "units")),
                             .origin = metric.origin});
  }
  return {};
}

/// A rule covers its own revision and all later ones, so the later come first.
void add_midr_rule(catalog::Draft& draft, std::uint64_t midr, const std::string& model) {
  const std::string pattern = format("0x{:016x}", midr);
  const auto earlier = std::ranges::find_if(draft.cpu_rules, [&](const catalog::DraftCpuRule& rule) {
    return rule.arch == "arm64" && rule.pattern < pattern;
  });
  draft.cpu_rules.insert(earlier, {"arm64", pattern, model});
}

}  // namespace

bool is_arm_telemetry(const JsonFile& file) { return file.has_part("product_configuration"); }

Result<void> add_arm_telemetry(catalog::Draft& draft, const DraftNode& file, const DraftNode& known,
                               std::string model) {
  const DraftNode& product = node_at(file, {"product_configuration"});
  const auto number = [&](std::string_view key) { return parse_unsigned(to_lower(text_at(product, key))); };
  const std::string title(text_at(product, "product_name"));
  const auto implementer = number("implementer");
  const auto part = number("part_num");
  if (title.empty() || !implementer || !part) {
    draft.notes.push_back(format("{}: left out, since it describes no CPU core", file.origin.file));
    return {};
  }
  // A file holds for every revision, unless its name has the one from which it does.
  const std::uint64_t major = number("major_revision").value_or(0);
  const std::uint64_t minor = number("minor_revision").value_or(0);
  const std::string revision = format("-r{}p{}", major, minor);
  const bool is_revised = major + minor > 0 && contains_name(base_name(file.origin.file), revision);
  if (model.empty()) {
    model = to_lower(title) + (is_revised ? revision : "");
    std::ranges::replace(model, ' ', '-');
  }
  catalog::DraftTable& table = table_for(draft, model, kArmSource);
  if (!table.events.empty()) {
    draft.notes.push_back(format("{}: left out, since another file is for {} too", file.origin.file, model));
    return {};
  }
  PMUKIT_TRY(add_arm_events(table, file));
  PMUKIT_TRY(add_arm_metrics(table, file));
  const DraftNode& document = node_at(file, {"document"});
  add_source(draft, {std::string(kArmSource),
                     std::string(trim(format("{} {}", model, text_at(document, "timestamp")))),
                     std::string(text_at(document, "license"))});
  add_midr_rule(draft, *implementer << 24 | 0xfU << 16 | *part << 4 | (is_revised ? major << 20 | minor : 0),
                model);
  if (has_descriptor(known, model)) return {};
  DraftNode& descriptor = draft.documents["cpu"][model];
  descriptor["title"].value = title;
  descriptor["arch"].value = std::string("arm64");
  descriptor["pmus"].value = DraftNode::Children{{.value = std::string("armv8_pmuv3")}};
  return {};
}

}  // namespace pmukit::import
