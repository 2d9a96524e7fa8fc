#include "tools/verify/verify.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "events/machine/caches.hpp"
#include "os/diagnose/diagnose.hpp"
#include "os/kernel/affinity.hpp"

namespace pmukit::verify {
namespace {

constexpr int kAttempts = 4;

Judgement not_counted(const Check& check, Error error) {
  error.place.clear();
  return {.verdict = check.required ? Verdict::refused : Verdict::unavailable, .reason = error.message()};
}

/// Settles the checks that need no workload.
std::optional<Judgement> judge_unmeasured(kernel::Kernel& kernel, const Platform& platform,
                                          const Check& check) {
  if (check.obstacle) return not_counted(check, *check.obstacle);
  const Event& first = check.events.front();
  if (check.kind != CheckKind::opens && first.pmu->kind != PmuKind::uncore && first.kind != EventKind::tool)
    return std::nullopt;
  for (const Event& event : check.events) {
    if (const auto opened = diagnose::probe(kernel, platform, event); !opened)
      return not_counted(check, opened.error());
  }
  if (check.kind == CheckKind::opens) return Judgement{.verdict = Verdict::opens};
  return Judgement{.reason = "it doesn't count a single thread's work"};
}

Judgement judge_pair(const Check& check, const Measured& first, const Measured& second) {
  if (check.kind == CheckKind::distinct) return judge_difference(first.profile, second.profile);
  if (check.kind == CheckKind::fixed && first.counter.starts_with("gp") && second.counter.starts_with("gp")) {
    return {.reason = "there is no fixed counter for it, or the NMI watchdog holds it"};
  }
  Judgement result = judge_agreement(first.profile, second.profile, check.apart);
  if (check.kind == CheckKind::fixed && result.reason.empty() &&
      (first.counter.empty() || first.counter == "any")) {
    result.reason = "this PMU's counters are unknown, so neither may have been a fixed one";
  }
  return result;
}

Judgement judge_measured(const Check& check, std::span<const Measured> measured) {
  for (const Measured& one : measured) {
    if (one.failure) return not_counted(check, *one.failure);
  }
  if (measured.size() == 2) return judge_pair(check, measured[0], measured[1]);
  if (check.expectation) return judge_counts(measured[0].profile, *check.expectation);
  Judgement result = describe_counts(measured[0].profile);
  if (!check.caveat.empty()) result.reason = check.caveat;
  return result;
}

/// A finding that is being measured.
struct Subject {
  Finding* finding;
  Profile profile;  // Of its first event.

  [[nodiscard]] bool has_rule() const { return finding->check.expectation && !profile.empty(); }
  [[nodiscard]] bool is_timed() const {
    return finding->check.expectation->terms.back().first == workload::Quantity::nanoseconds;
  }
};

/// Blames the event that missed its own rule, or whose rule is too loose to tell.
bool may_be_alias(const Subject& suspect, const Subject& other) {
  if (!suspect.has_rule() || !other.has_rule() || !is_pass(other.finding->judgement.verdict)) return false;
  const Check& ours = suspect.finding->check;
  const Check& theirs = other.finding->check;
  return ours.events[0].pmu == theirs.events[0].pmu && ours.expectation->terms != theirs.expectation->terms &&
         (is_failure(suspect.finding->judgement.verdict) || suspect.is_timed());
}

void find_aliases(std::span<const Subject> subjects, std::vector<Finding>& aliases) {
  for (const Subject& suspect : subjects) {
    for (const Subject& other : subjects) {
      if (!may_be_alias(suspect, other)) continue;
      Judgement judgement = judge_difference(suspect.profile, other.profile);
      if (judgement.verdict != Verdict::aliased) continue;
      aliases.push_back(
          {.check = {CheckKind::distinct, {suspect.finding->check.events[0], other.finding->check.events[0]}},
           .judgement = std::move(judgement),
           .cpu = suspect.finding->cpu});
      break;
    }
  }
}

/// Subjects that may share the counters. A pair that needs the fixed counter is alone, or a neighbour might
/// take it.
std::vector<std::vector<Subject*>> batches_of(std::span<Subject> subjects) {
  std::vector<std::vector<Subject*>> batches(1);
  for (Subject& subject : subjects) {
    (subject.finding->check.kind == CheckKind::fixed ? batches.emplace_back() : batches.front())
        .push_back(&subject);
  }
  return batches;
}

std::vector<Events> requests_of(std::span<Subject* const> subjects) {
  std::vector<Events> requests;
  for (const Subject* subject : subjects) {
    const Check& check = subject->finding->check;
    if (check.apart) {
      for (const Event& event : check.events) requests.push_back({event});
    } else {
      requests.push_back(check.events);
    }
  }
  return requests;
}

Result<void> measure_subjects(kernel::Kernel& kernel, const Platform& platform, std::vector<Subject*> open,
                              std::span<const workload::Workload> workloads, const Rig& rig) {
  for (int attempt = 0; attempt < kAttempts && !open.empty(); ++attempt) {
    const std::vector<Measured> results =
        PMUKIT_TRY(measure(kernel, platform, requests_of(open), workloads, rig));
    std::span<const Measured> rest = results;
    for (Subject* subject : open) {
      Finding& finding = *subject->finding;
      const auto own = rest.first(finding.check.events.size());
      rest = rest.subspan(own.size());
      finding.judgement = judge_measured(finding.check, own);
      finding.counters.clear();
      for (const Measured& measured : own) finding.counters.push_back(measured.counter);
      subject->profile = own.front().profile;
      if (subject->profile.empty()) finding.cpu.reset();
    }
    // Noise can bend a slope, but it can't silence a counter.
    std::erase_if(open, [](const Subject* subject) {
      const Verdict verdict = subject->finding->judgement.verdict;
      return verdict != Verdict::wrong && verdict != Verdict::off_by_factor;
    });
  }
  return {};
}

}  // namespace

Result<std::vector<Finding>> run_checks(kernel::Kernel& kernel, const Platform& platform,
                                        std::vector<Check> checks, const Rig& rig) {
  std::vector<Finding> findings;
  findings.reserve(checks.size());
  for (Check& check : checks) findings.push_back({.check = std::move(check)});
  kernel::CpuVisit visit;
  const int home = sched_getcpu();
  std::map<int, std::vector<Subject>> subjects_on;
  for (Finding& finding : findings) {
    if (auto judgement = judge_unmeasured(kernel, platform, finding.check)) {
      finding.judgement = std::move(*judgement);
    } else if (const auto cpu = count::visit_pmu(visit, *finding.check.events.front().pmu, home)) {
      finding.cpu = *cpu;
      subjects_on[*cpu].push_back({&finding});
    } else {
      finding.judgement = not_counted(finding.check, cpu.error());
    }
  }
  std::vector<Finding> aliases;
  for (auto& [cpu, subjects] : subjects_on) {
    visit.go_to(cpu);
    const auto workloads = rig.workloads(data_cache_sizes(platform.machine(), cpu));
    for (std::vector<Subject*>& batch : batches_of(subjects)) {
      PMUKIT_TRY(measure_subjects(kernel, platform, std::move(batch), workloads, rig));
    }
    find_aliases(subjects, aliases);
  }
  std::ranges::move(aliases, std::back_inserter(findings));
  return findings;
}

bool is_accepted(std::span<const Finding> findings) {
  const auto verdict = [](const Finding& finding) { return finding.judgement.verdict; };
  return std::ranges::none_of(findings, is_failure, verdict) &&
         std::ranges::any_of(findings, is_pass, verdict);
}

}  // namespace pmukit::verify
