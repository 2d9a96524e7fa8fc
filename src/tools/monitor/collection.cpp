#include "tools/monitor/collection.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "base/format.hpp"
#include "count/resolver.hpp"
#include "events/encode/papi.hpp"
#include "os/diagnose/diagnose.hpp"

namespace pmukit::monitor {
namespace {

using count::OutputIndex;

constexpr plan::Options kOnCpus = {.system_wide = true};

bool is_uncore(const Event& event) { return event.pmu->kind == PmuKind::uncore; }

OutputIndex after(OutputIndex index) { return static_cast<OutputIndex>(static_cast<std::size_t>(index) + 1); }

struct DraftCollection {
  Collection collection;
  count::Resolver resolver;
};

class ConfigResolver {
 public:
  ConfigResolver(const Platform& platform, const Config& config) : platform_(platform), config_(config) {}

  Result<Collections> resolve() && {
    // The user's own choices come first, so that the optional ones get only what is left.
    for (const bool optional : {false, true}) {
      for (const Selection& selection : config_.selections) {
        if (selection.optional == optional) PMUKIT_TRY(add(selection));
      }
    }
    for (auto& [collection, resolver] : drafts_) {
      if (collection.exports.empty()) continue;
      collection.resolved = std::make_shared<const count::Resolved>(PMUKIT_TRY(std::move(resolver).finish()));
      out_.all.push_back(std::move(collection));
    }
    return std::move(out_);
  }

 private:
  [[nodiscard]] IndexedVector<OutputIndex, count::Output>& outputs() const {
    return draft_->resolver.outputs();
  }

  Result<void> add(const Selection& selection) {
    selection_ = &selection;
    const auto found = std::ranges::find_if(drafts_, [&](const DraftCollection& draft) {
      return draft.collection.cpus == selection.cpus && draft.collection.cgroups == selection.cgroups;
    });
    if (found != drafts_.end()) {
      draft_ = &*found;
    } else {
      // A Meter opens descriptors for one cgroup at a time; BPF is its CgroupFeed's choice.
      const Query query{.target = Target{.cpus = selection.cpus, .cgroups = selection.cgroups},
                        .bpf_counters = BpfCounters::never};
      draft_ =
          &drafts_.emplace_back(DraftCollection{{selection.cpus, selection.cgroups}, {platform_, query}});
      // A host's counters that also run in guests keep KVM from lending the PMU to them.
      draft_->resolver.exclude_guests();
    }
    draft_->resolver.set_aggregation(selection.per == Per::cpu ? Aggregation::cpu : Aggregation::all);
    for (const EventChoice& choice : selection.events) PMUKIT_TRY(add_event(choice));
    for (const MetricChoice& choice : selection.metrics) PMUKIT_TRY(add_metrics(choice));
    return {};
  }

  Result<void> add_event(const EventChoice& choice) {
    if (is_derived_preset(platform_, choice.spec)) return add_metrics({choice.spec, choice.place});
    const OutputIndex first = outputs().next_index();
    if (const Result<void> added = draft_->resolver.add_event(choice.spec, choice.dialect); !added)
      outputs().push_back({.subject = {.name = choice.spec}, .failure = added.error()});
    if (selection_->optional && outputs().next_index() == after(first)) draft_->resolver.share_newest();
    const Events events = draft_->resolver.events_of(first, outputs().next_index());
    if (!events.empty() && events.front().group) {
      const Result<plan::Plan> alone = plan::make_plan(platform_, events, {}, kOnCpus);
      if (!alone) refuse_from(first, alone.error());
    }
    return take(first, choice.name, choice.place);
  }

  Result<void> add_metrics(const MetricChoice& choice) {
    const OutputIndex first = outputs().next_index();
    const Result<void> added = draft_->resolver.add_metrics(
        {.selections = {choice.text}, .definitions = config_.definitions, .files = config_.files});
    if (!added) {
      const ErrorKind kind = added.error().kind;
      if (kind != ErrorKind::unknown_event && kind != ErrorKind::other_cpu)
        return fail_at(choice.place, added.error());
      outputs().push_back({.subject = {.kind = Kind::metric, .name = choice.text}, .failure = added.error()});
    }
    return take(first, {}, choice.place);
  }

  void refuse_from(OutputIndex first, const Error& error) {
    for (OutputIndex index = first; index != outputs().next_index(); index = after(index)) {
      if (!outputs()[index].failure) outputs()[index].failure = error;
    }
  }

  /// Makes each output of one choice an export or a problem.
  Result<void> take(OutputIndex first, const std::string& name, const std::string& place) {
    const OutputIndex end = outputs().next_index();
    for (OutputIndex index = first; index != end; index = after(index)) {
      for (const Event& event : draft_->resolver.events_of(index, after(index))) {
        if (!outputs()[index].failure) outputs()[index].failure = obstacle_to(event);
      }
    }
    if (selection_->optional && !fits(first)) {
      refuse_from(first, {ErrorKind::conflict, "left out, since too few counters are spare",
                          "choose it by name, or lower leave_free"});
    }
    for (OutputIndex index = first; index != end; index = after(index)) {
      count::Output& output = outputs()[index];
      if (output.subject.kind == Kind::input) continue;
      const Subject& subject = output.subject;
      Export exported{subject.kind,  name.empty() ? subject.name : name,
                      place,         selection_->optional,
                      per_of(index), subject.unit,
                      output.scale,  subject.adds_up,
                      {index}};
      output.hidden = !PMUKIT_TRY(claim(exported));
      if (output.hidden) continue;
      if (output.failure) {
        out_.problems.push_back(Problem::of(exported, *output.failure));
        continue;
      }
      if (exported.per == Per::box) exported.outputs = split_by_box(index);
      draft_->collection.exports.push_back(std::move(exported));
    }
    return {};
  }

