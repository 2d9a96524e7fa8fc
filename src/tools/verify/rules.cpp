#include "tools/verify/rules.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "events/machine/arch.hpp"
#include "tools/workload/workload.hpp"

namespace pmukit::verify {
namespace {

using catalog::Node;
using workload::Bounds;
using workload::Quantity;

Failure bad_rule(Node node, std::string cause, std::string remedy = "see docs/verify.md") {
  return fail(ErrorKind::bad_input, std::move(cause), std::move(remedy), node.origin());
}

/// The index of `name` among `known`.
Result<std::size_t> look_up(Node where, std::string_view what, std::string_view name,
                            std::span<const std::string_view> known) {
  Suggester suggester(name);
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (same_name(known[i], name)) return i;
    suggester.consider(known[i]);
  }
  return bad_rule(where, format("'{}' is not a {}", name, what),
                  suggester.remedy("choose from " + join(known, ", ")));
}

Result<void> check_keys(Node table, std::initializer_list<std::string_view> keys) {
  if (!table.is_branch()) return bad_rule(table, format("'{}' must be a table", table.key()));
  for (const Node child : table.children()) PMUKIT_TRY(look_up(child, "key here", child.key(), keys));
  return {};
}

/// One text, or an array of them.
std::vector<std::string_view> texts_of(Node node) {
  if (!node.is_branch()) return node ? std::vector{node.text()} : std::vector<std::string_view>();
  std::vector<std::string_view> texts;
  for (const Node child : node.children()) texts.push_back(child.text());
  return texts;
}

Result<Quantity> quantity_named(Node where, std::string_view name) {
  return static_cast<Quantity>(PMUKIT_TRY(look_up(where, "quantity", name, workload::kQuantityNames)));
}

/// A number, unless it is so large that sums of it could overflow.
std::optional<double> modest_number(Node node) {
  const auto number = node.real();
  return number && *number > -1e12 && *number < 1e12 ? number : std::nullopt;
}

Result<void> read_terms(Expectation& expectation, Node counts) {
  expectation.terms.clear();
  if (!counts.is_branch())
    expectation.terms.emplace_back(PMUKIT_TRY(quantity_named(counts, counts.text())), 1);
  for (const Node term : counts.children()) {
    const auto weight = modest_number(term);
    if (!weight)
      return bad_rule(term, "a quantity needs a weight", "write counts = { loads = 1, stores = 1 }");
    expectation.terms.emplace_back(PMUKIT_TRY(quantity_named(term, term.key())), *weight);
  }
  if (expectation.terms.empty()) return bad_rule(counts, "'counts' names no quantity");
  std::ranges::sort(expectation.terms);
  return {};
}

Result<Bounds> read_factor(Node node) {
  const bool range = node.is_branch() && node.children().size() == 2;
  const auto low = modest_number(range ? node.children()[0] : node);
  const auto high = modest_number(range ? node.children()[1] : node);
  if (!low || !high || *low <= 0 || *high < *low) {
    return bad_rule(node, "'factor' must be a number above 0, or two in rising order",
                    "write factor = [1, 2]");
  }
  return Bounds{*low, *high};
}

Result<std::vector<std::string_view>> read_workloads(Node node) {
  std::vector<std::string_view> names;
  for (const std::string_view name : texts_of(node)) {
    names.push_back(
        workload::kWorkloadNames[PMUKIT_TRY(look_up(node, "workload", name, workload::kWorkloadNames))]);
  }
  return names;
}

Result<Expectation> read_expectation(Node rule) {
  Expectation expectation = Expectation::of({});
  if (rule.is_branch() && !rule["counts"]) {
    return bad_rule(rule, format("'{}' has no 'counts'", rule.key()),
                    "add it, or put a name with dots in quotes");
  }
  if (rule.is_branch())
    PMUKIT_TRY(check_keys(rule, {"counts", "factor", "tolerance", "on", "except", "evidence"}));
  PMUKIT_TRY(read_terms(expectation, rule.is_branch() ? rule["counts"] : rule));
  if (rule["factor"]) expectation.factor = PMUKIT_TRY(read_factor(rule["factor"]));
  if (const Node node = rule["tolerance"]) {
    expectation.tolerance = modest_number(node).value_or(-1);
    if (expectation.tolerance < 0 || expectation.tolerance >= 1) {
      return bad_rule(node, "'tolerance' must be at least 0 and less than 1", "write 0.05 for 5%");
    }
  }
  if (rule["on"]) expectation.workloads = PMUKIT_TRY(read_workloads(rule["on"]));
  for (const std::string_view name : PMUKIT_TRY(read_workloads(rule["except"])))
    std::erase(expectation.workloads, name);
  return expectation;
}

Source source_of(Node suite, Node entry) { return {entry.origin(), static_cast<bool>(suite["models"])}; }

class RuleReader {
 public:
  explicit RuleReader(const Model& model) : model_(model) {}

