#include "compat/commands/flag_table.hpp"

#include <getopt.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace pmukit::compat {
namespace {

/// What getopt_long returns for the first flag of a table, given by its long name.
constexpr int kFirstLongFlag = 256;
/// What it returns for an operand.
constexpr int kOperand = 1;

struct Flag {
  const FlagRow* row = nullptr;
  char letter = 0;
  std::string long_name;  // Without its dashes.
  int value = no_argument;
  bool takes_next_word = false;  // As its optional value.

  [[nodiscard]] std::string name() const {
    return long_name.empty() ? format("-{}", letter) : "--" + long_name;
  }
  [[nodiscard]] std::string names() const {
    return letter != 0 && !long_name.empty() ? format("-{}, {}", letter, name()) : name();
  }
};

std::vector<Flag> flags_of(const FlagTable& table) {
  std::vector<Flag> flags;
  for (const FlagRow& row : table.rows) {
    for (const std::string_view spelling : split(row.flags, ' ')) {
      Flag& flag = flags.emplace_back(Flag{&row});
      if (spelling.ends_with('=')) flag.value = required_argument;
      if (spelling.ends_with(']')) flag.value = optional_argument;
      flag.takes_next_word = spelling.ends_with("[_]");
      for (const std::string_view name : split(spelling.substr(0, spelling.find_first_of("=[")), ',')) {
        if (name.starts_with("--")) {
          flag.long_name = name.substr(2);
        } else {
          flag.letter = name[1];
        }
      }
    }
  }
  return flags;
}

class FlagReader {
 public:
  FlagReader(const FlagTable& table, std::span<const char* const> arguments)
      : table_(table), flags_(flags_of(table)), letters_(table.runs_command ? "+:" : "-:") {
    words_.insert(words_.end(), arguments.begin(), arguments.end());
    for (const Flag& flag : flags_) {
      // getopt_long also answers '?' to a flag that it doesn't know, so -? is left for it not to know.
      if (flag.letter != 0 && flag.letter != '?')
        (letters_ += flag.letter).append(static_cast<std::size_t>(flag.value), ':');
      if (flag.long_name.empty()) continue;
      long_names_.push_back({flag.long_name.c_str(), flag.value, nullptr,
                             kFirstLongFlag + static_cast<int>(&flag - flags_.data())});
    }
    long_names_.push_back({});
  }

  Result<CommandLine> read() && {
    optind = 0;  // Starts afresh.
    for (int code = next(); code != -1; code = next()) {
      if (code == kOperand) {
        line_.operands.emplace_back(optarg);
      } else if (code == ':') {
        return misuse(format("{} needs a value", find(optopt)->names()));
      } else if (code == '?' && (optopt != '?' || find('?') == nullptr)) {
        return refuse_unknown();
      } else {
        PMUKIT_TRY(take(*find(code)));
      }
    }
    line_.operands.insert(line_.operands.end(), words_.begin() + optind, words_.end());
    return std::move(line_);
  }

 private:
  int next() {
    // With "+" or "-" first among the letters, the words keep their order.
    return getopt_long(static_cast<int>(words_.size()), const_cast<char* const*>(words_.data()),
                       letters_.c_str(), long_names_.data(), nullptr);
  }

  /// Null if there is none.
  [[nodiscard]] const Flag* find(int code) const {
    if (code >= kFirstLongFlag) return &flags_[static_cast<std::size_t>(code - kFirstLongFlag)];
    const auto found = std::ranges::find(flags_, code, &Flag::letter);
    return code == 0 || found == flags_.end() ? nullptr : &*found;
  }

  [[nodiscard]] std::string see_help() const {
    const bool has_long_names = long_names_.size() > 1;
    return format("see `{} {}`", table_.tool, has_long_names ? "--help" : "-h");
  }

  [[nodiscard]] Failure misuse(std::string cause, const std::string& remedy = {}) const {
    return fail(ErrorKind::usage, std::move(cause), remedy.empty() ? see_help() : remedy,
                std::string(table_.tool));
  }

