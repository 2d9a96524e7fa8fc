// Finds faults in event tables, descriptors and metrics. Pure: no counter is opened.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/catalog/catalog.hpp"

namespace pmukit::lint {

/// docs/lint.md describes each.
enum class Rule : std::uint8_t {
  unencodable,
  unplaceable,
  unchecked,
  duplicate_name,
  duplicate_encoding,
  truncated_code,
  lost_extension_bit,
  disagreement,
  generic_no_event,
  generic_wrong_event,
  generic_shared_code,
  metric_syntax,
  metric_missing_event,
  metric_cycle,
};

enum class Severity : std::uint8_t {
  warning,  // In doubt, or a fault that the catalog admits.
  error,
};

[[nodiscard]] std::string_view to_string(Rule rule);
[[nodiscard]] std::string_view to_string(Severity severity);

struct Finding {
  Rule rule;
  Severity severity = Severity::error;
  std::string cpu;                  // Empty for rows that belong to no model.
  std::vector<std::string> events;  // For a metric's fault, the metric and then what it misses.
  std::string message;
  std::string source;  // Of the table whose rows are at fault; empty for a descriptor or a metric.
  std::string place;   // "file:line"
};

struct Request {
  catalog::Catalog::Pointer subject;    // What is checked.
  catalog::Catalog::Pointer installed;  // Has the descriptors that `subject` lacks; may be `subject` itself.
  catalog::Catalog::Pointer against;    // A second source to compare with, or null.
  std::string cpu;                      // Only this model; empty for all.
};

struct Report {
  std::vector<Finding> findings;  // By model, errors first.
  std::size_t models = 0;
  std::size_t events = 0;
  std::size_t metrics = 0;
  std::size_t compared = 0;  // Events that `against` has too.
};

/// Fails if the two sources have nothing in common to compare.
Result<Report> check(const Request& request);

}  // namespace pmukit::lint
