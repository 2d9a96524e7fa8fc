#include "tools/monitor/sheet.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/format.hpp"
#include "events/encode/encode.hpp"
#include "os/diagnose/diagnose.hpp"

namespace pmukit::collect {
namespace {

constexpr plan::Options kOnCpus = {.system_wide = true};

bool is_uncore(const Event& event) { return event.pmu->kind == PmuKind::uncore; }

/// A sheet before it is planned.
struct DraftSheet {
  Sheet sheet;
  Events events;
  std::vector<plan::Bundle> bundles;
  std::vector<std::size_t> bundle_owners;  // Indices of subjects.
};

class Drafter {
 public:
  Drafter(const Platform& platform, const Config& config)
      : platform_(platform),
        config_(config),
        request_{.definitions = config.definitions, .files = config.files} {}

  Result<Layout> lay_out() && {
    // The user's own choices come first, so that the optional ones get only what is left.
    for (const bool optional : {false, true}) {
      for (const Selection& selection : config_.selections) {
        if (selection.optional == optional) PMUKIT_TRY(add(selection));
      }
    }
    for (DraftSheet& draft : drafts_) {
      if (!draft.sheet.subjects.empty()) layout_.sheets.push_back(PMUKIT_TRY(finish(draft)));
    }
    for (const Sheet& sheet : layout_.sheets) {
      for (const Event& event : sheet.plan.events) {
        const std::string_view doubt = event.row ? event.row->attribute("Unverified") : "";
        if (!doubt.empty())
          layout_.notes.push_back(
              {ErrorKind::unsupported, format("it may count something else: {}", doubt), {}, event.label});
      }
    }
    return std::move(layout_);
  }

 private:
  Result<void> add(const Selection& selection) {
    selection_ = &selection;
    auto found = std::find_if(drafts_.begin(), drafts_.end(), [&](const DraftSheet& draft) {
      return draft.sheet.cpus == selection.cpus && draft.sheet.cgroups == selection.cgroups;
    });
    if (found == drafts_.end())
      found = drafts_.insert(found, DraftSheet{.sheet = {selection.cpus, selection.cgroups}});
    draft_ = &*found;
    for (const EventChoice& choice : selection.events) PMUKIT_TRY(add_event(choice));
    for (const MetricChoice& choice : selection.metrics) PMUKIT_TRY(add_metrics(choice));
    return {};
  }

  [[nodiscard]] Subject subject(Kind kind, std::string name, const std::string& place) const {
    return {kind, std::move(name), place, selection_->optional, selection_->per};
  }

  /// Whether no earlier choice has this name. Two series of one name would be added up by every query.
  Result<bool> claim(const Subject& subject) {
    const auto [entry, is_new] =
        claimed_.try_emplace({subject.kind, subject.name, selection_->cgroups}, selection_);
    const Selection& first = *entry->second;
    if (is_new || subject.optional || (first.per == selection_->per && first.cpus == selection_->cpus))
      return is_new;
    return fail(ErrorKind::usage, format("{} is chosen twice, in different ways", subject.name),
                "keep the finer one, and let queries add it up", subject.place);
  }

  Result<void> refuse(const Subject& subject, const Error& error) {
    if (PMUKIT_TRY(claim(subject))) layout_.problems.push_back(Problem::of(subject, error));
    return {};
  }

  Result<void> add_event(const EventChoice& choice) {
    Events& events = draft_->events;
    const std::size_t first = events.size();
    const Subject whole = subject(Kind::event, choice.name.empty() ? choice.spec : choice.name, choice.place);
    if (auto encoded = encode_into(events, platform_, choice.spec, choice.dialect); !encoded) {
      return refuse(whole, encoded.error());
    }
    std::vector<Subject> subjects;
    for (const Event& event : std::span(events).subspan(first)) {
      if (!subjects.empty() && subjects.back().inputs[0].item == event.item) continue;
      Subject& added = subjects.emplace_back(whole);
      if (choice.name.empty()) added.name = event.label;
      added.unit = event.unit;
      added.scale = event.scale;
      added.total = !event.snapshot;
      added.inputs = {{event.item}};
    }
    if (selection_->optional && subjects.size() == 1) share(first, subjects[0].inputs[0].item);
    const std::size_t before = draft_->sheet.subjects.size();
    const std::optional<Error> obstacle = obstacle_to(first);
    for (Subject& each : subjects) {
      if (obstacle) PMUKIT_TRY(refuse(each, *obstacle));
      if (!obstacle && PMUKIT_TRY(claim(each))) draft_->sheet.subjects.push_back(std::move(each));
    }
    if (draft_->sheet.subjects.size() == before) events.resize(first);
    return {};
  }

