#include "tools/import/perfmon_metrics.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/toml/node.hpp"
#include "tools/import/terms.hpp"

namespace pmukit::import {
namespace {

using catalog::DraftNode;
using Words = std::map<std::string, std::string, std::less<>>;
using Spelling = std::pair<std::string_view, std::string_view>;

constexpr std::size_t kLongestName = 256;
constexpr std::size_t kLongestFormula = std::size_t{1} << 16;
constexpr std::size_t kMostOperands = 256;
constexpr std::string_view kLatencyKey = "RetirementLatencyMean";

/// Constants and pseudo-events.
constexpr auto kSpellings = std::to_array<Spelling>({
    {"HYPERTHREADING_ON", "#smt_on"},
    {"THREADS_PER_CORE", "(1 + #smt_on)"},
    {"DURATIONTIMEINSECONDS", "duration_time"},
    {"DURATIONTIMEINMILLISECONDS", "(1000 * duration_time)"},
    {"SYSTEM_TSC_FREQ", "#system_tsc_freq"},
    {"SOCKET_COUNT", "#num_packages"},
    {"CORES_PER_SOCKET", "(#num_cores / #num_packages)"},
    {"CHAS_PER_SOCKET", "source_count(UNC_CHA_CLOCKTICKS)"},
    {"system.sockets[0].cpus.count * system.socket_count", "#num_cpus_online"},
    {"TSC", "msr@tsc@"},
    {"PERF_METRICS.FRONTEND_BOUND", R"(topdown\-fe\-bound)"},
    {"PERF_METRICS.BAD_SPECULATION", R"(topdown\-bad\-spec)"},
    {"PERF_METRICS.BACKEND_BOUND", R"(topdown\-be\-bound)"},
    {"PERF_METRICS.RETIRING", R"(topdown\-retiring)"},
    {"PERF_METRICS.FETCH_LATENCY", R"(topdown\-fetch\-lat)"},
    {"PERF_METRICS.BRANCH_MISPREDICTS", R"(topdown\-br\-mispredict)"},
    {"PERF_METRICS.MEMORY_BOUND", R"(topdown\-mem\-bound)"},
    {"PERF_METRICS.HEAVY_OPERATIONS", R"(topdown\-heavy\-ops)"},
});

/// What stands before the number in a qualifier such as ":c1", and the field that it sets.
constexpr auto kQualifiers = std::to_array<Spelling>({{"c", "cmask"},
                                                      {"e", "edge"},
                                                      {"i", "inv"},
                                                      {"eq", "eq"},
                                                      {"u", "umask"},
                                                      {"ocr_msr_val=", "offcore_rsp"},
                                                      {"opc=", "filter_opc"},
                                                      {"tid=", "filter_tid"}});

constexpr auto kLevelOne =
    std::to_array<std::string_view>({"Frontend_Bound", "Bad_Speculation", "Backend_Bound", "Retiring"});

Failure untranslatable(std::string_view what) {
  return fail(ErrorKind::unsupported, format("'{:.80}' has no equivalent", what));
}

/// "cmask\=1" for "c1".
Result<std::string> term_of(std::string_view event, std::string_view qualifier) {
  if (const auto [key, value] = cut(qualifier, '='); key == "filter1" && parse_unsigned(value))
    return format(R"(config1\={})", hex(parse_unsigned(value).value_or(0) << 32));
  const bool is_server_box = event.starts_with("UNC_") && !event.starts_with("UNC_ARB");
  for (const auto& [start, field] : kQualifiers) {
    const auto value =
        qualifier.starts_with(start) ? parse_unsigned(qualifier.substr(start.size())) : std::nullopt;
    if (value)
      return format(R"({}\={})", field == "cmask" && is_server_box ? "thresh" : field,
                    *value < 10 ? std::to_string(*value) : hex(*value));
  }
  return untranslatable(qualifier);
}

/// An event with Intel's qualifiers, a constant or a number, as Linux's formulas write it.
Result<std::string> operand_of(std::string_view written) {
  if (const auto* known = std::ranges::find(kSpellings, written, &Spelling::first); known != kSpellings.end())
    return std::string(known->second);
  if (written.size() > kLongestName) return untranslatable(written);
  const auto [name, qualifiers] = cut(written, ':');
  if (parse_double(written)) return std::string(written);
  const bool is_event = name.find('.') != name.npos || name.starts_with("UNC_");
  if (!is_event || name.ends_with("_ENERGY_STATUS")) return untranslatable(written);
  std::vector<std::string> terms;
  std::string modifiers;
  bool is_one_box = false;
  for (const std::string_view qualifier : split(qualifiers, ':')) {
    const std::string word = to_lower(qualifier);
    if (word == "sup" || word == "user" || word == "retire_latency") {
      modifiers += word == "sup" ? 'k' : word == "user" ? 'u' : 'R';
    } else if (word == "one_unit") {
      is_one_box = true;
    } else if (word != "perf_metrics") {
      terms.push_back(PMUKIT_TRY(term_of(name, word)));
    }
  }
  const std::string event = !terms.empty()      ? format("{}@{}@{}", name, join(terms, R"(\,)"), modifiers)
                            : modifiers.empty() ? std::string(name)
                                                : format("{}:{}", name, modifiers);
  return is_one_box ? format("({0} / source_count({0}))", event) : event;
}

/// `formula` with each of its words replaced.
Result<std::string> substitute(std::string_view formula, const Words& words) {
  const auto is_word_part = [](char c) {
    return is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == '#';
  };
  std::string out;
  while (!formula.empty()) {
    if (out.size() > kLongestFormula)
      return fail(ErrorKind::limit, format("its formula is over {} bytes", kLongestFormula));
    const auto length =
        static_cast<std::size_t>(std::ranges::find_if_not(formula, is_word_part) - formula.begin());
    const std::string_view token = formula.substr(0, std::max<std::size_t>(length, 1));
    formula.remove_prefix(token.size());
    const bool is_plain =
        length == 0 ? token != "[" && token != "=" : !is_letter(token[0]) && token[0] != '#';
    if (const auto word = words.find(token); word != words.end()) {
      out += word->second;
    } else if (is_plain || token == "if" || token == "else" || token == "min" || token == "max") {
      out += token;
    } else {
      return untranslatable(token);
    }
  }
  return out;
}

class MetricReader {
 public:
  MetricReader(const RowContext& context, const DraftNode& metrics) : context_(context) {
    for (const catalog::DraftEvent& event : context.table.events) {
      if (std::ranges::count(event.attributes, kLatencyKey, &catalog::DraftAttribute::key) != 0)
        with_latency_.insert(event.name);
    }
    for (const DraftNode& metric : members(metrics))
      by_legacy_name_[std::string(text_at(metric, "LegacyName"))] =
          format("({}{})", is_percent(metric) ? "100 * " : "", name_of(metric));
  }

