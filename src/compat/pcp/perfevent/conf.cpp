#include "compat/pcp/perfevent/conf.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace pmukit::perfevent {
namespace {

enum class Part : std::uint8_t { none, pmu, dynamic, derived, cgroups };

constexpr std::array<std::string_view, 4> kRules = {"cpu", "cpu_rr", "node", "node_rr"};
constexpr std::array<std::string_view, 8> kParameters = {
    "chip", "core", "domain", "lpar", "phys_processor_idx", "partition_id", "hw_chip_id", "sibling_part_id"};

/// Blanks and commas separate words, except inside double quotes.
std::vector<std::string_view> words_of(std::string_view text, bool commas) {
  std::vector<std::string_view> words;
  const auto separates = [&](char c) { return is_space(c) || (commas && c == ','); };
  while (!text.empty()) {
    std::size_t length = 1;
    if (text[0] == '"') {
      words.push_back(cut(text.substr(1), '"').first);
      length = std::min(words.back().size() + 2, text.size());
    } else if (!separates(text[0])) {
      length = static_cast<std::size_t>(std::ranges::find_if(text, separates) - text.begin());
      words.push_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return words;
}

Result<void> read_option(std::string_view word, Part part, Line& line) {
  for (std::size_t i = 0; i < kRules.size(); ++i) {
    if (!same_name(word, kRules[i])) continue;
    line.placement = {static_cast<Placement::Rule>(i)};
    return {};
  }
  const auto [key, value] = cut(word, ':');
  const auto [code_key, code] = cut(word, '=');
  if (const auto number = parse_unsigned(word, 10)) {
    if (line.placement != Placement()) {
      return fail(ErrorKind::bad_input, format("'{}' would be a second CPU option", word),
                  format("a scale needs a decimal point: {}.0", word));
    }
    line.placement = {Placement::Rule::numbered, *number};
  } else if (same_name(code_key, "rawcode")) {
    line.raw_code = parse_unsigned(to_lower(code).starts_with("0x") ? code.substr(2) : code, 16);
    if (!line.raw_code) return fail(ErrorKind::bad_input, format("'{}' is not a hexadecimal code", code));
  } else if (const auto given = parse_unsigned(value);
             given && std::ranges::count(kParameters, to_lower(key)) != 0) {
    line.parameters.emplace_back(to_lower(key), *given);
  } else if (part == Part::derived && same_name(word, "perf_scale")) {
    line.perf_scale = true;
  } else if (const auto scale = parse_double(word); scale && part == Part::derived) {
    line.scale = *scale;
  } else {
    Suggester suggester(word);
    for (const std::string_view rule : kRules) suggester.consider(rule);
    if (part == Part::derived) suggester.consider("perf_scale");
    return fail(ErrorKind::bad_input, format("unknown option '{}'", word),
                suggester.remedy("use cpu, cpu_rr, node, node_rr or a CPU's number"));
  }
  return {};
}

class ConfParser {
 public:
  Result<Conf> parse(std::string_view text, std::string_view path) && {
    std::size_t number = 0;
    for (const std::string_view whole : lines(text)) {
      place_ = format("{}:{}", path, ++number);
      if (trim(whole).find('\r') != std::string_view::npos)
        return fault("lines end in CR alone", "save it with LF or CRLF");
      std::string_view line = trim(cut(whole, '#').first);
      if (line.starts_with('[')) line = PMUKIT_TRY(heading(line));
      for (std::size_t bar = 0; (bar = line.find("||")) != std::string_view::npos;
           line.remove_prefix(bar + 2)) {
        if (part_ != Part::derived)
          return fault("'||' stands outside a derived section", "put it under [NAME:derived]");
        PMUKIT_TRY(event(line.substr(0, bar)));
        conf_.derived.back().alternatives.emplace_back();
      }
      PMUKIT_TRY(event(line));
    }
    for (DerivedSection& section : conf_.derived)
      std::erase_if(section.alternatives, [](const auto& each) { return each.empty(); });
    if (conf_.cgroups && conf_.cgroups->globs.empty()) {
      return fail(ErrorKind::bad_input, "[cgroups] names no cgroup",
                  "add a line that starts with '/', such as /system.slice/docker-*.scope", cgroups_place_);
    }
    return std::move(conf_);
  }

 private:
  [[nodiscard]] Failure fault(std::string cause, std::string remedy) const {
    return fail(ErrorKind::bad_input, std::move(cause), std::move(remedy), place_);
  }

  /// Opens a section, and returns the rest of the line.
  Result<std::string_view> heading(std::string_view line) {
    if (line.find(']') == std::string_view::npos) return fault("the heading isn't closed", "end it with ']'");
    const auto [inside, rest] = cut(line.substr(1), ']');
    const std::vector<std::string_view> names = words_of(inside, true);
    const auto [name, suffix] = cut(inside, ':');
    if (names.empty() || trim(name).empty())
      return fault("the heading has no name", "write [PMU], [dynamic] or [NAME:derived]");
    if (same_name(trim(suffix), "derived")) {
      part_ = Part::derived;
      conf_.derived.push_back({std::string(trim(name)), place_, {{}}});
    } else if (!suffix.empty()) {
      return fault(format("unknown kind of section '{}'", trim(suffix)), "write [NAME:derived]");
    } else if (same_name(trim(inside), "dynamic")) {
      part_ = Part::dynamic;
    } else if (same_name(trim(inside), "cgroups")) {
      part_ = Part::cgroups;
      cgroups_place_ = place_;
      if (!conf_.cgroups) conf_.cgroups.emplace();
    } else {
      part_ = Part::pmu;
      conf_.sections.push_back({{names.begin(), names.end()}});
    }
    return rest;
  }

  Result<void> event(std::string_view text) {
    const std::vector<std::string_view> words = words_of(text, false);
    if (words.empty()) return {};
    if (part_ == Part::none)
      return fault(format("'{}' stands outside any section", words[0]),
                   "put it under a heading such as [perf]");
    if (part_ == Part::cgroups && conf_.cgroups) return cgroup_line(words, *conf_.cgroups);
    std::vector<Line>& list = part_ == Part::pmu       ? conf_.sections.back().lines
                              : part_ == Part::dynamic ? conf_.dynamic
                                                       : conf_.derived.back().alternatives.back();
    Line& line = list.emplace_back(Line{std::string(words[0]), place_});
    for (const std::string_view word : std::span(words).subspan(1)) {
      if (auto read = read_option(word, part_, line); !read && !line.fault) line.fault = read.error();
    }
    return {};
  }

  Result<void> cgroup_line(std::span<const std::string_view> words, CgroupSection& section) const {
    if (words.size() > 1) {
      return fault(format("'{}' follows '{}'", words[1], words[0]),
                   "put each cgroup or event on its own line, and quote a name that has blanks");
    }
    if (words[0].starts_with('/')) {
      section.globs.emplace_back(words[0]);
    } else {
      section.events.push_back({std::string(words[0]), place_});
    }
    return {};
  }

  Conf conf_;
  std::string cgroups_place_;
  Part part_ = Part::none;
  std::string place_;
};

}  // namespace

Result<Conf> parse_conf(std::string_view text, std::string_view path) {
  return ConfParser().parse(text, path);
}

}  // namespace pmukit::perfevent
