// What goes with merging several recordings: checks that they are one job's, and notes that aren't repeated.
#pragma once

#include <map>

#include "base/job_roster.hpp"
#include "profile/stream/sample_stream.hpp"

namespace pmukit::commands {

class JobFiles {
 public:
  /// Refuses a recording of another job, and a rank that comes twice. `notes` are those that it gave rise to.
  Result<void> add(const profile::SampleStream& stream, std::span<const std::string> notes);
  /// Notes that differ only in their numbers come once, as the first recording had them.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  struct Note {
    std::string text;
    std::string file;
    std::size_t repeats = 0;
  };

  JobRoster roster_;
  std::vector<Note> notes_;
  std::map<std::string, std::size_t> by_wording_;
};

}  // namespace pmukit::commands