  Result<void> add(const DraftNode& node) {
    if (text_at(node, "MetricName").empty() || text_at(node, "Formula").empty())
      return fail(ErrorKind::bad_input, "it lacks a MetricName or a Formula");
    const std::string formula = PMUKIT_TRY(formula_of(node));
    // Linux's formulas give fractions, and others of Linux's may refer to these.
    catalog::DraftMetric metric{.name = name_of(node),
                                .pmu = std::string(context_.core_pmu),
                                .expression = is_percent(node) ? format("({}) / 100", formula) : formula,
                                .threshold = threshold_of(node_at(node, {"Threshold"})).value_or(""),
                                .groups = groups_of(node),
                                .description = std::string(text_at(node, "BriefDescription")),
                                .scale = is_percent(node) ? 100.0 : 1.0,
                                .unit = is_percent(node) ? "%" : std::string(text_at(node, "UnitOfMeasure")),
                                .origin = node.origin};
    if (const std::string_view events = text_at(node, "LocateWith"); !events.empty() && events != "#NA")
      metric.details = format("Sample with: {}", events);
    context_.table.metrics.push_back(std::move(metric));
    return {};
  }

 private:
  static bool is_percent(const DraftNode& metric) { return text_at(metric, "UnitOfMeasure") == "percent"; }
  static bool is_tma(const DraftNode& metric) { return text_at(metric, "Category") == "TMA"; }
  static std::string name_of(const DraftNode& metric) {
    return (is_tma(metric) ? "tma_" : "") + to_lower(text_at(metric, "MetricName"));
  }

