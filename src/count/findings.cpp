#include "count/findings.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/diagnose/diagnose.hpp"

namespace pmukit::count {
namespace {

/// "a, b, c and 7 more"
std::string name_some(std::span<const std::string> names) {
  constexpr std::size_t kNamed = 6;
  if (names.size() <= kNamed + 1) return join(names, ", ");
  return format("{} and {} more", join(names.first(kNamed), ", "), names.size() - kNamed);
}

}  // namespace

std::string without_place(const Error& error) {
  return Error{.cause = error.cause, .remedy = error.remedy}.message();
}

std::optional<Error> Findings::failure_of(const Output& output) const {
  if (output.failure) return output.failure;
  for (const Input& input : output.inputs) {
    for (const MemberIndex member : input.members) {
      if (outcomes[member].failure) return outcomes[member].failure;
    }
  }
  if (is_countable(output)) return std::nullopt;
  return Error{ErrorKind::unsupported, "none of the chosen CPUs or tasks can count it", "choose others"};
}

bool Findings::is_countable(const Output& output) const {
  const auto is_open = [&](MemberIndex member) { return outcomes[member].opened != 0; };
  return !output.failure && std::ranges::all_of(output.inputs, [&](const Input& input) {
    return input.tool || std::ranges::any_of(input.members, is_open);
  });
}

Subject Findings::subject_of(const Output& output) const {
  Subject subject = output.subject;
  for (const Input& input : output.inputs) {
    for (const MemberIndex member : input.members) {
      subject.user_only = subject.user_only || outcomes[member].user_only;
      subject.system_wide = subject.system_wide || outcomes[member].system_wide;
    }
  }
  return subject;
}

std::vector<Error> Findings::failures(const Resolved& resolved) const {
  std::vector<Error> errors;
  std::vector<std::vector<std::string>> names;
  for (const Output& output : resolved.outputs) {
    // A metric's events speak for themselves.
    if (output.hidden || (output.metric && !output.failure)) continue;
    std::optional<Error> failure = failure_of(output);
    if (!failure) continue;
    if (is_countable(output)) {
      const auto has_failed = [&](MemberIndex member) { return outcomes[member].failure.has_value(); };
      const MemberIndex first = *std::ranges::find_if(output.inputs[0].members, has_failed);
      if (resolved.members[first].core_type != 0)
        failure->cause.insert(0, format("on {}, ", resolved.event_of(first).pmu->name));
    }
    const auto same = std::ranges::find_if(errors, [&](const Error& other) {
      return other.cause == failure->cause && other.remedy == failure->remedy;
    });
    const auto index = static_cast<std::size_t>(same - errors.begin());
    if (same == errors.end()) {
      errors.push_back(*failure);
      names.emplace_back();
    }
    if (std::ranges::count(names[index], output.subject.name) == 0)
      names[index].push_back(output.subject.name);
  }
  const bool briefly = resolved.defaults && std::ranges::any_of(resolved.outputs, [&](const Output& output) {
                         return is_countable(output);
                       });
  for (std::size_t i = 0; i < errors.size(); ++i) {
    errors[i].place = name_some(names[i]);
    if (briefly) errors[i] = diagnose::in_brief(std::move(errors[i]));
  }
  return errors;
}

std::optional<Error> Findings::caveat(const Resolved& resolved) const {
  std::vector<std::string> split;
  for (const Output& output : resolved.outputs) {
    if (output.bundle && !resolved.plan.bundles[*output.bundle].split.empty() && is_countable(output))
      split.push_back(output.subject.name);
  }
  if (split.empty()) return std::nullopt;
  return Error{ErrorKind::conflict,
               "its events don't fit in one group, so they are counted at different times",
               "`pmukit plan` says why", name_some(split)};
}

}  // namespace pmukit::count