  [[nodiscard]] Failure refuse_unknown() const {
    if (const Flag* flag = find(optopt)) return misuse(format("{} takes no value", flag->names()));
    if (optopt != 0) return misuse(format("unknown flag '-{}'", static_cast<char>(optopt)));
    const std::string_view word = cut(words_[static_cast<std::size_t>(optind) - 1], '=').first;
    Suggester suggester(word);
    std::vector<std::string> longer;
    for (const Flag& flag : flags_) {
      suggester.consider(flag.name());
      if (flag.name().starts_with(word)) longer.push_back(flag.name());
    }
    if (longer.size() > 1) return misuse(format("'{}' is ambiguous", word), "write " + join(longer, " or "));
    return misuse(format("unknown flag '{}'", word), suggester.remedy(see_help()));
  }

  Result<void> take(const Flag& flag) {
    const FlagRow& row = *flag.row;
    if (row.use == FlagRow::Use::refused)
      return misuse(format("{} is not supported", flag.names()), std::string(row.text));
    GivenFlag& given = line_.given.emplace_back(GivenFlag{flag.name()});
    if (const auto at = static_cast<std::size_t>(optind); optarg != nullptr) {
      given.value = optarg;
    } else if (flag.takes_next_word && at < words_.size() && *words_[at] != '-') {
      given.value = words_[at];
      ++optind;
    }
    if (row.use != FlagRow::Use::passed) return {};
    const std::string_view ours = row.text.empty() ? given.name : row.text;
    if (!given.value) {
      line_.pass(ours);
    } else if (flag.value == optional_argument) {
      line_.pass(format("{}={}", ours, *given.value));
    } else {
      line_.pass(ours, *given.value);
    }
    return {};
  }

  const FlagTable& table_;
  const std::vector<Flag> flags_;
  std::string letters_;
  std::vector<option> long_names_;
  std::vector<const char*> words_ = {""};
  CommandLine line_;
};

}  // namespace

bool CommandLine::has(std::string_view name) const {
  return std::ranges::find(given, name, &GivenFlag::name) != given.end();
}

std::optional<std::string> CommandLine::value(std::string_view name) const {
  const auto last =
      std::find_if(given.rbegin(), given.rend(), [&](const GivenFlag& flag) { return flag.name == name; });
  return last == given.rend() ? std::nullopt : last->value;
}

std::vector<std::string> CommandLine::list(std::string_view name) const {
  std::vector<std::string> items;
  for (const GivenFlag& flag : given) {
    if (flag.name != name || !flag.value) continue;
    for (const std::string_view item : split(*flag.value, ',')) items.emplace_back(item);
  }
  return items;
}

void CommandLine::pass(std::string_view flag, std::string_view value) {
  // A word of its own that starts with a dash could be taken for a flag.
  if (value.size() > 1 && value.starts_with('-')) return pass(format("{}={}", flag, value));
  pass(flag);
  pass(value);
}

std::vector<const char*> CommandLine::arguments() const {
  std::vector<const char*> all;
  all.reserve(words.size() + 1 + operands.size());
  for (const std::string& word : words) all.push_back(word.c_str());
  if (!operands.empty()) all.push_back("--");
  for (const std::string& word : operands) all.push_back(word.c_str());
  return all;
}

Result<CommandLine> read_flags(const FlagTable& table, std::span<const char* const> arguments) {
  return FlagReader(table, arguments).read();
}

std::string describe_flags(const FlagTable& table) {
  std::string text = format("Usage: {}\n\n", trim(format("{} [OPTIONS] {}", table.tool, table.operands)));
  for (const Flag& flag : flags_of(table)) {
    if (flag.row->use == FlagRow::Use::refused) continue;
    const std::string_view value = flag.value == required_argument   ? " VALUE"
                                   : flag.value == optional_argument ? "[=VALUE]"
                                                                     : "";
    const std::string names = format("{}{}{}", flag.letter == 0 ? "    " : "", flag.names(), value);
    append(text, "    {}\n",
           flag.row->use == FlagRow::Use::ignored ? format("{:<44}(has no effect)", names) : names);
  }
  return text +
         "\nThis is pmukit, standing in for that tool. Flags mean what its manual says; others are "
         "refused.\n";
}

}  // namespace pmukit::compat
