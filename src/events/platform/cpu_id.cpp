#include "events/platform/cpu_id.hpp"

#include <regex.h>

#include <algorithm>
#include <string>

#include "base/text.hpp"

namespace pmukit {
namespace {

/// The text that any match of `pattern` starts with. Compiling a regex costs far more than comparing this.
std::string_view literal_start(std::string_view pattern) {
  if (pattern.starts_with('^')) pattern.remove_prefix(1);
  const std::size_t end = pattern.find_first_of(".[()|*+?{\\$");
  if (end == std::string_view::npos) return pattern;
  if (pattern.find('|') < pattern.find('(')) return {};
  const bool last_is_optional = std::string_view("*?{").find(pattern[end]) != std::string_view::npos;
  return pattern.substr(0, last_is_optional && end > 0 ? end - 1 : end);
}

/// The number of '-' outside brackets.
int count_separators(std::string_view pattern) {
  int separators = 0;
  int depth = 0;
  for (const char c : pattern) {
    depth += c == '[' ? 1 : c == ']' ? -1 : 0;
    separators += c == '-' && depth == 0 ? 1 : 0;
  }
  return separators;
}

/// A row covers its own variant and revision of a part, and all later ones.
bool matches_midr(std::string_view pattern, std::string_view id) {
  constexpr std::uint64_t kVersionBits = 0xf0000f;
  const auto wanted = parse_unsigned(pattern);
  const auto midr = parse_unsigned(id);
  return wanted && midr && (*wanted & ~kVersionBits) == (*midr & ~kVersionBits) && *midr >= *wanted;
}

}  // namespace

bool matches_whole(std::string_view pattern, std::string_view text) {
  const std::string_view start = literal_start(pattern);
  if (start.size() == pattern.size()) return same_name(pattern, text);
  if (!same_name(text.substr(0, start.size()), start)) return false;
  regex_t regex;
  if (regcomp(&regex, std::string(pattern).c_str(), REG_EXTENDED | REG_ICASE) != 0) return false;
  regmatch_t match{};
  const bool found = regexec(&regex, std::string(text).c_str(), 1, &match, 0) == 0;
  regfree(&regex);
  return found && match.rm_so == 0 && static_cast<std::size_t>(match.rm_eo) == text.size();
}

bool is_catch_all(const catalog::CpuRule& rule) {
  return rule.arch == "x86" && count_separators(rule.pattern) == 2 &&
         rule.pattern.ends_with("-[[:xdigit:]]+");
}

bool matches_cpu_id(const catalog::CpuRule& rule, std::string_view id) {
  if (rule.arch == "arm64" && parse_unsigned(rule.pattern)) return matches_midr(rule.pattern, id);
  // On x86 the stepping counts only where the row has one.
  if (rule.arch == "x86" && count_separators(id) == 3 && count_separators(rule.pattern) < 3) {
    id = id.substr(0, id.rfind('-'));
  }
  return matches_whole(rule.pattern, id);
}

}  // namespace pmukit