  Result<Rules> read() && {
    for (const auto& catalog : model_.catalogs()) {
      std::vector<Node> suites;
      for (const Node suite : catalog->documents()["verify"].children()) {
        PMUKIT_TRY(
            check_keys(suite, {"models", "vendor", "arch", "evidence", "events", "twins", "distinct"}));
        if (holds(suite)) suites.push_back(suite);
      }
      std::ranges::stable_sort(suites, {}, [](Node suite) {
        return suite["models"] ? 0 : suite["vendor"] ? 1 : suite["arch"] ? 2 : 3;
      });
      for (const Node suite : suites) PMUKIT_TRY(add(suite));
    }
    return std::move(rules_);
  }

 private:
  [[nodiscard]] bool holds(Node suite) const {
    const auto selects = [&](std::string_view key, std::string_view value) {
      return !suite[key] ||
             std::ranges::any_of(texts_of(suite[key]), [&](auto glob) { return matches_glob(glob, value); });
    };
    const Node cpu = model_.descriptor();
    return selects("models", model_.name()) && selects("vendor", cpu["vendor"].text()) &&
           selects("arch", cpu["arch"] ? cpu["arch"].text() : kBuildArch);
  }

  /// The entries of a suite's section that no earlier suite has settled. `false` settles one with no rule.
  Result<std::vector<Node>> fresh(Node suite, std::string_view section) {
    if (suite[section] && !suite[section].is_branch())
      return bad_rule(suite[section], format("'{}' must be a table", section));
    std::vector<Node> entries;
    for (const Node entry : suite[section].children()) {
      const bool is_false = !entry.is_branch() && !entry.is_true() && entry.text().empty() && !entry.real();
      if (seen_.emplace(section, to_lower(entry.key())).second && !is_false) entries.push_back(entry);
    }
    return entries;
  }

  Result<void> add_pairs(std::vector<PairRule>& pairs, Node suite, std::string_view section) {
    for (const Node entry : PMUKIT_TRY(fresh(suite, section))) {
      if (entry.text().empty()) {
        return bad_rule(entry, format("'{}' needs a second event", entry.key()),
                        R"(write "FIRST" = "SECOND")");
      }
      pairs.push_back({source_of(suite, entry), entry.key(), entry.text()});
    }
    return {};
  }

  Result<void> add(Node suite) {
    for (const Node entry : PMUKIT_TRY(fresh(suite, "events"))) {
      rules_.events.push_back({source_of(suite, entry), entry.key(), PMUKIT_TRY(read_expectation(entry))});
    }
    PMUKIT_TRY(add_pairs(rules_.twins, suite, "twins"));
    return add_pairs(rules_.distinct, suite, "distinct");
  }

  const Model& model_;
  Rules rules_;
  std::set<std::pair<std::string_view, std::string>> seen_;
};

}  // namespace

Expectation Expectation::of(Quantity quantity) {
  return {.terms = {{quantity, 1}},
          .workloads = {workload::kWorkloadNames.begin(), workload::kWorkloadNames.end()}};
}

std::optional<Bounds> Expectation::on(std::string_view name, const workload::Facts& facts) const {
  if (std::ranges::find(workloads, name) == workloads.end()) return std::nullopt;
  Bounds sum;
  for (const auto& [quantity, weight] : terms) {
    const std::optional<Bounds>& known = facts[quantity];
    if (!known) return std::nullopt;
    sum.low += weight * (weight > 0 ? known->low : known->high);
    sum.high += weight * (weight > 0 ? known->high : known->low);
  }
  return Bounds{std::max(sum.low, 0.0) * factor.low, std::max(sum.high, 0.0) * factor.high};
}

Result<Rules> read_rules(const Model& model) { return RuleReader(model).read(); }

}  // namespace pmukit::verify
