#include "count/saved/replay.hpp"

#include "count/run/repeats.hpp"

namespace pmukit::saved {
namespace {

class Replay {
 public:
  Replay(Source& source, Reevaluation* metrics, count::Observer& observer)
      : source_(source),
        metrics_(metrics != nullptr && !metrics->choice().empty() ? metrics : nullptr),
        observer_(observer) {}

  Result<void> run() {
    while (const Frame* frame = PMUKIT_TRY(source_.next())) {
      switch (frame->kind) {
        case Frame::Kind::note:
          observer_.note(frame->note);
          break;
        case Frame::Kind::interval:
          PMUKIT_TRY(observer_.report(PMUKIT_TRY(results_of(*frame))));
          has_intervals_ = true;
          break;
        case Frame::Kind::run:
          if (!has_totals_) runs_.add(PMUKIT_TRY(results_of(*frame)));
          break;
        case Frame::Kind::totals:
          PMUKIT_TRY(report_totals(frame->results));
          break;
        case Frame::Kind::regions:
          PMUKIT_TRY(report_regions(frame->results));
          break;
      }
    }
    PMUKIT_TRY(report_totals({}));
    if (has_totals_ || has_intervals_) return {};
    return fail(ErrorKind::bad_input, "it has no counts", "count again", source_.name());
  }

 private:
  Result<Results> results_of(const Frame& frame) {
    if (metrics_ == nullptr) return frame.results;
    std::vector<Error> notes;
    Result<Results> results = metrics_->evaluate(source_.header(), frame, notes);
    if (!results) return fail_at(source_.name(), results.error());
    for (Error& note : notes) {
      note.place = source_.name();
      observer_.note(note);
    }
    return results;
  }

  Result<void> report_totals(const Results& ending) {
    if (runs_.size() == 0 || std::exchange(has_totals_, true)) return {};
    Results totals = std::exchange(runs_, {}).mean();
    run_times_ = totals.runs;
    totals.turns = ending.turns;
    totals.differences = ending.differences;
    return observer_.report(totals);
  }

  Result<void> report_regions(Results regions) {
    if (!has_totals_) return {};
    regions.runs = run_times_;
    if (metrics_ != nullptr && !metrics_->choice().keeps_saved)
      observer_.note({ErrorKind::unsupported, "regions keep the metrics that they were counted with"});
    return observer_.report(regions);
  }

  Source& source_;
  Reevaluation* metrics_;
  count::Observer& observer_;
  count::Repeats runs_;
  std::vector<Times> run_times_;
  bool has_intervals_ = false;
  bool has_totals_ = false;
};

class Loader final : public count::Observer {
 public:
  explicit Loader(Counts& counts) : counts_(counts) {}

  void note(const Error& note) override { counts_.notes.push_back(note); }
  Result<void> report(const Results& results) override {
    if (!results.time) (counts_.totals ? counts_.regions : counts_.totals) = results;
    return {};
  }

 private:
  Counts& counts_;
};

}  // namespace

Result<void> replay(Source& source, Reevaluation* metrics, count::Observer& observer) {
  return Replay(source, metrics, observer).run();
}

Result<Counts> load(Source& source, Reevaluation* metrics) {
  Counts counts{.name = source.name(), .ratio_units = source.ratio_units()};
  Loader loader(counts);
  PMUKIT_TRY(replay(source, metrics, loader));
  counts.header = source.header();
  if (counts.totals) counts.totals->exit_status = source.exit_status();
  return counts;
}

Result<Counts> load(const std::string& path, Reevaluation* metrics) {
  return load(*PMUKIT_TRY(open_counts(path)), metrics);
}

}  // namespace pmukit::saved
