#include "count/saved/reevaluation.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "count/evaluator.hpp"
#include "count/resolver.hpp"
#include "count/saved/countings.hpp"
#include "count/saved/reader.hpp"

namespace pmukit::saved {
namespace {

using Literals = decltype(metrics::Request::literals);

/// What perf's output doesn't tell, and some formulas choose their events by.
struct Sharing {
  bool smt;
  bool core_wide;
};

}  // namespace

/// Metrics whose inputs read a frame's countings: the members of its Resolved are those, and not its plan's.
class Binding {
 public:
  static Result<std::shared_ptr<const Binding>> make(const Header& header, const Frame& frame,
                                                     const MetricChoice& choice) {
    const Platform platform = PMUKIT_TRY(platform_of(header, frame, choice));
    const auto countings = std::make_shared<const Countings>(platform, header, frame);
    const auto bind = [&](Literals literals) -> Result<std::shared_ptr<Binding>> {
      count::Resolver resolver(platform, header.query);
      PMUKIT_TRY(resolver.add_metrics({.selections = choice.metrics,
                                       .topdown_level = choice.topdown_level,
                                       .dialect = PMUKIT_TRY(parse_dialect(choice.dialect)),
                                       .literals = std::move(literals)}));
      auto binding =
          std::make_shared<Binding>(PMUKIT_TRY(std::move(resolver).finish()), countings, header.from_perf);
      binding->simulated_ = header.query.simulate ||
                            std::ranges::count(frame.results.values, Status::simulated, &Value::status) != 0;
      binding->bind_all(frame, header.from_perf && choice.platform.sysroot.empty());
      return binding;
    };
    if (!header.from_perf) {
      if (choice.smt) return fail(ErrorKind::usage, "saved counts bring their own machine", "drop --smt");
      const SavedMachine machine = PMUKIT_TRY(parse_machine(header.machine));
      return PMUKIT_TRY(
          bind({{"#system_tsc_freq", machine.tsc_hertz}, {"#has_pmem", machine.has_persistent_memory}}));
    }

    Result<std::shared_ptr<Binding>> binding = bind_as_perf_counted(bind, header, choice, platform);
    const Error unnamed{ErrorKind::usage,
                        "perf's output doesn't name its CPU, so only generic events are known",
                        "name it with --cpu"};
    if (choice.platform.cpu.empty() && choice.platform.sysroot.empty()) {
      if (!binding && binding.error().kind != ErrorKind::bad_input)
        binding.error().remedy = unnamed.message();
      if (binding && (*binding)->lacking_ != 0) (*binding)->notes_.push_back(unnamed);
    }
    return PMUKIT_TRY(std::move(binding));
  }

  Binding(count::Resolved resolved, std::shared_ptr<const Countings> countings, bool from_perf)
      : resolved_(std::move(resolved)), countings_(std::move(countings)), from_perf_(from_perf) {}

  /// As in a live run, what is unsupported is explained once, and not in each row. `results` are its own.
  [[nodiscard]] std::vector<Error> notes(const Results& results) const {
    std::vector<Error> notes = notes_;
    std::set<std::string_view> said;
    const std::size_t width = results.subjects.size();
    for (std::size_t i = width - metrics_.size(); i < width && !results.aggregates.empty(); ++i) {
      const Value& value = results.at(0, i);
      if (value.status == Status::unsupported && said.insert(value.reason).second)
        notes.push_back({ErrorKind::unsupported, format("{}: {}", results.subjects[i].name, value.reason)});
    }
    return notes;
  }

  [[nodiscard]] Results evaluate(const Frame& frame, bool keeps_saved) const {
    const Results& saved = frame.results;
    count::Findings findings = frame.findings;
    for (const Counting& counting : countings_->all()) findings.outcomes.push_back(counting.outcome);
    const auto is_kept = [&](const Subject& subject) {
      const auto replaces_it = [&](count::OutputIndex metric) {
        return resolved_.outputs[metric].subject.name == subject.name;
      };
      return subject.kind != Subject::Kind::metric ||
             (keeps_saved && std::ranges::none_of(metrics_, replaces_it));
    };

    Results results{.aggregation = saved.aggregation,
                    .aggregates = saved.aggregates,
                    .time = saved.time,
                    .times = saved.times};
    std::ranges::copy_if(saved.subjects, std::back_inserter(results.subjects), is_kept);
    for (const count::OutputIndex metric : metrics_)
      results.subjects.push_back(findings.subject_of(resolved_.outputs[metric]));
    Times times = saved.times;
    if (std::isnan(times.elapsed)) times.elapsed = 0;  // No metric that is left reads it.
    for (std::size_t aggregate = 0; aggregate < saved.aggregates.size(); ++aggregate) {
      for (std::size_t subject = 0; subject < saved.subjects.size(); ++subject) {
        if (is_kept(saved.subjects[subject])) results.values.push_back(saved.at(aggregate, subject));
      }
      results.values.resize(results.values.size() + metrics_.size());
      const std::span<Value> values = std::span(results.values).last(metrics_.size());
      const bool whole = saved.aggregation == Aggregation::all || saved.aggregates.size() == 1;
      count::Evaluator(resolved_, findings, totals_of(frame, aggregate), times,
                       {.first = aggregate == 0, .whole = whole})
          .fill(metrics_, values);
      for (std::size_t i = 0; i < values.size(); ++i) qualify(resolved_.outputs[metrics_[i]], values[i]);
    }
    return results;
  }

