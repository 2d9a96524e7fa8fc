#include <set>

#include "base/text.hpp"

#include "count/run/run.hpp"
#include "count/session.hpp"
#include "tools/compare/meter.hpp"

namespace pmukit::compare {
namespace {

/// Each run is one of `stat --simulate`.
class SimulatingMeter final : public Meter, count::Observer {
 public:
  SimulatingMeter(kernel::Kernel& kernel, launch::Launcher& launcher, const Platform& platform,
                  const Trial& trial)
      : kernel_(kernel), launcher_(launcher), platform_(platform), trial_(trial) {}

  Result<std::vector<Value>> run(std::span<const std::string> words) override {
    Query query = trial_.query;
    query.command.assign(words.begin(), words.end());
    results_.reset();
    const int status =
        PMUKIT_TRY(count::run(kernel_, launcher_, platform_, query, {.input = trial_.streams.input}, *this));
    if (launcher_.interruption() != 0) return {};
    if (!results_) return fail(ErrorKind::bad_input, "it could not be started", {}, join(words, " "));
    PMUKIT_TRY(check_status(trial_, status, words));
    // Each later run would be as slow, and as useless.
    if (has_gap_)
      return fail(ErrorKind::unsupported, "not all of its work was simulated", {}, join(words, " "));

    subjects_.clear();
    std::vector<Value> values;
    for (std::size_t i = 0; i < results_->subjects.size(); ++i) {
      const Subject& subject = results_->subjects[i];
      const Value& value = results_->at(0, i);
      // A gate on an event that isn't counted would always pass.
      if (value.status == Status::unsupported)
        return fail(ErrorKind::unsupported, "it can't be simulated", "drop it", subject.name);
      if (subject.kind == Subject::Kind::input) continue;
      subjects_.push_back(subject);
      values.push_back(value);
    }
    return values;
  }

 private:
  void note(const Error& note) override {
    if (noted_.insert(note.message()).second) trial_.note(note);
  }
  Result<void> report(const Results& results) override {
    results_ = results;
    return {};
  }
  void counted(const count::Session& session, count::ViewIndex /*view*/,
               const Results& /*results*/) override {
    has_gap_ = !session.findings().gaps.empty();
  }
  [[nodiscard]] launch::Streams streams() const override { return trial_.streams; }

  kernel::Kernel& kernel_;
  launch::Launcher& launcher_;
  const Platform& platform_;
  const Trial& trial_;
  std::optional<Results> results_;  // Of the latest run.
  bool has_gap_ = false;
  std::set<std::string> noted_;
};

}  // namespace

std::unique_ptr<Meter> make_simulating_meter(kernel::Kernel& kernel, launch::Launcher& launcher,
                                             const Platform& platform, const Trial& trial) {
  return std::make_unique<SimulatingMeter>(kernel, launcher, platform, trial);
}

}  // namespace pmukit::compare
