// Where results go, be they counted now or read from a file: a layout, its output, and the gate.
#pragma once

#include "base/output_file.hpp"
#include "count/run/run.hpp"
#include "stat.hpp"

namespace pmukit::commands {

/// What -o names, if it is given. `inputs` are files that it must not replace, besides the invocation's own.
Result<std::optional<OutputFile>> claim_stat_output(const StatInvocation& invocation, const std::string& name,
                                                    OutputOptions options);

class StatPrinter : public count::Observer {
 public:
  /// With no `file`, it writes to the invocation's descriptor. The first two must outlive it.
  StatPrinter(const StatInvocation& invocation, StatFrontEnd& front_end, std::optional<OutputFile> file);
  virtual ~StatPrinter() = default;

  void note(const Error& note) override;
  Result<void> report(const Results& results) override;

  /// The exit status, given the command's.
  Result<int> finish(int status);

 protected:
  [[nodiscard]] bool shows_regions() const { return layout_->has_regions(); }

  const StatInvocation& invocation_;

 private:
  StatFrontEnd& front_end_;
  std::optional<OutputFile> file_;
  std::unique_ptr<StatLayout> layout_;
  StatGate gate_;
  bool had_intervals_ = false;
};

}  // namespace pmukit::commands
