// Counts that were taken earlier, perhaps elsewhere: by `stat record`, or by perf.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/rank.hpp"
#include "count/findings.hpp"

namespace pmukit::saved {

/// Who counted what.
struct Header {
  std::string host;
  std::optional<Rank> rank;
  std::string cpu;  // As --cpu was given, if it was.
  Query query;
  Schedule schedule;
  bool from_perf = false;  // It then has no machine, and its frames have no sums.
  std::string machine;     // The machine's record, which is parsed only for new metrics.
};

/// What formulas need to know of the machine.
struct SavedMachine {
  MachineFacts facts;
  std::optional<double> tsc_hertz;
  bool has_persistent_memory = false;
};

/// One member of the plan, by its bits, so that any spelling of the event finds it.
struct SavedCounter {
  std::string name;
  std::string pmu;
  EventKind kind = EventKind::native;
  std::optional<std::uint32_t> type;
  Config config{};
  std::uint32_t breakpoint_type = 0;
  std::string modifiers;  // perf's letters.
  std::vector<std::pair<std::string, std::string>> options;
  bool per_package = false;
  bool snapshot = false;
  std::uint32_t group = 0;
  std::string core_type;  // On a hybrid CPU, the PMU on whose time it counts.
  count::Outcome outcome;
};

/// One aggregate's count::Totals.
struct SavedSums {
  std::vector<count::Sum> sums;  // One for each counter.
  std::vector<std::uint64_t> task_time;
  std::uint32_t cpus = 0;
  int cgroup = -1;
  bool one_cpu = false;
};

struct Frame {
  enum class Kind : std::uint8_t {
    interval,
    run,
    totals,  // It ends the runs, and has only the turns and differences of its results.
    regions,
    note,
  };

  Kind kind = Kind::run;
  Error note;
  Results results;

  // What the results were evaluated from.
  std::vector<SavedCounter> counters;
  std::string counters_text;    // Equal for equal counters.
  std::vector<SavedSums> sums;  // One for each aggregate.
  count::Findings findings;     // Without outcomes, which the counters have.
};

/// Holds the text that Ratio::unit points to.
using RatioUnits = std::set<std::string, std::less<>>;

/// One file's frames, in the order that they were written.
class Source {
 public:
  virtual ~Source() = default;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] const std::shared_ptr<RatioUnits>& ratio_units() const { return ratio_units_; }
  /// Null at the end. The frame lasts until the next call.
  virtual Result<const Frame*> next() = 0;
  /// Of the run, once all is read. A run that has no end failed.
  [[nodiscard]] int exit_status() const { return exit_status_; }

 protected:
  explicit Source(std::string name) : name_(std::move(name)) {}

  std::string name_;
  Header header_;
  int exit_status_ = 0;
  std::shared_ptr<RatioUnits> ratio_units_ = std::make_shared<RatioUnits>();
};

/// Why a line of JSON is too large to read, if it is. Parsing takes some hundred bytes for each value.
[[nodiscard]] std::optional<Error> line_excess(std::string_view line);

/// The longest time that a file may give, which keeps its nanoseconds within 63 bits.
inline constexpr double kMostSeconds = 4e9;

}  // namespace pmukit::saved
