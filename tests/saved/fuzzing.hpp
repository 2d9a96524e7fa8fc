// Takes any text through all that `stat report` does before it prints.
#pragma once

#include <cstdlib>

#include "count/saved/ranks.hpp"

namespace pmukit::test {

inline void load_and_merge(const std::string& text, saved::Reevaluation& metrics) {
  const auto check = [](const Results& results) {
    if (results.values.size() != results.subjects.size() * results.aggregates.size()) std::abort();
  };
  for (saved::Reevaluation* choice : {static_cast<saved::Reevaluation*>(nullptr), &metrics}) {
    const auto source = saved::open_counts("input", text);
    Result<saved::Counts> counts = source ? saved::load(**source, choice) : fail(source.error());
    if (!counts && counts.error().place.empty()) std::abort();
    if (!counts) return;
    if (counts->totals) check(*counts->totals);
    saved::RankMerger merger;
    static_cast<void>(merger.add(*counts));
    counts->header.rank.reset();
    static_cast<void>(merger.add(*counts));
    if (const Result<saved::Counts> merged = std::move(merger).finish(); merged && merged->totals)
      check(*merged->totals);
  }
}

}  // namespace pmukit::test
