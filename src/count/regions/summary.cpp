#include "count/regions/summary.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "count/evaluator.hpp"

namespace pmukit::count {
namespace {

std::string_view outermost_name(const RegionNames& names, RegionIndex region) {
  while (names[region].depth > 1) region = names[region].parent;
  return names[region].name;
}

/// The innermost region around `leader_in` that has a `name` inside it. The leader may be further on in the
/// parallel section, so a region that the worker enters too, and all inside it, can't be the one.
RegionIndex region_around(const RegionNames& names, RegionIndex leader_in, std::string_view name,
                          const std::set<std::string_view>& workers_own) {
  RegionIndex around = kNoRegion;
  for (const RegionIndex region : names.chain(leader_in)) {
    if (workers_own.contains(names[region].name)) break;
    if (names.find(region, name)) around = region;
  }
  return around;
}

template <class Number>
std::optional<Spread> spread_over(const RegionSummary& region, Number number_of) {
  if (region.per_thread.size() < 2 || region.per_thread.size() != region.all.threads) return std::nullopt;
  Spread spread;
  for (const RegionSummary::OnThread& each : region.per_thread) {
    const std::optional<double> number = number_of(each.own);
    if (!number) return std::nullopt;
    spread.add(*number, each.who.thread);
  }
  return spread;
}

void add_spreads(RegionSummary& region) {
  region.spread_of_seconds = spread_over(region, [](const RegionValues& own) { return own.seconds; });
  for (std::size_t i = 0; i < region.all.values.size(); ++i)
    region.all.values[i].spread =
        spread_over(region, [&](const RegionValues& own) { return own.values[i].value; });
}

class Summarizer {
 public:
  Summarizer(const Resolved& resolved, const Findings& findings, std::span<const OutputIndex> outputs,
             RegionNames names)
      : resolved_(resolved), findings_(findings), outputs_(outputs), names_(std::move(names)) {
    for (const OutputIndex output : outputs)
      system_wide_.push_back(findings.subject_of(resolved.outputs[output]).system_wide);
  }

  std::vector<RegionSummary> summarize(std::vector<ThreadTotals>& threads) && {
    for (ThreadTotals& thread : threads) follow_leader(names_, thread);
    for (ThreadTotals& thread : threads) {
      for (RegionTotals& totals : thread.regions) place(thread.who, totals);
    }
    list_inside(kNoRegion, "");
    return std::move(out_);
  }

 private:
  struct Share {
    const ThreadIdentity* who;
    RegionTotals* totals;
  };

  void place(const ThreadIdentity& who, RegionTotals& totals) {
    RegionIndex region = totals.region;
    if (totals.leader_in != kNoRegion) {
      region = totals.leader_in;
      for (const RegionIndex step : names_.chain(totals.region))
        region = names_.add(region, names_[step].name);
    }
    shares_.resize(names_.size());
    std::vector<Share>& shares = shares_[region];
    if (!shares.empty() && shares.back().who == &who) return shares.back().totals->add(totals, true);
    shares.push_back({&who, &totals});
  }

  [[nodiscard]] RegionValues values_of(const RegionTotals& totals, bool one_of_several) const {
    RegionValues out{totals.calls, totals.threads, totals.times.elapsed, std::vector<Value>(outputs_.size())};
    if (!totals.counts) {
      for (Value& value : out.values) value.reason = "no call of it has finished";
      return out;
    }
    Evaluator(resolved_, findings_, *totals.counts, totals.times, {}).fill(outputs_, out.values);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (!system_wide_[i]) continue;
      if (totals.threads > 1)
        out.values[i] = {.reason = "it counts the whole machine, so several threads' counts can't be added"};
      if (one_of_several) out.values[i] = {.reason = "it counts the whole machine, and not this thread"};
    }
    return out;
  }

  void list_inside(RegionIndex outer, const std::string& prefix) {
    shares_.resize(names_.size());
    for (const RegionIndex region : names_[outer].children) {
      const std::vector<Share>& shares = shares_[region];
      const std::string path = prefix + names_[region].name;
      if (!shares.empty()) {
        RegionTotals all;
        for (const Share& share : shares) all.add(*share.totals, false);
        RegionSummary& summary = out_.emplace_back(
            RegionSummary{names_[region].name, path, names_[outer].depth, values_of(all, false)});
        summary.per_thread.reserve(shares.size());
        for (const auto& [who, totals] : shares) {
          if (who->thread >= 0 && totals->calls != 0)
            summary.per_thread.push_back({*who, values_of(*totals, all.threads > 1)});
        }
        add_spreads(summary);
      }
      list_inside(region, path + '/');
    }
  }

  const Resolved& resolved_;
  const Findings& findings_;
  std::span<const OutputIndex> outputs_;
  std::vector<bool> system_wide_;  // For each output.
  RegionNames names_;
  IndexedVector<RegionIndex, std::vector<Share>> shares_;
  std::vector<RegionSummary> out_;
};

}  // namespace

void RegionTotals::add(const RegionTotals& more, bool same_thread) {
  if (!more.counts) return;
  calls += more.calls;
  threads = same_thread ? std::max(threads, more.threads) : threads + more.threads;
  if (!counts) {
    counts = more.counts;
    times = more.times;
    return;
  }
  *counts += *more.counts;
  const auto sum = [](std::optional<double> a, std::optional<double> b) {
    return a && b ? std::optional(*a + *b) : std::nullopt;
  };
  times = {times.elapsed + more.times.elapsed, sum(times.user, more.times.user),
           sum(times.system, more.times.system)};
}

void follow_leader(const RegionNames& names, ThreadTotals& thread) {
  if (std::ranges::all_of(thread.regions,
                          [](const RegionTotals& each) { return each.leader_in == kNoRegion; }))
    return;
  std::set<std::string_view> own;
  for (const RegionTotals& totals : thread.regions) own.insert(outermost_name(names, totals.region));
  std::map<std::pair<RegionIndex, RegionIndex>, std::size_t> places;
  std::vector<RegionTotals> merged;
  for (RegionTotals& totals : thread.regions) {
    totals.leader_in = region_around(names, totals.leader_in, outermost_name(names, totals.region), own);
    const auto [place, is_new] = places.try_emplace({totals.leader_in, totals.region}, merged.size());
    if (is_new) {
      merged.push_back(std::move(totals));
    } else {
      merged[place->second].add(totals, true);
    }
  }
  thread.regions = std::move(merged);
}

bool add_outcome(Outcome& all, const Outcome& own) {
  const auto facts = [&] {
    return std::tuple(all.opened, all.user_only, all.system_wide, all.failure.has_value());
  };
  const auto before = facts();
  all.opened = std::max(all.opened, own.opened);
  all.user_only = all.user_only || own.user_only;
  all.system_wide = all.system_wide || own.system_wide;
  if (own.failure) all.failure = own.failure;
  return facts() != before;
}

std::vector<RegionSummary> summarize(const Resolved& resolved, const Findings& findings,
                                     std::span<const OutputIndex> outputs, RegionNames names,
                                     std::vector<ThreadTotals> threads) {
  const auto order = [](const ThreadTotals& each) {
    return std::tuple(each.who.rank, each.who.process, each.who.thread);
  };
  std::ranges::sort(threads, {}, order);
  return Summarizer(resolved, findings, outputs, std::move(names)).summarize(threads);
}

}  // namespace pmukit::count
