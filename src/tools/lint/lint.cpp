#include "tools/lint/lint.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "events/metrics/metrics.hpp"
#include "tools/lint/rules.hpp"

namespace pmukit::lint {
namespace {

constexpr auto kRuleNames = std::to_array<std::string_view>(
    {"unencodable", "unplaceable", "unchecked", "duplicate-name", "duplicate-encoding", "truncated-code",
     "lost-extension-bit", "disagreement", "generic-no-event", "generic-wrong-event", "generic-shared-code",
     "metric-syntax", "metric-missing-event", "metric-cycle"});

bool any_glob_matches(catalog::Node globs, std::string_view name) {
  for (const catalog::Node glob : globs.children()) {
    if (matches_glob(glob.text(), name)) return true;
  }
  return false;
}

/// A fault that the catalog itself admits in a `[known.NAME]` is only a warning.
void excuse(Finding& finding, const catalog::Catalog& subject) {
  for (const catalog::Node known : subject.documents()["known"].children()) {
    if (known["rule"].text() != to_string(finding.rule) || !any_glob_matches(known["models"], finding.cpu))
      continue;
    if (known["source"] && known["source"].text() != finding.source) continue;
    const auto is_listed = [&](const std::string& name) { return any_glob_matches(known["events"], name); };
    if (std::none_of(finding.events.begin(), finding.events.end(), is_listed)) continue;
    finding.severity = Severity::warning;
    append(finding.message, "; known: {}", known["reason"].text());
    return;
  }
}

void check_metrics(Findings& out, const Platform& platform, const catalog::Table& table) {
  std::unordered_map<std::string, bool> known;
  const auto is_event = [&](std::string_view spec) {
    const auto [answer, is_new] = known.try_emplace(std::string(spec));
    if (!is_new) return answer->second;
    // A system's metrics name PMUs that only its sysfs describes.
    if (table.model().empty() && (spec.find('/') != spec.npos || table.find_event(spec)))
      return answer->second = true;
    for (const auto& file : platform.model()->catalogs()) {
      if (any_glob_matches(file->documents()["firmware"]["pmus"], cut(spec, '/').first))
        return answer->second = true;
    }
    const Result<Events> events = encode(platform, spec, Dialect::perf);
    return answer->second = events || platform.model()->find_event(cut(spec, ':').first);
  };
  for (metrics::Fault& fault : metrics::check(table, is_event)) {
    using Kind = metrics::Fault::Kind;
    Finding finding{.rule = fault.kind == Kind::syntax  ? Rule::metric_syntax
                            : fault.kind == Kind::cycle ? Rule::metric_cycle
                                                        : Rule::metric_missing_event,
                    .events = {std::move(fault.metric)},
                    .message = std::move(fault.message),
                    .place = std::move(fault.place)};
    if (fault.kind == Kind::missing_event) finding.events.push_back(std::move(fault.subject));
    out.push_back(std::move(finding));
  }
}

class Linter {
 public:
  explicit Linter(const Request& request) : request_(request), catalogs_{request.subject} {
    if (request.installed != request.subject) catalogs_.push_back(request.installed);
  }

  Result<Report> run() && {
    std::vector<std::string> models = {request_.cpu};
    if (request_.cpu.empty()) {
      for (std::string& name : model_names(catalogs_)) models.push_back(std::move(name));
    } else {
      models[0] = PMUKIT_TRY(resolve_model(catalogs_, request_.cpu));
    }
    for (const std::string& model : models) PMUKIT_TRY(check_model(model));
    if (request_.against && report_.compared == 0) {
      return fail(ErrorKind::bad_input, "the two sources have no event of one CPU in common",
                  "if they are lone tables, name their CPU with --cpu", request_.against->name());
    }
    return std::move(report_);
  }

 private:
  [[nodiscard]] bool subject_has(std::string_view kind, std::string_view name) const {
    return static_cast<bool>(request_.subject->documents()[kind][name]);
  }

  /// False if the subject has no descriptor of this model.
  bool check_generic_maps(Findings& out, const Platform& platform, std::vector<Entry> entries) const {
    const Model& model = *platform.model();
    bool found = subject_has("cpu", model.name());
    for (const Pmu* pmu : platform.core_pmus()) {
      const catalog::Node descriptor = model.descriptor_of(*pmu);
      if (!descriptor || !subject_has("pmu", descriptor.key())) continue;
      if (request_.installed != request_.subject) {
        for (Entry& entry : entries_of(*request_.installed, platform)) entries.push_back(std::move(entry));
      }
      check_generic_map(out, descriptor, *pmu, entries);
      found = true;
    }
    return found;
  }

  Result<void> check_model(const std::string& model) {
    const Platform platform = PMUKIT_TRY(model.empty() ? Platform::make(Machine(MachineFacts{}), catalogs_)
                                                       : Platform::describe(catalogs_, model));
    Findings found;
    const std::vector<Entry> theirs =
        request_.against ? entries_of(*request_.against, platform) : std::vector<Entry>();
    if (request_.against && theirs.empty()) return {};
    std::vector<Entry> entries = entries_of(*request_.subject, platform);
    PMUKIT_TRY(check_events(found, platform, entries));
    check_duplicates(found, platform, entries);
    report_.compared += compare_sources(found, entries, theirs);
    bool is_in_subject = check_generic_maps(found, platform, std::move(entries));
    for (const catalog::Table table : request_.subject->tables()) {
      if (!same_name(table.model(), model)) continue;
      check_metrics(found, platform, table);
      report_.events += table.events().size();
      report_.metrics += table.metrics().size();
      is_in_subject = true;
    }
    if (is_in_subject && !model.empty()) ++report_.models;
    for (Finding& finding : found) {
      finding.cpu = model;
      excuse(finding, *request_.subject);
    }
    std::stable_partition(found.begin(), found.end(),
                          [](const Finding& each) { return each.severity == Severity::error; });
    std::move(found.begin(), found.end(), std::back_inserter(report_.findings));
    return {};
  }

  const Request& request_;
  Catalogs catalogs_;
  Report report_;
};

}  // namespace

std::string_view to_string(Rule rule) { return kRuleNames.at(static_cast<std::size_t>(rule)); }

std::string_view to_string(Severity severity) { return severity == Severity::error ? "error" : "warning"; }

Result<Report> check(const Request& request) { return Linter(request).run(); }

}  // namespace pmukit::lint
