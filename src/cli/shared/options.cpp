#include "cli/shared/options.hpp"

#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "cli/shared/manual.hpp"

namespace pmukit::cli {

struct Options::Parser {
  CLI::App app;
  std::vector<std::string>* command = nullptr;
  std::vector<std::string>* positionals = nullptr;

  /// A flag that CLI11 hasn't been told of yet. It compares each new flag with every other, so telling it of
  /// all of them doubles the instructions of `pmukit stat true`, from one million to two.
  struct Declared {
    std::string names, value, help;
    /// For an option: takes each value, and says whether it is well formed.
    std::function<bool(const std::string&)> take;
    /// For a flag: takes the number of times that it was given.
    std::function<void(std::int64_t)> count;
    std::string_view wanted;  // What a well-formed value is.
  };
  std::vector<Declared> declared;
  std::string examples;

  [[nodiscard]] Manual manual() const {
    Manual page{.command = app.get_name(),
                .summary = app.get_description(),
                .synopsis = "[OPTIONS]",
                .examples = examples};
    for (const Declared& flag : declared) {
      const bool positional = !flag.names.starts_with('-');
      if (positional) append(page.synopsis, " [{}{}]", flag.value, positionals != nullptr ? "..." : "");
      page.entries.emplace_back(
          trim(format("{} {}", positional ? "" : join(split(flag.names, ','), ", "), flag.value)), flag.help);
    }
    if (command != nullptr) page.synopsis += " [[--] COMMAND...]";
    return page;
  }

  void add(std::string_view names, std::string_view value, std::string_view help,
           std::function<bool(const std::string&)> take, std::string_view wanted = {}) {
    declared.push_back(
        {std::string(names), std::string(value), std::string(help), std::move(take), {}, wanted});
  }

  /// Registers the positional arguments and the flags that `words` may use; for the help, everything.
  void register_for(const std::vector<std::string>& words) {
    const auto is_used = [&](std::string_view name) {
      return !name.starts_with('-') || std::any_of(words.begin(), words.end(), [&](const std::string& word) {
        if (name.size() > 2) return word.starts_with(name);
        return word.starts_with('-') && !word.starts_with("--") &&
               word.find(name.back()) != std::string::npos;
      });
    };
    const bool all = is_used("-h") || is_used("--help");
    for (const Declared& flag : declared) {
      const std::vector<std::string_view> names = split(flag.names, ',');
      if (!all && std::none_of(names.begin(), names.end(), is_used)) continue;
      if (flag.count) {
        app.add_flag_function(flag.names, flag.count, flag.help);
        continue;
      }
      const auto take_all = [&flag](const CLI::results_t& values) {
        for (const std::string& value : values) {
          if (flag.take(value)) continue;
          throw CLI::ValidationError(
              format("{} takes {}, not '{}'", join(split(flag.names, ','), " or "), flag.wanted, value));
        }
        return true;
      };
      app.add_option(flag.names, take_all, flag.help)
          ->type_name(flag.value)
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }
  }

  /// Whether the option that `word` starts takes the next word as its value.
  [[nodiscard]] bool takes_next_word(std::string_view word) const {
    const auto takes_value = [&](const std::string& name) {
      const CLI::Option* option = app.get_option_no_throw(name);
      return option != nullptr && option->get_items_expected_min() > 0;
    };
    if (word.starts_with("--")) return takes_value(std::string(word));
    for (std::size_t i = 1; i < word.size(); ++i) {
      if (takes_value({'-', word[i]})) return i + 1 == word.size();
    }
    return false;
  }

  /// Moves the command to run out of `words`, so that its own flags are never parsed.
  void take_command(std::vector<std::string>& words) const {
    std::size_t at = 0;
    while (at < words.size() && words[at].starts_with('-') && words[at] != "--") {
      at += takes_next_word(words[at]) ? 2U : 1U;
    }
    if (at >= words.size()) return;
    const auto end_of_flags = words.begin() + static_cast<std::ptrdiff_t>(at);
    command->assign(*end_of_flags == "--" ? end_of_flags + 1 : end_of_flags, words.end());
    words.erase(end_of_flags, words.end());
  }

