#include "profile/record/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <ctime>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/images.hpp"
#include "os/kernel/attr.hpp"
#include "profile/unwind/walker.hpp"

namespace pmukit::record {
namespace {

/// perf's default, which a file can afford for each sample.
constexpr std::uint32_t kWrittenStackBytes = 8192;
/// What is unwound while recording takes room only in the ring.
constexpr std::size_t kMostUnwoundBytes = 32768;
constexpr std::size_t kFewestUnwoundBytes = 2048;

constexpr std::uint64_t kNanosecondsASecond = 1'000'000'000;

constexpr std::pair<std::string_view, std::uint64_t> kBranchKinds[] = {
    {"any", PERF_SAMPLE_BRANCH_ANY},
    {"any_call", PERF_SAMPLE_BRANCH_ANY_CALL},
    {"any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN},
    {"call", PERF_SAMPLE_BRANCH_CALL},
    {"ind_call", PERF_SAMPLE_BRANCH_IND_CALL},
    {"ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP},
    {"cond", PERF_SAMPLE_BRANCH_COND},
    {"stack", PERF_SAMPLE_BRANCH_CALL_STACK},
    {"abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX},
    {"in_tx", PERF_SAMPLE_BRANCH_IN_TX},
    {"no_tx", PERF_SAMPLE_BRANCH_NO_TX},
    {"u", PERF_SAMPLE_BRANCH_USER},
    {"k", PERF_SAMPLE_BRANCH_KERNEL},
    {"hv", PERF_SAMPLE_BRANCH_HV},
    {"no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS},
    {"no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES},
    {"save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE},
    {"hw_index", PERF_SAMPLE_BRANCH_HW_INDEX},
    {"priv", PERF_SAMPLE_BRANCH_PRIV_SAVE},
};

constexpr std::pair<std::string_view, int> kClocks[] = {
    {"monotonic", CLOCK_MONOTONIC}, {"mono", CLOCK_MONOTONIC},    {"monotonic_raw", CLOCK_MONOTONIC_RAW},
    {"raw", CLOCK_MONOTONIC_RAW},   {"realtime", CLOCK_REALTIME}, {"real", CLOCK_REALTIME},
    {"boottime", CLOCK_BOOTTIME},   {"boot", CLOCK_BOOTTIME},     {"tai", CLOCK_TAI},
};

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
    } else if (key == "branch_type") {
      settings.branches = same_name(value, "no") ? 0 : PMUKIT_TRY(parse_branch_filter(value));
    } else if (key == "inherit" || key == "no-inherit") {
      settings.inherit = (key == "inherit") == (value != "0");
    } else if (key != "cpu") {
      return fail(ErrorKind::unsupported, format("`pmukit record` has no use for the term '{}'", key),
                  "drop it");
    }
  }
  return settings;
}

void set_common(kernel::Attr& attr, const Settings& settings, std::size_t ring_bytes) {
  attr.sample_type =
      PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
  attr.read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
  attr.sample_id_all = attr.disabled = 1;
  attr.inherit = settings.inherit;
  attr.enable_on_exec = settings.start_on_exec;
  attr.use_clockid = settings.clock.has_value();
  attr.clockid = settings.clock.value_or(0);
  // Early, which leaves most of the ring for the time that the recorder waits for a CPU.
  attr.watermark = 1;
  attr.wakeup_watermark =
      static_cast<std::uint32_t>(std::min<std::size_t>(ring_bytes / 4, std::size_t{1} << 20));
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

/// A ring should hold a thirtieth of a second of samples, or a burst of thousands.
std::uint32_t unwound_bytes(const kernel::Attr& attr, const Event& event, std::size_t ring_bytes) {
  std::uint64_t rate = kDefaultFrequency;
  if (attr.freq != 0) rate = attr.sample_freq;
  if (attr.freq == 0 && kernel::is_clock(event)) rate = kNanosecondsASecond / attr.sample_period;
  const std::size_t samples = may_burst(attr) ? 4096 : std::max<std::uint64_t>(rate / 32, 8);
  return static_cast<std::uint32_t>(
      std::clamp(std::bit_floor(ring_bytes / samples), kFewestUnwoundBytes, kMostUnwoundBytes));
}

Result<void> set_call_graph(kernel::Attr& attr, const Event& event, const CallGraph& graph,
                            std::size_t ring_bytes) {
  using Method = CallGraph::Method;
  if (graph.method == Method::none) return {};
  attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
  attr.sample_max_stack = graph.most_frames;
  attr.exclude_callchain_kernel = attr.exclude_kernel;
  if (graph.method != Method::unwind && graph.method != Method::stack_copies) return {};
  const unwind::Architecture* architecture = unwind::Architecture::native();
  if (architecture == nullptr)
    return fail(ErrorKind::unsupported, "DWARF call graphs need x86-64 or arm64", "use -g");
  attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attr.sample_regs_user = architecture->register_mask;
  attr.exclude_callchain_user = graph.method == Method::stack_copies;
  const std::uint32_t by_default =
      graph.method == Method::unwind ? unwound_bytes(attr, event, ring_bytes) : kWrittenStackBytes;
  attr.sample_stack_user = graph.stack_bytes != 0 ? graph.stack_bytes : by_default;
  return {};
}

Result<void> set_branches(kernel::Attr& attr, const Event& event, const Settings& settings) {
  attr.branch_sample_type = settings.branches;
  if (settings.call_graph.method == CallGraph::Method::last_branches) {
    if (settings.branches != 0) {
      return fail(ErrorKind::usage, "the CPU's branch records hold either branches or a call stack",
                  "use -g beside -b or -j");
    }
    attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
                              PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_NO_FLAGS;
  }
  if (attr.branch_sample_type == 0) return {};
  if (event.pmu->kind != PmuKind::core) {
    return fail(ErrorKind::unsupported, "only an event of the CPU's own PMU has branch records",
                "sample cycles, or give this event the term branch_type=no");
  }
  attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
  return {};
}

}  // namespace

CallGraph CallGraph::whole() {
  // POWER's calling convention has every function keep a chain of frames.
  return {unwind::Architecture::native() != nullptr ? Method::unwind : Method::frame_pointers};
}

Result<std::uint64_t> parse_branch_filter(std::string_view text) {
  std::uint64_t kinds = 0;
  for (const std::string_view word : split(text, ',')) {
    const auto* kind =
        std::ranges::find_if(kBranchKinds, [&](const auto& row) { return same_name(row.first, word); });
    if (kind == std::end(kBranchKinds)) {
      std::vector<std::string_view> names;
      for (const auto& [name, bit] : kBranchKinds) names.push_back(name);
      return fail(ErrorKind::usage, format("unknown kind of branch '{}'", word), "use " + join(names, ", "));
    }
    kinds |= kind->second;
  }
  constexpr std::uint64_t kQualifiers = PERF_SAMPLE_BRANCH_PLM_ALL | PERF_SAMPLE_BRANCH_NO_FLAGS |
                                        PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_TYPE_SAVE |
                                        PERF_SAMPLE_BRANCH_HW_INDEX | PERF_SAMPLE_BRANCH_PRIV_SAVE;
  return (kinds & ~kQualifiers) == 0 ? kinds | PERF_SAMPLE_BRANCH_ANY : kinds;
}

Result<int> parse_clock(std::string_view text) {
  for (const auto& [name, id] : kClocks) {
    const bool is_its_number = parse_unsigned(text) == static_cast<unsigned>(id);
    if (same_name(text, name) || same_name(text, format("clock_{}", name)) || is_its_number) return id;
  }
  return fail(ErrorKind::usage, format("unknown clock '{}'", text),
              "use monotonic, monotonic_raw, realtime, boottime or tai");
}

bool may_burst(const perf_event_attr& attr) {
  constexpr std::uint64_t kLongPeriod = 10'000;  // No clock's is shorter.
  return attr.freq == 0 && attr.sample_period != 0 && attr.sample_period < kLongPeriod;
}

Result<CallGraph> parse_call_graph(std::string_view text) {
  const auto [method, size] = cut(text, ',');
  CallGraph graph;
  if (same_name(method, "fp")) {
    graph.method = CallGraph::Method::frame_pointers;
    if (!size.empty()) PMUKIT_TRY(set_most_frames(graph, size));
  } else if (same_name(method, "dwarf")) {
    graph.method = size.empty() ? CallGraph::Method::unwind : CallGraph::Method::stack_copies;
    if (!size.empty()) PMUKIT_TRY(set_stack_bytes(graph, size));
  } else if (same_name(text, "lbr")) {
    graph.method = CallGraph::Method::last_branches;
  } else if (!same_name(text, "no")) {
    return fail(ErrorKind::usage, format("unknown kind of call graph '{}'", text), "use fp, dwarf or lbr");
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

Result<void> choose_rate(Settings& settings, const std::optional<std::string>& frequency,
                         std::optional<std::int64_t> period) {
  if (period && frequency) return fail(ErrorKind::usage, "-c and -F exclude each other", "choose one");
  if (period) {
    if (*period < 1) return fail(ErrorKind::usage, format("-c is {}", *period), "give 1 or more");
    settings.period = *period;
  }
  if (!frequency) return {};
  settings.frequency =
      same_name(*frequency, "max") ? images::most_samples_a_second() : parse_unsigned(*frequency);
  if (settings.frequency.value_or(0) != 0) return {};
  return fail(ErrorKind::usage, format("-F is '{}'", *frequency), "give 1 or more, or max");
}

Result<void> set_sampling(kernel::Attr& attr, const Event& event, const Settings& settings,
                          std::size_t ring_bytes) {
  if (event.kind == EventKind::tool) {
    return fail(ErrorKind::unsupported, "it can't be sampled",
                "count it with `pmukit stat`, or sample cpu-clock");
  }
  const Settings own = PMUKIT_TRY(settings_for(event, settings));
  set_common(attr, own, ring_bytes);
  PMUKIT_TRY(set_rate(attr, event, own));
  PMUKIT_TRY(set_call_graph(attr, event, own.call_graph, ring_bytes));
  PMUKIT_TRY(set_branches(attr, event, own));
  if (event.kind == EventKind::tracepoint) attr.sample_type |= PERF_SAMPLE_RAW;
  if (event.kind == EventKind::breakpoint) attr.sample_type |= PERF_SAMPLE_ADDR;
  if (own.data_addresses) attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
  if (own.physical_addresses) attr.sample_type |= PERF_SAMPLE_PHYS_ADDR;
  if (own.weights) attr.sample_type |= PERF_SAMPLE_WEIGHT;
  if (own.implies_fields) attr.sample_type &= ~kImpliedFields;
  return {};
}

void set_tracking(kernel::Attr& attr, const Settings& settings, std::size_t ring_bytes) {
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_DUMMY;
  attr.sample_period = 1;
  set_common(attr, settings, ring_bytes);
  attr.exclude_kernel = attr.exclude_hv = 1;
  attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.ksymbol = 1;
  attr.build_id = settings.build_ids;
  attr.context_switch = settings.wall_clock;
  // perf reads the tables that it unwinds by through the mappings that hold them, which aren't code.
  attr.mmap_data = settings.data_addresses || settings.call_graph.method == CallGraph::Method::stack_copies;
}

}  // namespace pmukit::record
