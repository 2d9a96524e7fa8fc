#include "tools/import/sources.hpp"

#include <regex.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/toml/node.hpp"

namespace pmukit::import {
namespace {

void shorten_path(std::string& path, std::string_view prefix) {
  if (path.starts_with(prefix)) path.erase(0, prefix.size());
}

void shorten_node_origins(catalog::DraftNode& node, std::string_view prefix) {
  shorten_path(node.origin.file, prefix);
  for (catalog::DraftNode& child : members(node)) shorten_node_origins(child, prefix);
}

/// Nested repeats take regcomp exponential time, and back references do that to regexec.
bool is_cheap_pattern(std::string_view pattern) {
  constexpr std::size_t kLongestPattern = 256;
  if (pattern.size() > kLongestPattern || std::count(pattern.begin(), pattern.end(), '+') > 8) return false;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const std::string_view rest = pattern.substr(i + 1);
    if (pattern[i] == '\\' && !rest.starts_with('.')) return false;
    const bool is_short_repeat = i > 0 && pattern[i - 1] == ']' && rest.size() > 1 && rest[1] == '}';
    if (pattern[i] == '{' && !is_short_repeat) return false;
  }
  return true;
}

}  // namespace

Result<void> add_cpu_rule(catalog::Draft& draft, catalog::DraftCpuRule rule, const catalog::Origin& origin) {
  regex_t compiled;
  if (!is_cheap_pattern(rule.pattern) ||
      regcomp(&compiled, rule.pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    return fail(ErrorKind::bad_input, format("'{:.80}' is no pattern for CPU ids", rule.pattern),
                "write a short regular expression such as GenuineIntel-6-(3C|45|46)", origin.text());
  }
  regfree(&compiled);
  draft.cpu_rules.push_back(std::move(rule));
  return {};
}

void add_source(catalog::Draft& draft, catalog::DraftSource source) {
  const auto is_it = [&](const auto& known) {
    return known.name == source.name && known.version == source.version;
  };
  if (std::none_of(draft.sources.begin(), draft.sources.end(), is_it))
    draft.sources.push_back(std::move(source));
}

catalog::DraftTable& table_for(catalog::Draft& draft, std::string_view model, std::string_view source) {
  for (catalog::DraftTable& table : draft.tables) {
    if (same_name(table.model, model) && table.source == source) return table;
  }
  draft.tables.push_back({.model = to_lower(model), .source = std::string(source)});
  return draft.tables.back();
}

void shorten_origins(catalog::Draft& draft, const std::string& folder) {
  const std::string prefix = folder + "/";
  for (catalog::DraftTable& table : draft.tables) {
    for (catalog::DraftEvent& event : table.events) shorten_path(event.origin.file, prefix);
    for (catalog::DraftMetric& metric : table.metrics) shorten_path(metric.origin.file, prefix);
  }
  for (std::string& note : draft.notes) shorten_path(note, prefix);
  shorten_node_origins(draft.documents, prefix);
}

}  // namespace pmukit::import
