// The punctuation of a spec, which tells its dialect.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace pmukit {

/// Searches once for each mark. `find_first_of` would search the marks once for each letter of a long name.
inline bool has_any(std::string_view text, std::string_view marks) {
  return std::ranges::any_of(marks, [&](char mark) { return text.find(mark) != std::string_view::npos; });
}

/// A spec cut at its colons. Only the first few fields are kept: OProfile's forms have no more.
struct ColonFields {
  explicit ColonFields(std::string_view spec) {
    std::size_t start = 0;
    const auto end_field = [&](std::size_t end) {
      has_empty |= end == start;
      if (count < parts.size()) parts[count] = {spec.data() + start, end - start};
      ++count;
      start = end + 1;
    };
    // The name is long, and what follows it is short.
    for (std::size_t at = spec.find(':'); at < spec.size(); ++at) {
      if (spec[at] == ':') end_field(at);
    }
    end_field(spec.size());
  }

  std::array<std::string_view, 5> parts;
  std::size_t count = 0;
  bool has_empty = false;
};

}  // namespace pmukit
