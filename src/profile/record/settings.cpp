#include "profile/record/settings.hpp"

#include <unistd.h>

#include <bit>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/kernel/attr.hpp"
#include "profile/perfdata/format.hpp"

namespace pmukit::sample {
namespace {

#if defined(__x86_64__)
constexpr std::uint64_t kUnwindRegisters = perfdata::kX86UnwindRegisters;
#elif defined(__aarch64__)
constexpr std::uint64_t kUnwindRegisters = perfdata::kArmUnwindRegisters;
#else
constexpr std::uint64_t kUnwindRegisters = 0;
#endif

Result<std::uint64_t> number_up_to(std::string_view text, std::string_view what, std::uint64_t most) {
  const std::optional<std::uint64_t> number = parse_unsigned(trim(text));
  if (number && *number >= 1 && *number <= most) return *number;
  return fail(ErrorKind::usage, format("'{}' is not a possible {}", text, what),
              format("give 1 to {}", most));
}

Result<void> set_stack_bytes(CallGraph& graph, std::string_view text) {
  constexpr std::uint64_t kMostStackBytes = 65528;  // A record's size has 16 bits.
  graph.stack_bytes = static_cast<std::uint32_t>(
      (PMUKIT_TRY(number_up_to(text, "size of stack", kMostStackBytes)) + 7) / 8 * 8);
  return {};
}

Result<void> set_most_frames(CallGraph& graph, std::string_view text) {
  graph.most_frames =
      static_cast<std::uint16_t>(PMUKIT_TRY(number_up_to(text, "depth of stack", UINT16_MAX)));
  return {};
}

/// The settings, as changed by the event's own terms.
Result<Settings> settings_for(const Event& event, Settings settings) {
  if (event.period && event.frequency)
    return fail(ErrorKind::usage, "it has both period= and freq=", "keep one");
  if (event.period || event.frequency) {
    settings.period = event.period;
    settings.frequency = event.frequency;
  }
  for (const auto& [key, value] : event.options) {
    if (key == "call-graph") {
      settings.call_graph.method = PMUKIT_TRY(parse_call_graph(value)).method;
    } else if (key == "stack-size") {
      PMUKIT_TRY(set_stack_bytes(settings.call_graph, value));
    } else if (key == "max-stack") {
      PMUKIT_TRY(set_most_frames(settings.call_graph, value));
    } else if (key == "inherit" || key == "no-inherit") {
      settings.inherit = (key == "inherit") == (value != "0");
    } else if (key != "cpu") {
      return fail(ErrorKind::unsupported, format("`pmukit record` has no use for the term '{}'", key),
                  "drop it");
    }
  }
  return settings;
}

void set_common(kernel::Attr& attr, const Settings& settings) {
  attr.sample_type =
      PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
  attr.read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
  attr.sample_id_all = attr.disabled = 1;
  attr.inherit = settings.inherit;
  attr.enable_on_exec = settings.start_on_exec;
}

Result<void> set_rate(kernel::Attr& attr, const Event& event, const Settings& settings) {
  std::optional<std::uint64_t> period = settings.period;
  if (!period && !settings.frequency) {
    if (event.row && event.row->period() != 0) period = event.row->period();
    if (event.kind == EventKind::tracepoint || event.kind == EventKind::breakpoint) period = 1;
  }
  attr.freq = !period;
  attr.sample_period = period.value_or(settings.frequency.value_or(settings.default_frequency));
  if (attr.sample_period == 0 || attr.sample_period > INT64_MAX) {
    return fail(ErrorKind::usage, format("its period or frequency is {}", attr.sample_period),
                "give 1 or more");
  }
  // The kernel would keep to this without a word, and each sample would stand for more than it says.
  constexpr std::uint64_t kShortestClockPeriod = 10'000;
  if (kernel::is_clock(event) && period && *period < kShortestClockPeriod) {
    return fail(ErrorKind::usage, format("a clock can't be sampled every {} ns", *period),
                format("give a period of {} or more, or a frequency with -F", kShortestClockPeriod));
  }
  // With this field, a software event of a fixed period would be sampled every time. One hit of a tracepoint
  // may stand for many events.
  if (!period || (period == 1 && event.kind == EventKind::tracepoint)) attr.sample_type |= PERF_SAMPLE_PERIOD;
  return {};
}

Result<void> set_call_graph(kernel::Attr& attr, const CallGraph& graph) {
  if (graph.method == CallGraph::Method::none) return {};
  attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
  attr.sample_max_stack = graph.most_frames;
  attr.exclude_callchain_kernel = attr.exclude_kernel;
  if (graph.method != CallGraph::Method::dwarf) return {};
  if (kUnwindRegisters == 0) {
    return fail(ErrorKind::unsupported, "DWARF call graphs need x86-64 or arm64", "use -g");
  }
  attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attr.sample_regs_user = kUnwindRegisters;
  attr.sample_stack_user = graph.stack_bytes;
  attr.exclude_callchain_user = 1;
  return {};
}

}  // namespace

Result<CallGraph> parse_call_graph(std::string_view text) {
  const auto [method, size] = cut(text, ',');
  CallGraph graph;
  if (same_name(method, "fp")) {
    graph.method = CallGraph::Method::frame_pointers;
    if (!size.empty()) PMUKIT_TRY(set_most_frames(graph, size));
  } else if (same_name(method, "dwarf")) {
    graph.method = CallGraph::Method::dwarf;
    if (!size.empty()) PMUKIT_TRY(set_stack_bytes(graph, size));
  } else if (!same_name(text, "no")) {
    return fail(ErrorKind::usage, format("unknown kind of call graph '{}'", text), "use fp or dwarf");
  }
  return graph;
}

Result<std::size_t> parse_ring_pages(std::string_view text) {
  constexpr std::uint64_t kLargestRing = std::uint64_t{1} << 30;
  const auto page = static_cast<std::uint64_t>(getpagesize());
  const std::size_t suffix = text.empty() ? 4 : std::string_view("bkmg").find(to_lower(text.back()));
  const std::uint64_t unit = suffix < 4 ? std::uint64_t{1} << (10 * suffix) : page;
  const std::uint64_t count =
      parse_unsigned(text.substr(0, text.size() - (suffix < 4 ? 1 : 0)), 10).value_or(0);
  if (count == 0 || count > kLargestRing / unit) {
    return fail(ErrorKind::usage, format("'{}' is not a possible size of buffer", text),
                "give a number of pages, or a size such as 4M, up to 1G");
  }
  return std::bit_ceil((count * unit + page - 1) / page);
}

Result<kernel::Attr> sampling_attr(const Event& event, const Settings& settings) {
  if (event.kind == EventKind::tool) {
    return fail(ErrorKind::unsupported, "it can't be sampled",
                "count it with `pmukit stat`, or sample cpu-clock");
  }
  const Settings own = PMUKIT_TRY(settings_for(event, settings));
  kernel::Attr attr = kernel::attr_of(event);
  set_common(attr, own);
  PMUKIT_TRY(set_rate(attr, event, own));
  PMUKIT_TRY(set_call_graph(attr, own.call_graph));
  if (event.kind == EventKind::tracepoint) attr.sample_type |= PERF_SAMPLE_RAW;
  if (event.kind == EventKind::breakpoint) attr.sample_type |= PERF_SAMPLE_ADDR;
  return attr;
}

kernel::Attr tracking_attr(const Settings& settings) {
  kernel::Attr attr;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_DUMMY;
  attr.sample_period = 1;
  set_common(attr, settings);
  attr.exclude_kernel = attr.exclude_hv = 1;
  attr.mmap = attr.mmap2 = attr.build_id = attr.comm = attr.comm_exec = attr.task = attr.ksymbol = 1;
  return attr;
}

}  // namespace pmukit::sample