  /// Drops the newest item, which starts at `first`, if an earlier one counts the same, and gives that one.
  void share(std::size_t first, std::uint32_t& item) {
    Events& events = draft_->events;
    const std::string key = metrics::sharing_key(platform_, std::span(events).subspan(first));
    for (std::size_t start = 0, end = 0; start < first; start = end) {
      while (end < first && events[end].item == events[start].item) ++end;
      const auto earlier = std::span(events).subspan(start, end - start);
      if (earlier[0].pmu != events[first].pmu || metrics::sharing_key(platform_, earlier) != key) continue;
      item = events[start].item;
      return events.resize(first);
    }
  }

  Result<void> add_metrics(const MetricChoice& choice) {
    const std::size_t first = draft_->events.size();
    request_.selections = {choice.text};
    request_.core_wide = selection_->cgroups.empty() && selection_->per != Per::cpu &&
                         metrics::is_core_wide(platform_.machine(), selection_->cpus);
    const Result<metrics::MetricSet> set = metrics::MetricSet::resolve(draft_->events, platform_, request_);
    if (!set) {
      const ErrorKind kind = set.error().kind;
      if (kind != ErrorKind::unknown_event && kind != ErrorKind::other_cpu)
        return fail_at(choice.place, set.error());
      return refuse(subject(Kind::metric, choice.text, choice.place), set.error());
    }
    const std::optional<Error> crowded = selection_->optional ? obstacle_to(first) : std::nullopt;
    std::set<std::uint32_t> used;
    for (std::size_t i = 0; i < set->metrics().size(); ++i) {
      const metrics::Metric& metric = set->metrics()[i];
      Subject added = subject(Kind::metric, metric.label, choice.place);
      std::optional<Error> obstacle = metric.missing ? metric.missing : crowded;
      if (!obstacle) obstacle = describe(added, metric);
      if (obstacle) PMUKIT_TRY(refuse(added, *obstacle));
      if (obstacle || !PMUKIT_TRY(claim(added))) continue;
      added.set = draft_->sheet.metric_sets.size();
      added.metric = i;
      used.insert(metric.items.begin(), metric.items.end());
      draft_->bundles.push_back({metric.label, metric.items, metric.constraint});
      draft_->bundle_owners.push_back(draft_->sheet.subjects.size());
      draft_->sheet.subjects.push_back(std::move(added));
    }
    draft_->sheet.metric_sets.push_back(*set);
    Events& events = draft_->events;
    events.erase(std::remove_if(events.begin() + static_cast<std::ptrdiff_t>(first), events.end(),
                                [&](const Event& event) { return !used.contains(event.item); }),
                 events.end());
    return {};
  }

