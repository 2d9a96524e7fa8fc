#pragma once

#include <cstddef>

#include "events/catalog/order.hpp"

namespace pmukit::test {

inline std::size_t walk(catalog::Node node, int depth) {
  std::size_t letters = node.key().size() + node.text().size();
  for (const catalog::Node child : depth < 3 ? node.children() : catalog::Views<catalog::Node>())
    letters += walk(child, depth + 1);
  return letters;
}

/// Follows every reference in a catalog, and adds up the text that it finds.
inline std::size_t walk(const catalog::Catalog& file) {
  std::size_t letters = walk(file.documents(), 0);
  for (const catalog::CpuRule rule : file.cpu_rules()) letters += to_lower(rule.pattern).size();
  for (const catalog::Table table : file.tables()) {
    std::vector<catalog::EventRow> found;
    catalog::append_starting_with(found, table, "A.");
    for (const catalog::EventRow row : table.events()) {
      letters +=
          to_lower(row.name()).size() + to_lower(row.description()).size() + row.attribute("Counter").size();
      for (const catalog::Term term : row.terms()) letters += to_lower(term.field).size();
      if (const auto twin = row.next_namesake()) letters += twin->name().size();
      if (const auto again = table.find_event(row.name())) letters += again->pmu().size();
    }
    for (const catalog::MetricRow row : table.metrics()) letters += to_lower(row.expression()).size();
  }
  return letters;
}

}  // namespace pmukit::test
