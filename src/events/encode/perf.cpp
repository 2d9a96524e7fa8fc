// perf's dialect.
#include <linux/perf_event.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "events/encode/dialects.hpp"
#include "events/encode/resolve.hpp"
#include "events/encode/terms.hpp"
#include "events/spec/punctuation.hpp"

namespace pmukit {
namespace {

void set_place(Event& event, SymbolPlace place) {
  event.place = std::make_shared<const SymbolPlace>(std::move(place));
  event.type.reset();
}

Result<void> append_breakpoint(Events& out, const Platform& platform, std::string_view head) {
  const BreakpointSyntax breakpoint = PMUKIT_TRY(parse_breakpoint(head));
  Event& event = append_blank(out, platform.builtin(BuiltinPmu::breakpoint));
  event.kind = EventKind::breakpoint;
  event.config = {0, breakpoint.address, breakpoint.length};
  event.breakpoint_type = breakpoint.access;
  if (breakpoint.place) set_place(event, *breakpoint.place);
  return {};
}

Result<void> append_uprobe(Events& out, const Platform& platform, std::string_view head) {
  const std::size_t symbol_end = length_through_symbol(head);
  SymbolPlace place = PMUKIT_TRY(parse_symbol_place(head.substr(0, symbol_end)));
  if (symbol_end != head.size()) {
    return fail(ErrorKind::usage, format("'{}' follows the symbol", head.substr(symbol_end)),
                "put a symbol with punctuation between ' marks");
  }
  Event& event = append_blank(out, platform.builtin(BuiltinPmu::tracepoint));
  event.kind = EventKind::tracepoint;
  set_place(event, std::move(place));
  return {};
}

/// `TYPE:CONFIG`
Result<void> append_numbered(Events& out, const Platform& platform, std::uint64_t type,
                             std::uint64_t config) {
  const auto has_type = [](std::uint64_t wanted) {
    return [=](const Pmu* pmu) { return pmu->type == wanted; };
  };
  if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE) {
    const auto cores = platform.core_pmus();
    const auto core = std::find_if(cores.begin(), cores.end(), has_type(config >> 32));
    if (config >> 32 != 0 && core == cores.end())
      return fail(ErrorKind::no_pmu, format("no core PMU has the type {}", config >> 32),
                  "see `pmukit list --pmus`");
    append_generic(out, platform, static_cast<std::uint32_t>(type), config & 0xffffffff,
                   config >> 32 != 0 ? *core : nullptr);
    return {};
  }
  if (type == PERF_TYPE_RAW && platform.core_pmus().size() == 1) {
    append_raw(out, platform, config);
    return {};
  }
  const Pmu* pmu = type == PERF_TYPE_SOFTWARE     ? &platform.builtin(BuiltinPmu::software)
                   : type == PERF_TYPE_TRACEPOINT ? &platform.builtin(BuiltinPmu::tracepoint)
                                                  : nullptr;
  if (pmu == nullptr) {
    const auto all = platform.all_pmus();
    const auto found = std::find_if(all.begin(), all.end(), has_type(type));
    if (found == all.end())
      return fail(ErrorKind::no_pmu, format("no PMU has the type {}", type), "see `pmukit list --pmus`");
    pmu = *found;
  }
  append_blank(out, *pmu).config[0] = config;
  settle_builtin(out.back(), platform);
  return {};
}

Result<void> append_tracepoints(Events& out, const Platform& platform, std::string_view head,
                                std::string_view suffix) {
  const auto [subsystem, name] = cut(head, ':');
  const std::vector<Tracepoint> found = PMUKIT_TRY(platform.machine().tracepoints(subsystem, name));
  if (found.empty() && !platform.machine().root() && platform.machine().tracepoints("*", "*")->empty()) {
    return fail(ErrorKind::unknown_event,
                format("'{}' is no event, and a described CPU has no tracepoints", head),
                "leave out --cpu to use this machine's");
  }
  if (found.empty()) {
    Suggester suggester(head);
    auto near = PMUKIT_TRY(platform.machine().tracepoints(subsystem, "*"));
    if (near.empty()) near = PMUKIT_TRY(platform.machine().tracepoints("*", name));
    for (const Tracepoint& tracepoint : near) suggester.consider(tracepoint.name);
    return fail(ErrorKind::unknown_event, format("no tracepoint matches '{}'", head),
                suggester.remedy("`pmukit list '*:*'` shows the tracepoints"));
  }
  std::uint32_t item = 0;
  for (const Tracepoint& tracepoint : found) {
    Event& event = append_blank(out, platform.builtin(BuiltinPmu::tracepoint));
    event.kind = EventKind::tracepoint;
    event.name = tracepoint.name;
    event.config[0] = tracepoint.id;
    event.item = item++;
    if (is_glob(head)) event.label = tracepoint.name + std::string(suffix);
  }
  return {};
}

/// A head with a colon that is no breakpoint: numbers, a tracepoint, or a name with bad modifiers.
Result<void> append_pair(Events& out, const Platform& platform, std::string_view head,
                         std::string_view suffix) {
  const auto [first, second] = cut(head, ':');
  if (first.empty()) return fail(ErrorKind::usage, "no name stands before the ':'", "write NAME:MODIFIERS");
  const auto type = parse_unsigned(first);
  const auto config = parse_unsigned(second);
  if (type && config) return append_numbered(out, platform, *type, *config);
  if (second.empty())
    return fail(ErrorKind::usage, "nothing follows the ':'", "add modifiers, or leave it out");
  const bool plain = second.find(':') == second.npos && first.find('.') == first.npos;
  Result<void> tracepoints = plain ? append_tracepoints(out, platform, head, suffix) : unknown_name(first);
  if (tracepoints) return {};
  Events scratch;
  if (append_named(scratch, platform, first).value_or(false)) {
    if (second.find(':') == second.npos) PMUKIT_TRY(parse_modifiers(second));
    return fail(ErrorKind::usage, format("'{}' are not perf's modifiers", second),
                "write them as one run of letters, as in :uk");
  }
  // Subsystems have lower-case names, so this was meant as an event and its unit mask.
  if (first != to_lower(first) && first.find('.') == first.npos)
    return unknown_name(format("{}.{}", first, cut(second, ':').first));
  return tracepoints;
}

Failure unknown_pmu(const Platform& platform, std::string_view name) {
  Suggester suggester(name);
  for (const Pmu* pmu : platform.all_pmus()) suggester.consider(pmu->family);
  if (suggester.nearest().empty()) {
    Error error = explain_unknown(platform, unknown_name(name).value());
    if (error.kind != ErrorKind::unknown_event) return fail(std::move(error));
  }
  return fail(ErrorKind::no_pmu, format("this machine has no PMU or event called '{}'", name),
              suggester.remedy("`pmukit list --pmus` shows its PMUs"));
}

Result<void> append_head(Events& out, const Platform& platform, const PerfSyntax& syntax,
                         std::string_view spec) {
  const std::string_view head = syntax.head;
  const std::size_t start = out.size();
  std::vector<TermSyntax> terms;
  if (syntax.terms) terms = PMUKIT_TRY(parse_terms(*syntax.terms));
  if (is_uprobe(head)) {
    PMUKIT_TRY(append_uprobe(out, platform, head));
  } else if (has_any(head, ":")) {
    PMUKIT_TRY(is_breakpoint(head) ? append_breakpoint(out, platform, head)
                                   : append_pair(out, platform, head, spec.substr(head.size())));
  } else {
    if (syntax.terms && find_symbol(head) == nullptr) {
      if (const auto pmus = platform.pmus(head); !pmus.empty())
        return append_pmu_events(out, platform, pmus, std::move(terms));
    }
    if (!PMUKIT_TRY(append_named(out, platform, head)))
      return syntax.terms ? unknown_pmu(platform, head) : unknown_name(head);
  }
  for (std::size_t i = start; i < out.size() && !terms.empty(); ++i) PMUKIT_TRY(apply_terms(out[i], terms));
  return {};
}

}  // namespace

Result<void> encode_perf(Events& out, const Platform& platform, std::string_view spec) {
  const PerfSyntax syntax = PMUKIT_TRY(parse_perf(spec));
  const std::size_t start = out.size();
  PMUKIT_TRY(append_head(out, platform, syntax, spec));
  const Modifiers modifiers = PMUKIT_TRY(parse_modifiers(syntax.modifiers));
  for (Event& event : std::span(out).subspan(start)) {
    event.modifiers = modifiers;
    if (event.name.empty())
      event.name = syntax.terms ? spec.substr(0, spec.size() - syntax.modifiers.size()) : syntax.head;
  }
  return {};
}

}  // namespace pmukit
