#include "stat/comparison.hpp"

#include <algorithm>

namespace pmukit::stat {

void compare_run(std::vector<Difference>& differences, const Selection& selection, const count::Tally& tally,
                 const Times& times) {
  const auto widen = [&](const std::string& label, const std::string& unit, double value) {
    auto known = std::ranges::find(differences, label, &Difference::label);
    if (known == differences.end()) known = differences.insert(known, {label, unit, value, value});
    known->least = std::min(known->least, value);
    known->most = std::max(known->most, value);
  };
  const auto takes_turns = [&](plan::Place place) {
    return selection.plan.groups[place.group].turn.has_value();
  };
  for (const std::vector<Line>* lines : {&selection.witnesses, &selection.lines}) {
    for (const Line& line : *lines) {
      if (line.event == nullptr || std::ranges::any_of(line.places, takes_turns)) continue;
      const count::Count count = tally.total(line.places).count();
      if (!count.value || count.status != Status::exact) continue;
      const Subject& subject = line.subject;
      widen(subject.pmu.empty() ? subject.label : subject.label + " [" + subject.pmu + "]", subject.unit,
            static_cast<double>(*count.value) * line.scale);
    }
  }
  widen("elapsed time", "s", times.elapsed);
}

}  // namespace pmukit::stat
