#include "events/plan/rules.hpp"

#include <algorithm>
#include <bit>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/plan/topdown.hpp"

namespace pmukit::plan {
namespace {

using catalog::Node;

constexpr std::string_view kDocumentKind = "constraints";
constexpr std::size_t kMostDocuments = 32;
constexpr std::array<std::string_view, 19> kDocumentKeys = {
    "models",   "pmus",       "uses",     "general",  "general_name", "first_number",      "fixed",
    "at_least", "unlimited",  "in_order", "watchdog", "alternatives", "task_alternatives", "bits",
    "shared",   "companions", "precise",  "rules",    "registers"};

Failure bad_rule(Node node, std::string cause) {
  return fail(ErrorKind::bad_input, std::move(cause), "see the schema in docs/planning.md", node.origin());
}

/// An array's members, or a lone value as an array of one.
std::vector<Node> one_or_many(Node node) {
  if (!node) return {};
  if (!node.is_branch()) return {node};
  std::vector<Node> members;
  for (const Node member : node.children()) members.push_back(member);
  return members;
}

bool any_glob(Node patterns, std::string_view text) {
  return std::ranges::any_of(one_or_many(patterns),
                             [&](Node pattern) { return matches_glob(pattern.text(), text); });
}

/// 0 if the document is not for this PMU. Naming the model counts for more than naming the family.
int specificity(Node document, std::string_view model, const Pmu& pmu) {
  const Node models = document["models"];
  if (models && !any_glob(models, model)) return 0;
  int score = 0;
  for (const Node pattern : one_or_many(document["pmus"])) {
    if (pattern.text() == to_string(pmu.kind)) score = std::max(score, 1);
    if (matches_glob(pattern.text(), pmu.family)) score = std::max(score, is_glob(pattern.text()) ? 2 : 3);
  }
  return score > 0 && models ? score + 3 : score;
}

Node best_document(const Model& model, const Pmu& pmu) {
  Node best;
  int best_score = 0;
  for (const auto& catalog : model.catalogs()) {
    for (const Node document : catalog->documents()[kDocumentKind].children()) {
      const int score = specificity(document, model.name(), pmu);
      if (score <= best_score) continue;
      best = document;
      best_score = score;
    }
  }
  return best;
}

Result<Node> named_document(const Catalogs& catalogs, Node name) {
  if (const Node document = find_document(catalogs, kDocumentKind, name.text())) return document;
  return bad_rule(name, format("there is no [constraints.{}]", name.text()));
}

/// A PMU's descriptor may name its rules, or hold them.
Result<Node> document_for(const Model& model, const Pmu& pmu) {
  const Node own = model.descriptor_of(pmu)[kDocumentKind];
  if (!own) return best_document(model, pmu);
  return own.is_branch() ? own : named_document(model.catalogs(), own);
}

/// On Arm's big.LITTLE, each core type is a model of its own.
const Model& model_of(const Platform& platform, const Model& whole, const Pmu& pmu) {
  const auto models = platform.core_models();
  for (std::size_t i = 0; i < models.size(); ++i) {
    if (platform.core_pmus()[i] == &pmu) return models[i];
  }
  return whole;
}

Result<Documents> with_used(const Catalogs& catalogs, Node document) {
  std::vector<Node> nodes{document};
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    for (const Node name : one_or_many(nodes[next]["uses"])) {
      const Node used = PMUKIT_TRY(named_document(catalogs, name));
      if (nodes.size() == kMostDocuments) return bad_rule(name, "`uses` loops, or names over 32 documents");
      nodes.push_back(used);
    }
  }
  return Documents(std::move(nodes));
}

Result<std::uint64_t> number_of(Node node) {
  if (const auto value = node.integer()) return *value;
  return bad_rule(node, "expected a number");
}

Result<CodePairs> read_ranges(Node node) {
  CodePairs ranges;
  for (const Node member : one_or_many(node)) {
    const std::vector<Node> ends = one_or_many(member);
    if (ends.empty() || ends.size() > 2) return bad_rule(member, "expected a number, or a list of two");
    const std::uint64_t first = PMUKIT_TRY(number_of(ends.front()));
    ranges.emplace_back(first, PMUKIT_TRY(number_of(ends.back())));
  }
  return ranges;
}

class RulesReader {
 public:
  RulesReader(Documents documents, std::string_view cpu_id) : cpu_id_(cpu_id) {
    rules_.documents = std::move(documents);
  }