  static std::string groups_of(const DraftNode& metric) {
    std::string groups(text_at(metric, "MetricGroup"));
    const std::string_view parent = text_at(metric, "ParentCategory");
    if (!parent.empty() || std::ranges::count(kLevelOne, text_at(metric, "MetricName")) != 0)
      append(groups, "{}TopdownL{}", groups.empty() ? "" : ";", text_at(metric, "Level"));
    if (!parent.empty()) append(groups, ";tma_{}_group", to_lower(parent));
    return groups;
  }

  Result<std::string> formula_of(const DraftNode& metric) const {
    std::string formula(text_at(metric, "Formula"));
    Words words = {{"DURATIONTIMEINSECONDS", "duration_time"}};
    for (const char* part : {"Events", "Constants"}) {
      if (members(node_at(metric, {part})).size() > kMostOperands || formula.size() > kLongestFormula)
        return fail(ErrorKind::limit,
                    format("it has over {} operands or {} bytes", kMostOperands, kLongestFormula));
      for (const DraftNode& operand : members(node_at(metric, {part}))) {
        const std::string_view name = text_at(operand, "Name");
        const std::string alias(text_at(operand, "Alias"));
        // TMA's formulas mean by it the ticks of the whole run, which they divide by the time.
        words[alias] = is_tma(metric) && name == "SYSTEM_TSC_FREQ" ? "(#system_tsc_freq * duration_time)"
                                                                   : PMUKIT_TRY(operand_of(name));
        // This asks whether a latency is at hand.
        const std::string test = format("( {} > = 0 )", alias);
        const char* answer = with_latency_.contains(cut(name, ':').first) ? "1" : "0";
        for (std::size_t at = 0; (at = formula.find(test, at)) != std::string::npos;)
          formula.replace(at, test.size(), answer);
      }
    }
    return substitute(formula, words);
  }

  Result<std::string> threshold_of(const DraftNode& threshold) const {
    Words words;
    for (const DraftNode& operand : members(node_at(threshold, {"ThresholdMetrics"}))) {
      if (const auto metric = by_legacy_name_.find(text_at(operand, "Value"));
          metric != by_legacy_name_.end())
        words[std::string(text_at(operand, "Alias"))] = metric->second;
    }
    return substitute(text_at(threshold, "Formula"), words);
  }

  const RowContext& context_;
  std::set<std::string, std::less<>> with_latency_;
  Words by_legacy_name_;
};

}  // namespace

void add_retire_latencies(const RowContext& context, const DraftNode& file) {
  std::map<std::string_view, std::string_view> means;
  for (const DraftNode& event : members(node_at(file, {"Data"}))) means[event.key] = text_at(event, "MEAN");
  for (catalog::DraftEvent& event : context.table.events) {
    if (const auto mean = means.find(event.name); mean != means.end() && parse_double(mean->second))
      add_attribute(event.attributes, kLatencyKey, mean->second);
  }
}

void add_perfmon_metrics(const RowContext& context, const DraftNode& file) {
  const DraftNode& metrics = node_at(file, {"Metrics"});
  MetricReader reader(context, metrics);
  for (const DraftNode& metric : members(metrics)) {
    if (const Result<void> added = reader.add(metric); !added) {
      context.notes.push_back(format("{}: left out {}, since {}", metric.origin.text(),
                                     text_at(metric, "MetricName"), added.error().cause));
    }
  }
}

}  // namespace pmukit::import
