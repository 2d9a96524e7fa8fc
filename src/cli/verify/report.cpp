#include "report.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::commands {
namespace {

using verify::Finding;
using verify::Observation;
using verify::Verdict;

std::string kernel_release() {
  utsname names{};
  uname(&names);
  return format("{} {}", names.release, names.machine);
}

std::string label_of(const Finding& finding, std::size_t index) {
  const verify::Check& check = finding.check;
  if (index > 0 && check.kind == verify::CheckKind::opens) return "";  // The rest are its other boxes.
  if (index < check.events.size()) return check.events[index].label;
  return index == 0 && check.obstacle ? check.obstacle->place : "";
}

std::string title_of(const Finding& finding) {
  const std::string other = label_of(finding, 1);
  return label_of(finding, 0) + (other.empty() ? "" : " vs " + other);
}

std::string counters_of(const Finding& finding) {
  const bool known = std::ranges::any_of(
      finding.counters, [](const std::string& name) { return !name.empty() && name != "any"; });
  return known ? join(finding.counters, ",") : "";
}

std::string short_number(double value) { return format("{:.5g}", std::round(value * 1e4) / 1e4 + 0.0); }

std::string expected_text(const Observation& observation) {
  const auto& expected = observation.expected;
  if (!expected) return "";
  return short_number(expected->low) + (expected->is_point() ? "" : ".." + short_number(expected->high));
}

/// "integer 20 (expected 10), loads 12 (expected 6)"
std::string evidence_text(const Finding& finding) {
  std::vector<std::string> parts;
  for (const Observation& observation : finding.judgement.evidence) {
    parts.push_back(format("{} {}", observation.workload, short_number(observation.observed)));
    if (observation.expected) append(parts.back(), " (expected {})", expected_text(observation));
  }
  return join(parts, ", ");
}

std::string evidence_json(const Finding& finding) {
  std::vector<std::string> parts;
  for (const Observation& observation : finding.judgement.evidence) {
    parts.push_back(format(R"({{"workload":"{}","observed":{})", observation.workload, observation.observed));
    if (const auto& expected = observation.expected) {
      append(parts.back(), R"(,"expected_low":{},"expected_high":{})", expected->low, expected->high);
    }
    parts.back() += '}';
  }
  return "[" + join(parts, ",") + "]";
}

Result<void> print_rows(const Platform& platform, std::span<const Finding> findings, cli::Format output) {
  cli::RowWriter rows(
      STDOUT_FILENO, output,
      {{"check"},    {"event"},        {"other"},         {"verdict"},    {"failed"},  {"workload"},
       {"expected"}, {"expected_low"}, {"expected_high"}, {"observed"},   {"factor"},  {"reason"},
       {"pmu"},      {"type"},         {"config"},        {"config1"},    {"counter"}, {"cpu"},
       {"evidence"}, {"cpu_id"},       {"model"},         {"hypervisor"}, {"kernel"},  {"version"}});
  const std::string release = kernel_release();
  const CpuIdentity& identity = platform.machine().cpu();
  const cli::Cell null = nullptr;
  const auto text = [](std::string_view value) { return value.empty() ? cli::Cell() : value; };
  for (const Finding& finding : findings) {
    const verify::Judgement& judgement = finding.judgement;
    const auto& telling = judgement.telling;
    const workload::Bounds* expected = telling && telling->expected ? &*telling->expected : nullptr;
    const Event* event = finding.check.events.empty() ? nullptr : &finding.check.events.front();
    rows.add({to_string(finding.check.kind),
              label_of(finding, 0),
              text(label_of(finding, 1)),
              to_string(judgement.verdict),
              is_failure(judgement.verdict),
              telling ? telling->workload : null,
              expected ? (expected->low + expected->high) / 2 : null,
              expected ? expected->low : null,
              expected ? expected->high : null,
              telling ? telling->observed : null,
              judgement.factor ? *judgement.factor : cli::Cell(),
              judgement.reason,
              event ? std::string_view(event->pmu->name) : null,
              event && event->type ? std::uint64_t{*event->type} : null,
              event ? cli::Code{event->config[0]} : null,
              event ? cli::Code{event->config[1]} : null,
              text(counters_of(finding)),
              finding.cpu ? std::int64_t{*finding.cpu} : null,
              cli::Nested{evidence_json(finding), evidence_text(finding)},
              identity.id,
              platform.model()->name(),
              identity.hypervisor,
              release,
              std::string_view(PMUKIT_VERSION)});
  }
  return rows.flush();
}

std::string heading(const Platform& platform, std::span<const Finding> findings) {
  const CpuIdentity& identity = platform.machine().cpu();
  const KernelSettings& settings = platform.machine().settings();
  const std::string& model = platform.model()->name();
  CpuList cpus;
  for (const Finding& finding : findings) {
    if (finding.cpu && !has_cpu(cpus, *finding.cpu))
      cpus.insert(std::ranges::upper_bound(cpus, *finding.cpu), *finding.cpu);
  }
  std::string text = format("pmukit {} on Linux {}{}\n", PMUKIT_VERSION, kernel_release(),
                            identity.hypervisor ? ", in a virtual machine" : "");
  cli::append_printable(text,
                        format("{} {}({})", identity.id, identity.brand.empty() ? "" : identity.brand + " ",
                               model.empty() ? "not in the catalog" : model));
  append(text, "\nperf_event_paranoid {}, NMI watchdog {}, SMT {}",
         settings.paranoid ? std::to_string(*settings.paranoid) : "unknown",
         settings.nmi_watchdog ? "on" : "off", settings.smt ? "on" : "off");
  if (!cpus.empty()) append(text, "; events for each step of a workload, on CPU {}\n", format_cpu_list(cpus));
  return text + "\n";
}

/// What has no numbers is listed under its reason instead, or merely counted.
bool has_row(const Finding& finding) {
  const Verdict verdict = finding.judgement.verdict;
  return verdict != Verdict::opens && verdict != Verdict::refused && verdict != Verdict::unavailable;
}

Result<void> print_table(std::span<const Finding> findings, bool several_pmus) {
  cli::RowWriter rows(STDOUT_FILENO, cli::Format::table,
                      {{"check"},
                       {"event"},
                       {"pmu"},
                       {"config"},
                       {"counter"},
                       {"verdict"},
                       {"workload"},
                       {"expected", true},
                       {"observed", true},
                       {"reason"}});
  for (const Finding& finding : findings) {
    if (!has_row(finding)) continue;
    const Observation telling = finding.judgement.telling.value_or(Observation{});
    const Event& event = finding.check.events.front();
    const std::string_view verdict = to_string(finding.judgement.verdict);
    rows.add({to_string(finding.check.kind), title_of(finding),
              several_pmus ? std::string_view(event.pmu->name) : "", cli::Code{event.config[0]},
              counters_of(finding),
              is_failure(finding.judgement.verdict) ? to_upper(verdict) : std::string(verdict),
              telling.workload, expected_text(telling),
              finding.judgement.telling ? short_number(telling.observed) : "", finding.judgement.reason});
  }
  return rows.flush();
}

std::string evidence_of(std::span<const Finding> findings, bool verbose, std::size_t width) {
  std::string text;
  for (const Finding& finding : findings) {
    const Verdict verdict = finding.judgement.verdict;
    const bool puzzling = verdict == Verdict::wrong || verdict == Verdict::off_by_factor;
    if (finding.judgement.evidence.empty() || !(verbose || puzzling)) continue;
    text += '\n';
    cli::append_printable(
        text, format("{} ({}): {}", title_of(finding), to_string(finding.check.kind), to_string(verdict)));
    text += '\n';
    cli::append_wrapped(text, evidence_text(finding), 2, width);
  }
  return text;
}

std::string uncounted(std::span<const Finding> findings, bool verbose, std::size_t width) {
  constexpr std::size_t kMostNames = 24;
  std::map<std::pair<Verdict, std::string_view>, std::vector<std::string>> by_reason;
  for (const Finding& finding : findings) {
    if (has_row(finding) || finding.judgement.verdict == Verdict::opens) continue;
    const std::string name = label_of(finding, 0);
    const bool pair = !label_of(finding, 1).empty();
    by_reason[{finding.judgement.verdict, finding.judgement.reason}].push_back(
        pair ? format("{}({})", name, to_string(finding.check.kind)) : name);
  }
  std::string text;
  for (auto& [key, names] : by_reason) {
    text += '\n';
    cli::append_wrapped(text, format("{} {}: {}", names.size(), to_string(key.first), key.second), 0, width);
    if (const std::size_t total = names.size(); total > kMostNames && !verbose) {
      names.resize(kMostNames);
      names.push_back(format("and {} more (-v lists them)", total - kMostNames));
    }
    cli::append_wrapped(text, join(names, " "), 2, width);
  }
  return text;
}

std::string totals(std::span<const Finding> findings) {
  std::map<Verdict, std::size_t> counts;
  for (const Finding& finding : findings) ++counts[finding.judgement.verdict];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [verdict, count] : counts) parts.push_back(format("{} {}", count, to_string(verdict)));
  const bool failed = std::ranges::any_of(counts, [](const auto& entry) { return is_failure(entry.first); });
  const bool hardware = std::ranges::any_of(findings, [](const Finding& finding) {
    return is_pass(finding.judgement.verdict) && finding.check.events.front().pmu->kind == PmuKind::core;
  });
  const std::string_view outcome = failed                           ? "FAILED"
                                   : !verify::is_accepted(findings) ? "FAILED, since nothing could be tested"
                                   : hardware                       ? "Passed"
                                              : "Passed, with no hardware counter tested";
  return format("\n{}: {}\n", outcome, join(parts, ", "));
}

}  // namespace

Result<void> print_findings(const Platform& platform, std::span<const Finding> findings, cli::Format format,
                            bool verbose) {
  if (format != cli::Format::table) return print_rows(platform, findings, format);
  const std::size_t width = cli::terminal_width(STDOUT_FILENO).value_or(110);
  PMUKIT_TRY(cli::print(heading(platform, findings)));
  PMUKIT_TRY(print_table(findings, platform.core_pmus().size() > 1));
  return cli::print(evidence_of(findings, verbose, width) + uncounted(findings, verbose, width) +
                    totals(findings));
}

}  // namespace pmukit::commands