  Result<Rules> read() && {
    for (const Node document : rules_.documents.nodes()) PMUKIT_TRY(check_keys(document));
    PMUKIT_TRY(read_counters());
    PMUKIT_TRY(check_registers());
    rules_.alternatives = PMUKIT_TRY(read_ranges(find({"alternatives"})));
    rules_.task_alternatives = PMUKIT_TRY(read_ranges(find({"task_alternatives"})));
    PMUKIT_TRY(read_list("precise"));
    PMUKIT_TRY(read_list("rules"));
    return std::move(rules_);
  }

 private:
  [[nodiscard]] Node find(std::initializer_list<std::string_view> path) const {
    return rules_.documents.find(path);
  }

  /// A misspelt key would silently loosen the rules.
  static Result<void> check_keys(Node document) {
    for (const Node part : document.children()) {
      const auto is_it = [&](std::string_view key) { return same_name(key, part.key()); };
      if (std::ranges::none_of(kDocumentKeys, is_it)) {
        return bad_rule(part, format("constraints have no key '{}'", part.key()));
      }
    }
    return {};
  }

  Result<void> read_counters() {
    if (const Node general = find({"general"})) {
      const std::uint64_t count = PMUKIT_TRY(number_of(general));
      if (count > kFirstFixed) return bad_rule(general, "a PMU may have at most 32 general counters");
      rules_.general = static_cast<unsigned>(count);
    }
    for (const Node name : one_or_many(find({"fixed"}))) {
      if (rules_.fixed.size() == kFirstFixed)
        return bad_rule(name, "a PMU may have at most 32 fixed counters");
      rules_.fixed.push_back(name.text());
    }
    if (const Node name = find({"general_name"})) rules_.general_name = name.text();
    if (const Node first = find({"first_number"}))
      rules_.first_number = static_cast<unsigned>(PMUKIT_TRY(number_of(first)));
    rules_.unlimited = find({"unlimited"}).is_true();
    rules_.exact = rules_.general && !find({"at_least"}).is_true();
    rules_.in_order = find({"in_order"}).is_true();
    if (const Node code = find({"watchdog"})) rules_.watchdog = PMUKIT_TRY(number_of(code));
    return {};
  }

  /// A missing address must not become register 0.
  [[nodiscard]] Result<void> check_registers() const {
    const Node registers = find({"registers"});
    if (!registers) return {};
    for (const std::string_view key : {"config_mask", "width", "period_bits"}) {
      if (!find({"registers", key}).integer())
        return bad_rule(registers, format("`registers` lacks the number '{}'", key));
    }
    std::vector<std::string_view> roles = {"select", "counter"};
    if (!rules_.fixed.empty())
      roles.insert(roles.end(), {"fixed_counter", "fixed_control", "global_control"});
    if (std::ranges::count(rules_.fixed, "metric0") > 0) roles.emplace_back("metrics");
    if (find({"registers", "global_control"}))
      roles.insert(roles.end(), {"global_control", "global_status", "global_clear"});
    for (const std::string_view role : roles) {
      if (!find({"registers", role, "address"}).integer()) {
        return bad_rule(registers, format("`registers` lacks '{}' with an `address`", role));
      }
    }
    return {};
  }

  Result<void> read_list(std::string_view list) {
    for (const Node document : rules_.documents.nodes()) {
      for (const Node row : document[list].children()) {
        if (!row.is_branch()) return bad_rule(row, "a rule is a table, such as { counters = \"0\" }");
        if (row["cpu_ids"] && !any_glob(row["cpu_ids"], cpu_id_)) continue;
        Rule rule;
        for (const Node part : row.children()) PMUKIT_TRY(read_part(part, rule));
        if (list == "precise") rule.when.push_back({{kModeWord, kPreciseMode}, {{1, 3}}});
        rules_.rules.push_back(std::move(rule));
      }
    }
    return {};
  }

