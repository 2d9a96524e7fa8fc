// A catalog in memory, as importers fill it and before it is written.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace pmukit::catalog {

/// The `pmu` of an event that belongs to whichever core PMU the machine has.
inline constexpr std::string_view kCorePmu = "cpu";

/// Where a row was read.
struct Origin {
  std::string file;
  std::uint32_t line = 0;

  /// "file:line"
  [[nodiscard]] std::string text() const;
};

/// A value for one of the PMU's format fields, or for a whole word ("config", "config1").
struct DraftTerm {
  std::string field;
  std::uint64_t value = 0;
  bool operator==(const DraftTerm&) const = default;
};

/// Whatever else a source says of a row, under the keys of Linux's tables: "Counter", "PEBS", "Errata".
struct DraftAttribute {
  std::string key;
  std::string value;
};

struct DraftEvent {
  std::string name;
  std::string pmu{kCorePmu};  // A PMU family, as the kernel names it.
  std::vector<DraftTerm> terms;
  std::string description;  // One line.
  std::string details;
  std::string topic;
  std::uint64_t period = 0;  // The table's sampling period; 0 if it has none.
  double scale = 1;
  std::string unit;
  std::vector<DraftAttribute> attributes;
  Origin origin;
};

struct DraftMetric {
  std::string name;
  std::string pmu{kCorePmu};
  std::string expression;
  std::string threshold;
  std::string groups;  // Separated by ';'.
  std::string description;
  std::string details;
  double scale = 1;
  std::string unit;
  std::vector<DraftAttribute> attributes;
  Origin origin;
};

/// One source's rows for one CPU model. Of two tables for a model, the earlier one wins a name.
struct DraftTable {
  std::string model;   // "haswell". Empty for rows that hold on any CPU, or that a PMU's identifier selects.
  std::string source;  // The name of a DraftSource.
  std::vector<DraftEvent> events;
  std::vector<DraftMetric> metrics;
};

struct DraftSource {
  std::string name;  // "linux", "libpfm4", "pmukit", "perfmon", "oprofile"
  std::string version;
  std::string licence;
};

/// Maps CPU ids to a model. The first rule that matches wins.
struct DraftCpuRule {
  std::string arch;     // Linux's folder name: "x86", "arm64", "powerpc".
  std::string pattern;  // A whole-string POSIX extended regex; on arm64, a MIDR.
  std::string model;
};

/// A tree of plain data, as TOML gives it: descriptors, constraints and portable metrics.
struct DraftNode {
  /// The children of a table have keys; those of an array don't.
  using Children = std::vector<DraftNode>;
  std::string key;
  std::variant<Children, bool, std::int64_t, double, std::string> value;
  Origin origin;

  /// Null if this is no table, or has no such child.
  [[nodiscard]] const DraftNode* find(std::string_view child) const;
  /// The child of this table, added as an empty table if it is missing.
  DraftNode& operator[](std::string_view child);
};

/// An array of fixed-size records that another module defines and reads.
struct DraftSection {
  std::uint32_t tag = 0;
  std::uint32_t record_size = 1;
  std::string bytes;
};

struct Draft {
  std::vector<DraftSource> sources;
  std::vector<DraftCpuRule> cpu_rules;
  std::vector<DraftTable> tables;
  DraftNode documents;  // documents[KIND][NAME], such as ["pmu"]["haswell_core"].
  std::vector<DraftSection> sections;
  std::vector<std::string> notes;  // What an importer could not use as it stood, each with its place.
};

}  // namespace pmukit::catalog