 private:
  using Parts = std::vector<Countings::Copies>;

  /// Takes the way of sharing a core whose formulas have most of their events.
  static Result<std::shared_ptr<Binding>> bind_as_perf_counted(const auto& bind, const Header& header,
                                                               const MetricChoice& choice,
                                                               const Platform& platform) {
    const bool smt = choice.smt.value_or(platform.machine().settings().smt);
    const bool of_cores =
        header.query.aggregation > Aggregation::cpu && header.query.aggregation != Aggregation::thread;
    std::shared_ptr<Binding> best;
    for (const Sharing sharing : {Sharing{smt, of_cores || !smt}, Sharing{smt, true}, Sharing{false, true}}) {
      if (best &&
          (best->lacking_ == 0 || (sharing.smt != smt && (choice.smt || !choice.platform.sysroot.empty()))))
        break;
      Literals literals = {{"#smt_on", sharing.smt}, {"#core_wide", sharing.core_wide}};
      for (const char* size : {"#num_packages", "#num_dies", "#num_cores", "#num_cpus", "#num_cpus_online"}) {
        if (choice.platform.sysroot.empty()) literals.emplace(size, std::nullopt);
      }
      const std::shared_ptr<Binding> binding = PMUKIT_TRY(bind(std::move(literals)));
      if (best && binding->lacking_ >= best->lacking_) continue;
      best = binding;
      if (sharing.smt != smt) {
        best->notes_.push_back({ErrorKind::ambiguous,
                                "its events are those of the formulas for SMT off, so those are used",
                                "if cores ran two threads, give --smt on"});
      }
    }
    return best;
  }

  void bind_all(const Frame& frame, bool lacks_boxes) {
    for (count::Output& output : resolved_.outputs) {
      if (!output.metric) continue;
      metrics_.push_back(resolved_.outputs.index_of(output));
      if (!output.failure) output.failure = bind(output);
      if (!output.failure)
        output.failure = check_facts(output, !std::isnan(frame.results.times.elapsed), lacks_boxes);
      if (!output.failure) continue;
      ++lacking_;
      output.inputs.clear();
      resolved_.metric_sets[output.metric->set].outputs[output.metric->index].reset();
    }
    resolved_.members.clear();
    for (const Counting& counting : countings_->all()) {
      const auto type = std::ranges::find(resolved_.core_types, counting.core_type, &Pmu::name);
      const bool has_type = type != resolved_.core_types.end();
      resolved_.members.push_back(
          {.core_type = has_type ? count::CoreTypes{1} << (type - resolved_.core_types.begin()) : 0});
    }
  }

  /// Finds all of a metric's events at the levels that it names; or failing that, all of them in user mode.
  std::optional<Error> bind(count::Output& metric) const {
    std::vector<std::string_view> lacking;
    for (const bool user_mode : {false, true}) {
      std::vector<Parts> found;
      std::vector<std::string_view> absent;
      for (const count::Input& input : metric.inputs) {
        Events instances;
        for (const count::MemberIndex member : input.members) instances.push_back(resolved_.event_of(member));
        found.push_back(input.tool ? Parts() : countings_->find(instances, user_mode));
        const bool may_lack = input.tool || (!instances.empty() && count::term_of(instances[0], kLatencySum));
        if (found.back().empty() && !may_lack) absent.push_back(input.label);
      }
      if (absent.empty()) {
        choose_copies(metric, found);
        metric.subject.user_only = user_mode;
        return std::nullopt;
      }
      if (!user_mode || absent.size() < lacking.size()) lacking = absent;
    }
    return Error{ErrorKind::bad_input, format("the counts lack {}", join(lacking, ", ")),
                 format("count again with -M {}",
                        resolved_.metric_of(metric.metric.value_or(count::Output::Metric())).name)};
  }

  /// Of an event's copies, a metric reads the one that was counted together with most of its others.
  void choose_copies(count::Output& metric, std::span<const Parts> found) const {
    const std::span<const Counting> all = countings_->all();
    std::map<std::uint64_t, std::set<const Countings::Copies*>> in_group;
    for (const Parts& parts : found) {
      for (const Countings::Copies& copies : parts) {
        for (const std::size_t copy : copies) in_group[all[copy].group].insert(&copies);
      }
    }
    const auto merit = [&](std::size_t copy) {
      return std::pair(all[copy].outcome.opened != 0, in_group[all[copy].group].size());
    };
    for (std::size_t i = 0; i < found.size(); ++i) {
      metric.inputs[i].members.clear();
      for (const Countings::Copies& copies : found[i])
        metric.inputs[i].members.push_back(
            static_cast<count::MemberIndex>(*std::ranges::max_element(copies, {}, merit)));
    }
  }