  Result<void> read_part(Node part, Rule& rule) {
    const std::string key = to_lower(part.key());
    if (key == "when") {
      rule.when = PMUKIT_TRY(read_conditions(part));
    } else if (key == "unless") {
      rule.unless = PMUKIT_TRY(read_conditions(part));
    } else if (key == "counters") {
      rule.counters = PMUKIT_TRY(read_mask(part));
    } else if (key == "only") {
      rule.only = PMUKIT_TRY(read_mask(part));
    } else if (key == "takes") {
      for (const Node name : one_or_many(part)) rule.takes.push_back(PMUKIT_TRY(shared_index(name)));
    } else if (key == "needs") {
      rule.needs = PMUKIT_TRY(companion_index(part));
    } else if (key == "provides") {
      rule.provides = PMUKIT_TRY(companion_index(part));
    } else if (key == "pair") {
      rule.pair = part.is_true();
    } else if (key == "erratum") {
      rule.erratum = part.is_true();
    } else if (key == "refuse") {
      rule.refuse = part.text();
    } else if (key == "source") {
      rule.source = part.text();
    } else if (key == "miscounts") {
      rule.miscounts = part.is_true();
    } else if (key != "cpu_ids") {
      return bad_rule(part, format("a rule has no key '{}'", key));
    }
    return {};
  }

  static Result<Bits> read_bits(Node layout) {
    auto field = Field::parse(layout.key(), layout.text());
    if (!field) return bad_rule(layout, field.error().cause);
    return Bits{field->word, field->mask};
  }

  Result<Bits> named_bits(Node use) {
    const auto known = std::ranges::find(bits_, use.key(), &std::pair<std::string_view, Bits>::first);
    if (known != bits_.end()) return known->second;
    const Node layout = find({"bits", use.key()});
    if (!layout) return bad_rule(use, format("`bits` has no '{}'", use.key()));
    return bits_.emplace_back(use.key(), PMUKIT_TRY(read_bits(layout))).second;
  }

  Result<std::vector<Condition>> read_conditions(Node table) {
    if (!table.is_branch()) return bad_rule(table, "expected a table of bits and their values");
    std::vector<Condition> conditions;
    for (const Node test : table.children()) {
      const Bits bits = PMUKIT_TRY(named_bits(test));
      CodePairs ranges = PMUKIT_TRY(read_ranges(test));
      if (std::ranges::any_of(ranges, [](const auto& range) { return range.first > range.second; })) {
        return bad_rule(test, "a range runs backwards");
      }
      conditions.push_back({bits, std::move(ranges)});
    }
    return conditions;
  }

  Result<CounterMask> read_mask(Node node) const {
    CounterMask mask = 0;
    if (node.text() == "none") return mask;
    for (const std::string_view word : split(node.text(), ',')) {
      const auto fixed = std::ranges::find(rules_.fixed, word);
      if (word == "any") {
        mask |= kAnyGeneral;
      } else if (fixed != rules_.fixed.end()) {
        mask |= CounterMask{1} << (kFirstFixed + (fixed - rules_.fixed.begin()));
      } else {
        const auto numbers = parse_cpu_list(word);
        if (!numbers) return bad_rule(node, format("there is no counter '{}'", word));
        for (const int number : *numbers) {
          const unsigned counter = static_cast<unsigned>(number) - rules_.first_number;
          if (counter >= kFirstFixed) return bad_rule(node, format("there is no counter {}", number));
          mask |= CounterMask{1} << counter;
        }
      }
    }
    if (mask == 0) return bad_rule(node, "expected counters, such as \"0-3\" or \"any,fixed0\"");
    return mask;
  }