  [[nodiscard]] Failure refuse_extra(const std::string& word, const std::string& see_help) const {
    if (!word.starts_with('-'))
      return fail(ErrorKind::usage, format("unexpected argument '{}'", word), see_help);
    Suggester suggester(cut(word, '=').first);
    for (const Declared& flag : declared) {
      for (const std::string_view name : split(flag.names, ',')) {
        if (name.starts_with("--")) suggester.consider(name);
      }
    }
    return fail(ErrorKind::usage, format("unknown flag '{}'", word), suggester.remedy(see_help));
  }
};

Options::Options(std::string_view command, std::string_view summary, std::string_view examples)
    : parser_(std::make_unique<Parser>()) {
  CLI::App& app = parser_->app;
  app.name(format("pmukit {}", command))->description(std::string(summary))->allow_extras();
  parser_->examples = examples;
}

Options::~Options() = default;

void Options::flag(std::string_view names, bool& target, std::string_view help) {
  parser_->declared.push_back({.names = std::string(names),
                               .help = std::string(help),
                               .count = [&target](std::int64_t count) { target = count > 0; }});
}

void Options::flag(std::string_view names, int& times, std::string_view help) {
  parser_->declared.push_back({.names = std::string(names),
                               .help = std::string(help),
                               .count = [&times](std::int64_t count) { times = static_cast<int>(count); }});
}

void Options::option(std::string_view names, std::string_view value, std::string& target,
                     std::string_view help) {
  parser_->add(names, value, help, [&target](const std::string& text) {
    target = text;
    return true;
  });
}

void Options::option(std::string_view names, std::string_view value, std::optional<std::string>& target,
                     std::string_view help) {
  parser_->add(names, value, help,
               [&target](const std::string& text) { return (target = text).has_value(); });
}

void Options::option(std::string_view names, std::string_view value, std::optional<std::int64_t>& target,
                     std::string_view help) {
  parser_->add(
      names, value, help,
      [&target](std::string_view text) {
        const bool negative = text.starts_with('-');
        const auto size = parse_unsigned(text.substr(negative ? 1 : 0));
        if (!size || *size > INT64_MAX) return false;
        target = static_cast<std::int64_t>(*size) * (negative ? -1 : 1);
        return true;
      },
      "a whole number");
}

void Options::option(std::string_view names, std::string_view value, std::optional<double>& target,
                     std::string_view help) {
  parser_->add(
      names, value, help,
      [&target](const std::string& text) { return (target = parse_double(text)).has_value(); }, "a number");
}

void Options::option(std::string_view names, std::string_view value, std::vector<std::string>& target,
                     std::string_view help) {
  parser_->add(names, value, help, [&target](const std::string& text) {
    target.push_back(text);
    return true;
  });
  // CLI11's own lists would cut a glob such as [a,b] in two, so the later words are taken from its leftovers.
  if (!names.starts_with('-')) parser_->positionals = &target;
}

void Options::command(std::vector<std::string>& target) {
  parser_->command = &target;
  parser_->app.get_formatter()->label("OPTIONS", "OPTIONS] [[--] COMMAND...");
}

Result<bool> Options::parse(Arguments arguments) {
  CLI::App& app = parser_->app;
  std::vector<std::string> words(arguments.begin(), arguments.end());
  if (words.size() == 1 && words[0] == kManualFlag) {
    PMUKIT_TRY(write_all(STDOUT_FILENO, parser_->manual().roff(), "standard output"));
    return false;
  }
  parser_->register_for(words);
  if (parser_->command != nullptr) parser_->take_command(words);
  std::reverse(words.begin(), words.end());
  const std::string see_help = format("see `{} --help`", app.get_name());
  try {
    app.parse(std::move(words));
  } catch (const CLI::CallForHelp&) {
    app.footer("Examples:\n  " + join(split(parser_->examples, '\n'), "\n  "));
    PMUKIT_TRY(write_all(STDOUT_FILENO, app.help(), "standard output"));
    return false;
  } catch (const CLI::ArgumentMismatch& error) {
    // Its text is "--cpu: 1 required MODEL missing".
    return fail(ErrorKind::usage, format("{} needs a value", cut(error.what(), ':').first), see_help);
  } catch (const CLI::Error& error) {
    return fail(ErrorKind::usage, error.what(), see_help);
  }
  bool past_flags = false;
  for (const std::string& word : app.remaining()) {
    if (word == "--" && !std::exchange(past_flags, true)) continue;
    const bool is_flag = !past_flags && word.size() > 1 && word[0] == '-';
    if (is_flag || parser_->positionals == nullptr) return parser_->refuse_extra(word, see_help);
    parser_->positionals->push_back(word);
  }
  return true;
}

}  // namespace pmukit::cli
