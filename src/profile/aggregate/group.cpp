#include "profile/aggregate/group.hpp"

#include <map>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::profile {

Result<std::vector<GroupRow>> tabulate_group(const Profile& profile, std::span<const EventId> events,
                                             const RowQuery& query) {
  std::vector<GroupRow> rows;
  std::map<std::vector<std::string>, std::size_t> places;
  for (std::size_t column = 0; column < events.size(); ++column) {
    for (const Row& row : PMUKIT_TRY(tabulate(profile, events[column], query))) {
      const auto [place, is_new] = places.try_emplace(key_texts(profile, row), rows.size());
      if (is_new) rows.push_back({place->first, std::vector<Weight>(events.size())});
      rows[place->second].weights[column] += query.weight_of(row);
    }
  }
  return rows;
}

Result<RowMetric> RowMetric::parse(std::string_view definition, const Profile& profile,
                                   std::span<const EventId> events) {
  const auto [name, text] = cut(definition, '=');
  if (trim(name).empty() || text.empty()) {
    return fail(ErrorKind::usage, format("'{}' is not NAME=FORMULA", definition),
                "give one such as 'CPI=cycles/instructions'");
  }
  RowMetric metric;
  metric.name_ = trim(name);
  metric.formula_ = PMUKIT_TRY(metrics::parse_formula(
      text, [&](std::string_view word) { return profile.find_events(word).has_value(); }));
  for (const metrics::Step& step : metric.formula_) {
    metric.columns_.push_back(0);
    if (step.op == metrics::Op::number || metrics::arity(step.op) != 0) continue;
    if (step.op != metrics::Op::name) {
      return fail(ErrorKind::usage, "a formula here has only numbers and the recording's events", {},
                  std::string(definition));
    }
    const std::vector<EventId> named = PMUKIT_TRY(profile.find_events(metrics::spec_of(step.text)));
    const auto column = std::ranges::find(events, named[0]);
    if (named.size() > 1 || column == events.end()) {
      return fail(ErrorKind::usage, format("'{}' is not one of the events shown", step.text),
                  "give its whole name", std::string(definition));
    }
    metric.columns_.back() = static_cast<std::size_t>(column - events.begin());
  }
  return metric;
}

double RowMetric::of(const GroupRow& row) const {
  std::vector<double> values(formula_.size());
  for (std::size_t i = 0; i < formula_.size(); ++i) {
    const metrics::Step& step = formula_[i];
    if (metrics::arity(step.op) != 0) {
      values[i] = metrics::apply(step.op, values[step.operands[0]], values[step.operands[1]],
                                 values[step.operands[2]]);
    } else {
      values[i] =
          step.op == metrics::Op::name ? static_cast<double>(row.weights[columns_[i]].period) : step.number;
    }
  }
  return values.back();
}

}  // namespace pmukit::profile
