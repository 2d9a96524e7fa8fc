// PCP's perfevent.conf, as written: nothing here knows the machine.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace pmukit::perfevent {

struct Placement {
  enum class Rule : std::uint8_t { cpu, cpu_rr, node, node_rr, numbered };
  Rule rule = Rule::cpu;
  std::size_t number = 0;  // Counts the online CPUs from 0.

  bool operator==(const Placement&) const = default;
};

struct Line {
  std::string event;
  std::string place;  // "file:line"
  Placement placement;
  std::optional<std::uint64_t> raw_code;
  std::vector<std::pair<std::string, std::uint64_t>> parameters;  // POWER's, such as chip:1.
  double scale = 1;
  bool perf_scale = false;  // The scale is the one in sysfs.
  /// Set if a word after the event makes no sense. It spoils only this line.
  std::optional<Error> fault;
};

struct PmuSection {
  std::vector<std::string> pmus;  // libpfm4's names.
  std::vector<Line> lines;
};

struct DerivedSection {
  std::string name;
  std::string place;
  std::vector<std::vector<Line>> alternatives;
};

struct CgroupSection {
  std::vector<std::string> globs;
  std::vector<Line> events;
};

struct Conf {
  std::vector<PmuSection> sections;
  std::vector<Line> dynamic;
  std::vector<DerivedSection> derived;
  std::optional<CgroupSection> cgroups;
};

/// Fails if the file's sections can't be told apart.
Result<Conf> parse_conf(std::string_view text, std::string_view path);

}  // namespace pmukit::perfevent
