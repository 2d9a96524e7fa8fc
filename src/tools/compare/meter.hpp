// Measures one run of a command: with counters, or under the simulator.
#pragma once

#include <memory>
#include <span>

#include "tools/compare/series.hpp"

namespace pmukit::compare {

class Meter {
 public:
  virtual ~Meter() = default;

  /// A value for each subject, unless it is interrupted.
  virtual Result<std::vector<Value>> run(std::span<const std::string> words) = 0;
  /// Known after a run. The first is the main measure: the elapsed time, where there is one.
  [[nodiscard]] const std::vector<Subject>& subjects() const { return subjects_; }
  /// What the user should know of the runs so far.
  [[nodiscard]] virtual std::vector<Error> notes() const { return {}; }

 protected:
  /// An error if the trial doesn't go on after that exit status.
  static Result<void> check_status(const Trial& trial, int status, std::span<const std::string> words);

  std::vector<Subject> subjects_;
};

Result<std::unique_ptr<Meter>> open_counting_meter(kernel::Kernel& kernel, launch::Launcher& launcher,
                                                   const Platform& platform, const Trial& trial);
std::unique_ptr<Meter> make_simulating_meter(kernel::Kernel& kernel, launch::Launcher& launcher,
                                             const Platform& platform, const Trial& trial);

}  // namespace pmukit::compare
