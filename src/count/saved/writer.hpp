// Writes saved counts as they come, a whole line at a time, so that a run that is cut short loses nothing
// else.
#pragma once

#include "base/output_file.hpp"
#include "count/saved/counts.hpp"
#include "count/session.hpp"

namespace pmukit::saved {

/// The file changes only when the first counts come. After a failure, nothing more is written.
class Writer {
 public:
  Writer(OutputFile file, Header header) : file_(std::move(file)), header_(std::move(header)) {}

  /// Reads the machine, so call it before anything is counted.
  void begin(const count::Resolved& resolved);
  void add_note(const Error& note);
  /// An interval or a run, which the session holds.
  void add_counts(const count::Session& session, count::ViewIndex view, const Results& results);
  /// Results that come without sums: the totals that end the runs, and then the regions.
  void add_report(const Results& results);
  void end(int status);

  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

 private:
  void add_if_changed(std::string line, std::string& last);
  void describe(const Results& results);
  void flush();

  OutputFile file_;
  Header header_;
  std::string pending_;
  std::string subjects_, aggregates_, counters_;  // Their latest records.
  bool has_counts_ = false;
  bool has_totals_ = false;
  std::optional<Error> failure_;
};

/// A machine's facts, with those PMUs for which `wanted` is true.
[[nodiscard]] MachineFacts facts_of(const Machine& machine,
                                    const std::function<bool(std::string_view)>& wanted);

}  // namespace pmukit::saved