  [[nodiscard]] Per per_of(OutputIndex index) const {
    const count::Output& output = outputs()[index];
    const Per per = selection_->per;
    if (!output.metric) return per;
    if (draft_->resolver.metric_of(*output.metric).whole_machine || output.inputs.empty())
      return Per::machine;
    // A socket's traffic over one CPU's cycles would mean nothing.
    const bool has_uncore = std::ranges::any_of(draft_->resolver.events_of(index, after(index)), is_uncore);
    return has_uncore && per != Per::machine && per != Per::box ? Per::socket : per;
  }

  std::vector<OutputIndex> split_by_box(OutputIndex whole) {
    const OutputIndex first = outputs().next_index();
    outputs().push_back(count::Output(outputs()[whole]));
    outputs()[whole].hidden = true;
    draft_->resolver.split_by_pmu(first);
    std::vector<OutputIndex> parts;
    for (OutputIndex index = first; index != outputs().next_index(); index = after(index))
      parts.push_back(index);
    return parts;
  }

  /// Whether no earlier choice has this name. Two series of one name would be added up by every query.
  Result<bool> claim(const Export& exported) {
    const auto [entry, is_new] =
        claimed_.try_emplace({exported.kind, exported.name, selection_->cgroups}, selection_);
    const Selection& first = *entry->second;
    if (is_new || exported.optional || (first.per == selection_->per && first.cpus == selection_->cpus))
      return is_new;
    return fail(ErrorKind::usage, format("{} is chosen twice, in different ways", exported.name),
                "keep the finer one, and let queries add it up", exported.place);
  }

  [[nodiscard]] std::optional<Error> obstacle_to(const Event& event) const {
    if (event.kind == EventKind::tool)
      return Error{ErrorKind::unsupported, format("{} is measured only around a command", event.name)};
    if (is_uncore(event) && !selection_->cgroups.empty()) {
      return Error{ErrorKind::unsupported,
                   format("{} counts for a whole socket, not for a cgroup", event.label),
                   "choose it without cgroups"};
    }
    return diagnose::obstacle(platform_, event);
  }

  /// Whether what the outputs from `first` add can count all the time beside everything chosen so far.
  [[nodiscard]] bool fits(OutputIndex first) {
    const Events own = draft_->resolver.events_of({}, first);
    Events added = draft_->resolver.events_of(first, outputs().next_index());
    std::erase_if(added, [&](const Event& event) {
      return event.pmu->kind == PmuKind::software ||
             std::ranges::binary_search(own, event.item, {}, &Event::item);
    });
    if (added.empty()) return true;
    Events chosen = own;
    for (DraftCollection& draft : drafts_) {
      if (&draft == draft_) continue;
      std::ranges::move(draft.resolver.events_of({}, draft.resolver.outputs().next_index()),
                        std::back_inserter(chosen));
    }

    std::set<const Pmu*> pmus;
    for (const Event& event : added) pmus.insert(event.pmu);
    return std::ranges::all_of(pmus, [&](const Pmu* pmu) {
      Events rivals;
      const auto is_on_it = [&](const Event& event) { return event.pmu == pmu; };
      std::ranges::copy_if(chosen, std::back_inserter(rivals), is_on_it);
      const std::size_t earlier = rivals.size();
      std::ranges::copy_if(added, std::back_inserter(rivals), is_on_it);
      for (std::uint32_t item = 0; item < rivals.size(); ++item) {
        rivals[item].item = item;
        rivals[item].group.reset();
      }
      return is_spare(rivals, rivals.size() - earlier);
    });
  }

  /// The last `newcomers` fit if all the events of their PMU can count at once, and either the reserve is
  /// kept or they take none of it.
  [[nodiscard]] bool is_spare(const Events& events, std::size_t newcomers) const {
    const auto at_once = [](const Result<plan::Plan>& plan) {
      return plan && plan->turns == 1 &&
             std::none_of(plan->groups.begin(), plan->groups.end(), std::mem_fn(&plan::Group::impossible));
    };
    if (at_once(
            plan::make_plan(platform_, events, {}, {.leave_free = config_.leave_free, .system_wide = true})))
      return true;
    const auto full = plan::make_plan(platform_, events, {}, kOnCpus);
    if (!at_once(full)) return false;
    return std::ranges::all_of(
        std::span(full->places).subspan(events.size() - newcomers, newcomers), [&](plan::Place place) {
          return full->groups[place.group].members[place.member].counter.starts_with("fixed");
        });
  }

  const Platform& platform_;
  const Config& config_;
  std::deque<DraftCollection> drafts_;
  std::map<std::tuple<Kind, std::string, std::vector<std::string>>, const Selection*> claimed_;
  Collections out_;
  const Selection* selection_ = nullptr;  // The one being added, and its draft.
  DraftCollection* draft_ = nullptr;
};

}  // namespace

Problem Problem::of(const Export& exported, const Error& error) {
  const std::string place =
      exported.place.empty() ? exported.name : format("{}: {}", exported.place, exported.name);
  return {exported.kind, exported.name, exported.optional, {error.kind, error.cause, error.remedy, place}};
}

Result<Collections> resolve_config(const Platform& platform, const Config& config) {
  return ConfigResolver(platform, config).resolve();
}

}  // namespace pmukit::monitor