  /// A formula depends on a fact if its value on made-up counts changes with it.
  [[nodiscard]] std::optional<Error> check_facts(const count::Output& output, bool timed,
                                                 bool lacks_boxes) const {
    if (timed && !lacks_boxes && !simulated_) return std::nullopt;
    const count::Output::Metric metric = output.metric.value_or(count::Output::Metric());
    const auto value = [&](double seconds, std::uint32_t boxes) {
      const auto read = [&](std::size_t, std::uint32_t item) {
        return metrics::Input{
            .count = 1e9 + 1e6 * item, .status = Status::exact, .coverage = 1, .sources = boxes};
      };
      return resolved_.metric_sets[metric.set].set.evaluate(metric.index, read, seconds).value;
    };
    const bool needs_time = value(NAN, 1) != value(1, 1);
    const auto is_time = [](const count::Input& input) { return input.tool.has_value(); };
    if (simulated_ && (needs_time || std::ranges::any_of(output.inputs, is_time)))
      return Error{ErrorKind::unsupported, "simulated counts have no time"};
    if (!timed && needs_time)
      return Error{ErrorKind::bad_input, "the counts lack the elapsed time",
                   "add duration_time to perf's events"};
    if (lacks_boxes && value(1, 1) != value(1, 2))
      return Error{ErrorKind::bad_input, "the counts don't tell how many boxes they add up",
                   "give the machine with --sysroot"};
    return std::nullopt;
  }

  [[nodiscard]] count::Totals totals_of(const Frame& frame, std::size_t aggregate) const {
    count::Totals totals(resolved_);
    for (std::size_t i = 0; i < totals.sums.size(); ++i)
      totals.sums[static_cast<count::MemberIndex>(i)] = countings_->sum_of(frame, aggregate, i);
    if (from_perf_) return totals;
    const SavedSums& saved = frame.sums[aggregate];
    if (saved.task_time.size() == totals.task_time.size())
      std::ranges::copy(saved.task_time, totals.task_time.begin());
    totals.cpus = saved.cpus;
    totals.cgroup = saved.cgroup;
    totals.one_cpu = saved.one_cpu;
    return totals;
  }

  void qualify(const count::Output& metric, Value& value) const {
    if (metric.failure && metric.failure->kind == ErrorKind::bad_input) value.status = Status::not_counted;
    if (simulated_) value.status = weakest(value.status, Status::simulated);
    if (metric.subject.user_only && value.reason.empty())
      value.reason = "its events were counted in user mode only";
    if (!from_perf_ || !value.value || value.coverage == 1) return;
    const auto joins_core_types = [&](const count::Input& input) {
      count::CoreTypes types = 0;
      for (const count::MemberIndex member : input.members) types |= resolved_.members[member].core_type;
      return std::popcount(types) > 1;
    };
    if (std::ranges::any_of(metric.inputs, joins_core_types)) {
      value = {.reason =
                   "perf scales each core type's count up to the whole time, so they don't add up; "
                   "choose a metric of one core type",
               .applies = value.applies};
    }
  }

  count::Resolved resolved_;
  std::shared_ptr<const Countings> countings_;
  bool from_perf_;
  bool simulated_ = false;
  std::vector<count::OutputIndex> metrics_;
  std::size_t lacking_ = 0;  // Metrics that can have no value.
  std::vector<Error> notes_;
};

Result<Results> Reevaluation::evaluate(const Header& header, const Frame& frame, std::vector<Error>& notes) {
  constexpr std::size_t kMostBindings = 64;
  const Query& query = header.query;
  const Target target = query.target.value_or(Target::calling_thread());
  std::string key = format("{}\n{}\n{} {} {} {} {} {} {} {} {}", header.machine, frame.counters_text,
                           header.cpu, static_cast<int>(query.levels), static_cast<int>(query.aggregation),
                           query.merge, query.simulate, target.follows_tasks(), format_cpu_list(target.cpus),
                           target.cgroups.size(), std::isnan(frame.results.times.elapsed));
  for (const Subject& subject : frame.results.subjects) {
    if (header.from_perf) append(key, "\n{} {} {}", subject.name, subject.pmu, subject.unit);
  }
  if (bindings_.size() > kMostBindings) bindings_.clear();
  std::shared_ptr<const Binding>& binding = bindings_[key];
  const bool is_new = !binding;
  if (is_new) binding = PMUKIT_TRY(Binding::make(header, frame, choice_));
  Results results = binding->evaluate(frame, choice_.keeps_saved);
  if (is_new) std::ranges::move(binding->notes(results), std::back_inserter(notes));
  return results;
}

}  // namespace pmukit::saved
