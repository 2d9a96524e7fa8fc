// Checks that the files which are merged come from the ranks of one job, each once.
#pragma once

#include <map>

#include "base/rank.hpp"

namespace pmukit {

class JobRoster {
 public:
  /// Refuses a file of another job than the first, and a rank that comes twice.
  Result<void> add(const Rank& rank, const std::string& file);

  /// The job's ranks that have no file.
  [[nodiscard]] std::size_t missing() const { return static_cast<std::size_t>(first_.size) - files_.size(); }
  /// Says so, if there are any.
  [[nodiscard]] std::optional<Error> note() const;

 private:
  Rank first_{.size = 0};
  std::map<int, std::string> files_;  // By rank.
};

}  // namespace pmukit
