#include "tools/import/terms.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/toml/node.hpp"

namespace pmukit::import {

Result<Terms> parse_terms(std::string_view text) {
  constexpr std::size_t kMostTerms = 64;
  Terms terms;
  for (const std::string_view piece : split(text, ',')) {
    const auto [written, number] = cut(piece, '=');
    const std::string field = to_lower(trim(written));
    const auto value = written.size() == piece.size() ? 1 : parse_unsigned(trim(number));
    const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; };
    if (field.empty() || !value || !std::all_of(field.begin(), field.end(), is_plain)) {
      return fail(ErrorKind::bad_input, format("'{}' is no term", piece),
                  "write terms such as event=0x24,umask=0x3f");
    }
    if (std::any_of(terms.begin(), terms.end(), [&](const auto& term) { return term.field == field; })) {
      return fail(ErrorKind::bad_input, format("'{}' is set twice", field));
    }
    if (terms.size() == kMostTerms)
      return fail(ErrorKind::limit, format("there are more than {} terms", kMostTerms));
    terms.push_back({field, *value});
  }
  return terms;
}

Result<Terms> expect_terms(const catalog::DraftNode& node) {
  Result<Terms> terms = parse_terms(PMUKIT_TRY(expect_text(node)));
  if (!terms) return fail_at(node.origin.text(), terms.error());
  if (terms->empty())
    return fault_in(node, "there are no terms", "write terms such as event=0x24,umask=0x3f");
  return terms;
}

std::string terms_text(const Terms& terms) {
  std::string text;
  for (const auto& [field, value] : terms)
    append(text, "{}{}={}", text.empty() ? "" : ",", field, hex(value));
  return text;
}

std::uint64_t term_value(const Terms& terms, std::string_view field) {
  for (const catalog::DraftTerm& term : terms) {
    if (term.field == field) return term.value;
  }
  return 0;
}

std::uint64_t& term_slot(Terms& terms, std::string_view field) {
  for (catalog::DraftTerm& term : terms) {
    if (term.field == field) return term.value;
  }
  terms.push_back({std::string(field), 0});
  return terms.back().value;
}

void add_attribute(std::vector<catalog::DraftAttribute>& attributes, std::string_view key,
                   std::string_view value) {
  for (catalog::DraftAttribute& attribute : attributes) {
    if (attribute.key == key) return append(attribute.value, "; {}", value);
  }
  attributes.push_back({std::string(key), std::string(value)});
}

}  // namespace pmukit::import
