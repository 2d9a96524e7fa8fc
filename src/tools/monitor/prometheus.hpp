// A collector's series in Prometheus's text format, version 0.0.4.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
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
  /// Makes the last text last for as long as the result does.
  [[nodiscard]] std::shared_ptr<const void> keep() const { return page_; }

 private:
  struct Line {
    const Series* series = nullptr;
    std::size_t end = 0;  // In its family's text.
    double factor = 1;    // From a count or a value to the base unit.
  };
  struct Family {
    std::string text;  // The heading, and then each line with a value of 1.
    std::size_t heading = 0;
    bool duty_cycle = false;
    std::vector<Line> lines;
  };
  using Families = std::map<std::string, Family>;
  /// What the series of one export have in common.
  struct Kin {
    std::array<Families::value_type*, 2> families;  // Of the value, and of the duty cycle.
    std::string label;
    double factor = 1;
  };

  void prepare(const Collector& collector);
  Kin kin_of(const Export& exported, bool of_cgroup);
  static char* write(char* out, const Family& family);

  std::optional<std::uint64_t> generation_;
  Families families_;
  std::string state_;  // The lines that change only with the generation.
  std::size_t most_bytes_ = 0;
  std::shared_ptr<std::string> page_;
};

}  // namespace pmukit::monitor
