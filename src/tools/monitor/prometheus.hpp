// A collector's series in Prometheus's text format, version 0.0.4.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/monitor/collector.hpp"

namespace pmukit::monitor {

/// What becomes of a unit such as "MiB": the end of a family's name, and the factor to the base unit.
struct BaseUnit {
  std::string_view suffix;  // "_bytes"; empty for a plain count, or a unit that has no base.
  double factor = 1;
};
[[nodiscard]] BaseUnit base_unit(std::string_view unit);

/// Appends `name="value"`. Bytes that aren't UTF-8, which would spoil the whole scrape, become \xNN.
void append_label(std::string& out, std::string_view name, std::string_view value);

/// Keeps the text of every name and label between scrapes, so that a scrape only writes numbers.
class Exposition {
 public:
  /// The text lasts until the next call. `config_is_current` is false after a reload that failed.
  std::string_view render(const Collector& collector, bool config_is_current);

 private:
  struct Line {
    std::string start;
    const Series* series = nullptr;
    double factor = 1;
  };
  struct Family {
    std::string heading;
    bool duty_cycle = false;
    std::vector<Line> lines;
  };

  void prepare(const Collector& collector);
  void add(const SeriesSet& set, const Series& series);

  std::optional<std::uint64_t> generation_;
  std::map<std::string, Family> families_;
  std::string state_;  // The lines that change only with the generation.
  std::string text_;
};

}  // namespace pmukit::monitor
