#include "tools/compare/words.hpp"

#include <optional>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::compare {

Result<std::vector<std::string>> split_words(std::string_view command) {
  const auto refuse = [&](std::string cause, std::string remedy) {
    return fail(ErrorKind::usage, std::move(cause), std::move(remedy), std::string(command));
  };
  const auto is_among = [](char c, std::string_view characters) {
    return characters.find(c) != std::string_view::npos;
  };
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const char c = command[at];
    if (quote == 0 && is_space(c)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const bool escapes = c == '\\' && quote != '\'' && at + 1 < command.size() &&
                         (quote == 0 || is_among(command[at + 1], "\"\\$`"));
    if (escapes) {
      words.back() += command[++at];
    } else if (quote != 0 ? c == quote : is_among(c, "'\"")) {
      quote = quote != 0 ? '\0' : c;
    } else if (quote != '\'' && is_among(c, quote == 0 ? "|&;<>()$`*?" : "$`")) {
      return refuse(format("'{}' needs a shell", c), "add --shell, or put it in single quotes");
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) return refuse(format("a {} is not closed", quote), "close it");
  if (words.empty()) return refuse("a command is empty", "name a program");
  return words;
}

}  // namespace pmukit::compare