  /// Fills in a metric's subject, or says why it can't be had.
  std::optional<Error> describe(Subject& added, const metrics::Metric& metric) const {
    added.unit = metric.unit;
    added.total = metric.total;
    for (const std::uint32_t item : metric.items) added.inputs.push_back({item});
    for (const Event& event : draft_->events) {
      if (!std::binary_search(metric.items.begin(), metric.items.end(), event.item)) continue;
      if (auto obstacle = obstacle_to(event)) return obstacle;
      // A socket's traffic over one CPU's cycles would mean nothing.
      if (is_uncore(event) && added.per != Per::machine && added.per != Per::box) added.per = Per::socket;
    }
    if (metric.whole_machine || metric.items.empty()) added.per = Per::machine;
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Error> obstacle_to(const Event& event) const {
    if (event.kind == EventKind::tool) {
      return Error{ErrorKind::unsupported, format("{} is measured only around a command", event.name)};
    }
    if (is_uncore(event) && !selection_->cgroups.empty()) {
      return Error{ErrorKind::unsupported,
                   format("{} counts for a whole socket, not for a cgroup", event.label),
                   "choose it without cgroups"};
    }
    return diagnose::obstacle(platform_, event);
  }

  /// What rules out the events from `first` on.
  [[nodiscard]] std::optional<Error> obstacle_to(std::size_t first) const {
    const auto added = std::span(draft_->events).subspan(first);
    for (const Event& event : added) {
      if (auto obstacle = obstacle_to(event)) return obstacle;
    }
    if (!added.empty() && added.front().group) {
      const auto alone = plan::make_plan(platform_, Events(added.begin(), added.end()), {}, kOnCpus);
      if (!alone) return alone.error();
    }
    if (!selection_->optional || fits(added)) return std::nullopt;
    return Error{ErrorKind::conflict, "left out, since too few counters are spare",
                 "choose it by name, or lower leave_free"};
  }

  /// Whether `added`, the end of this draft, can count all the time beside everything chosen so far.
  [[nodiscard]] bool fits(std::span<const Event> added) const {
    std::set<const Pmu*> pmus;
    for (const Event& event : added) {
      if (event.pmu->kind != PmuKind::software) pmus.insert(event.pmu);
    }
    return std::all_of(pmus.begin(), pmus.end(), [&](const Pmu* pmu) {
      Events rivals;
      std::size_t newcomers = 0;
      const auto take = [&](const Event& event) {
        if (event.pmu != pmu) return false;
        rivals.push_back(event);
        rivals.back().item = static_cast<std::uint32_t>(rivals.size() - 1);
        rivals.back().group.reset();
        return true;
      };
      for (const DraftSheet& draft : drafts_) {
        for (const Event& event :
             std::span(draft.events).first(draft.events.size() - (&draft == draft_ ? added.size() : 0)))
          take(event);
      }
      for (const Event& event : added) newcomers += take(event) ? 1U : 0U;
      return is_spare(rivals, newcomers);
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

  Result<Sheet> finish(DraftSheet& draft) const {
    Sheet& sheet = draft.sheet;
    const plan::Plan& plan = sheet.plan =
        PMUKIT_TRY(plan::make_plan(platform_, std::move(draft.events), draft.bundles, kOnCpus));
    std::map<std::uint32_t, std::vector<plan::Place>> by_item;
    for (std::size_t i = 0; i < plan.requested; ++i) by_item[plan.events[i].item].push_back(plan.places[i]);
    for (Subject& each : sheet.subjects) {
      if (each.kind == Kind::event) each.inputs[0].places = by_item[each.inputs[0].item];
    }
    for (std::size_t bundle = 0; bundle < plan.bundles.size(); ++bundle) {
      for (Subject::Input& input : sheet.subjects[draft.bundle_owners[bundle]].inputs) {
        for (const plan::Place place : plan.bundles[bundle].places) {
          if (plan.events[plan.groups[place.group].members[place.member].event].item == input.item)
            input.places.push_back(place);
        }
      }
    }
    return std::move(sheet);
  }

  const Platform& platform_;
  const Config& config_;
  metrics::Request request_;
  std::vector<DraftSheet> drafts_;
  std::map<std::tuple<Kind, std::string, std::vector<std::string>>, const Selection*> claimed_;
  Layout layout_;
  const Selection* selection_ = nullptr;  // The one being added, and its draft.
  DraftSheet* draft_ = nullptr;
};

}  // namespace

Problem Problem::of(const Subject& subject, const Error& error) {
  const std::string place =
      subject.place.empty() ? subject.name : format("{}: {}", subject.place, subject.name);
  return {subject.kind, subject.name, subject.optional, {error.kind, error.cause, error.remedy, place}};
}

std::string Problem::reason() const { return Error{.cause = error.cause, .remedy = error.remedy}.message(); }

Result<Layout> lay_out(const Platform& platform, const Config& config) {
  return Drafter(platform, config).lay_out();
}

}  // namespace pmukit::collect