  Result<SharedIndex> shared_index(Node use) {
    const std::string_view name = use.text();
    const auto known = std::ranges::find(rules_.shared, name, &SharedRegister::name);
    const auto index = static_cast<SharedIndex>(known - rules_.shared.begin());
    if (known != rules_.shared.end()) return index;
    const auto part = [&](std::string_view key) { return find({"shared", name, key}); };
    if (!part("bits")) return bad_rule(use, format("`shared` has no '{}' with `bits`", name));
    if (rules_.shared.size() == kMostSharedRegisters)
      return bad_rule(use, "a PMU may have at most 32 shared registers");
    const Bits bits = PMUKIT_TRY(read_bits(part("bits")));
    rules_.shared.push_back({.name = name,
                             .title = part("title") ? part("title").text() : name,
                             .bits = bits,
                             .valid = part("valid").integer().value_or(~std::uint64_t{0}),
                             .address = part("address").integer(),
                             .code = part("code").integer()});
    if (!part("spare").text().empty()) {
      const SharedIndex spare = PMUKIT_TRY(shared_index(part("spare")));
      rules_.shared[static_cast<std::size_t>(index)].spare = spare;
    }
    return index;
  }

  Result<CompanionIndex> companion_index(Node use) {
    const std::string_view name = use.text();
    const auto known = std::ranges::find(rules_.companions, name, &Companion::name);
    const auto index = static_cast<CompanionIndex>(known - rules_.companions.begin());
    if (known != rules_.companions.end()) return index;
    const Node row = find({"companions", name});
    if (!row["code"]) return bad_rule(use, format("`companions` has no '{}' with a `code`", name));
    if (rules_.companions.size() == kMostSharedRegisters)
      return bad_rule(use, "a PMU may have at most 32 companions");
    const std::uint64_t code = PMUKIT_TRY(number_of(row["code"]));
    rules_.companions.push_back({.name = name,
                                 .title = row["title"] ? row["title"].text() : name,
                                 .code = code,
                                 .keep = row["keep"].integer().value_or(0),
                                 .leads = row["leads"].is_true()});
    return index;
  }

  Rules rules_;
  std::string_view cpu_id_;
  std::vector<std::pair<std::string_view, Bits>> bits_{{"precise", {kModeWord, kPreciseMode}},
                                                       {"data_source", {kModeWord, kDataSourceMode}},
                                                       {"excludes", {kModeWord, kExcludesMode}},
                                                       {"stray_bits", {kModeWord, kStrayBitsMode}}};
};

bool all_hold(const std::vector<Condition>& conditions, const Words& words) {
  return std::ranges::all_of(conditions, [&](const Condition& condition) {
    const std::uint64_t value = condition.bits.of(words);
    return std::ranges::any_of(
        condition.ranges, [&](const auto& range) { return range.first <= value && value <= range.second; });
  });
}

}  // namespace

std::uint64_t Bits::of(const Words& words) const { return (words[word] & mask) >> std::countr_zero(mask); }

bool Rule::matches(const Words& words) const {
  return all_hold(when, words) && (unless.empty() || !all_hold(unless, words));
}

Node Documents::find(std::initializer_list<std::string_view> path) const {
  for (Node node : nodes_) {
    for (const std::string_view key : path) node = node[key];
    if (node) return node;
  }
  return {};
}

std::string Rules::counter_name(unsigned counter) const {
  if (counter >= kFirstFixed) return std::string(fixed[counter - kFirstFixed]);
  return std::string(general_name) + std::to_string(counter + first_number);
}

std::string Rules::counter_names(CounterMask counters) const {
  std::vector<std::string> runs;
  while (counters != 0) {
    const auto first = static_cast<unsigned>(std::countr_zero(counters));
    const auto length = static_cast<unsigned>(std::countr_one((counters & kAnyGeneral) >> first));
    const unsigned last = length > 2 ? first + length - 1 : first;
    runs.push_back(last == first ? counter_name(first) : counter_name(first) + "-" + counter_name(last));
    counters &= ~CounterMask{1} << last;
  }
  return join(runs, ", ");
}

Result<Rules> load_rules(const Platform& platform, const Pmu& pmu) {
  const Result<Model>& model = platform.model();
  if (!model) return fail(model.error());
  const Node document = PMUKIT_TRY(document_for(model_of(platform, *model, pmu), pmu));
  Rules rules;
  if (document) {
    Documents documents = PMUKIT_TRY(with_used(model->catalogs(), document));
    rules = PMUKIT_TRY(RulesReader(std::move(documents), platform.machine().cpu().id).read());
  }
  add_topdown_rules(rules, pmu);
  return rules;
}

}  // namespace pmukit::plan
