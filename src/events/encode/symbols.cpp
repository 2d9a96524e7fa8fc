#include "events/encode/symbols.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit {
namespace {

constexpr auto kHw = EventKind::generic;
constexpr auto kSw = EventKind::software;
constexpr std::uint64_t tool(ToolEvent event) { return static_cast<std::uint64_t>(event); }

constexpr auto kSymbols = std::to_array<Symbol>({
    {"cycles", "cpu-cycles", kHw, PERF_COUNT_HW_CPU_CYCLES, "Core clock cycles"},
    {"instructions", "", kHw, PERF_COUNT_HW_INSTRUCTIONS, "Instructions retired"},
    {"cache-references", "", kHw, PERF_COUNT_HW_CACHE_REFERENCES,
     "Cache accesses, usually of the last level"},
    {"cache-misses", "", kHw, PERF_COUNT_HW_CACHE_MISSES, "Cache misses, usually of the last level"},
    {"branches", "branch-instructions", kHw, PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
     "Branch instructions retired"},
    {"branch-misses", "", kHw, PERF_COUNT_HW_BRANCH_MISSES, "Mispredicted branches"},
    {"bus-cycles", "", kHw, PERF_COUNT_HW_BUS_CYCLES, "Bus clock cycles"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", kHw, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND,
     "Cycles stalled while fetching and issuing"},
    {"stalled-cycles-backend", "idle-cycles-backend", kHw, PERF_COUNT_HW_STALLED_CYCLES_BACKEND,
     "Cycles stalled while executing and retiring"},
    {"ref-cycles", "", kHw, PERF_COUNT_HW_REF_CPU_CYCLES, "Cycles of a clock that doesn't change frequency"},
    {"cpu-clock", "", kSw, PERF_COUNT_SW_CPU_CLOCK, "Time by the CPU's high-resolution timer"},
    {"task-clock", "", kSw, PERF_COUNT_SW_TASK_CLOCK, "Time that the task ran"},
    {"page-faults", "faults", kSw, PERF_COUNT_SW_PAGE_FAULTS, "Page faults"},
    {"context-switches", "cs", kSw, PERF_COUNT_SW_CONTEXT_SWITCHES, "Context switches"},
    {"cpu-migrations", "migrations", kSw, PERF_COUNT_SW_CPU_MIGRATIONS, "Moves of a task to another CPU"},
    {"minor-faults", "", kSw, PERF_COUNT_SW_PAGE_FAULTS_MIN, "Page faults served without I/O"},
    {"major-faults", "", kSw, PERF_COUNT_SW_PAGE_FAULTS_MAJ, "Page faults that needed I/O"},
    {"alignment-faults", "", kSw, PERF_COUNT_SW_ALIGNMENT_FAULTS, "Unaligned accesses that the kernel fixed"},
    {"emulation-faults", "", kSw, PERF_COUNT_SW_EMULATION_FAULTS, "Instructions that the kernel emulated"},
    {"dummy", "", kSw, PERF_COUNT_SW_DUMMY, "A placeholder that never counts"},
    {"bpf-output", "", kSw, PERF_COUNT_SW_BPF_OUTPUT, "Samples that a BPF program writes"},
    {"cgroup-switches", "", kSw, 11, "Context switches to a task of another cgroup"},
    {"duration_time", "", EventKind::tool, tool(ToolEvent::duration_time), "Wall-clock time"},
    {"user_time", "", EventKind::tool, tool(ToolEvent::user_time), "CPU time in user mode"},
    {"system_time", "", EventKind::tool, tool(ToolEvent::system_time), "CPU time in the kernel"},
});

/// The spellings of one part of a cache event's name; the first is the canonical one.
using Spellings = std::array<std::string_view, 5>;

constexpr std::array<Spellings, PERF_COUNT_HW_CACHE_MAX> kCaches = {{
    {"L1-dcache", "l1-d", "l1d", "L1-data"},
    {"L1-icache", "l1-i", "l1i", "L1-instruction"},
    {"LLC", "L2"},
    {"dTLB", "d-tlb", "Data-TLB"},
    {"iTLB", "i-tlb", "Instruction-TLB"},
    {"branch", "branches", "bpu", "btb", "bpc"},
    {"node"},
}};
constexpr std::array<std::string_view, PERF_COUNT_HW_CACHE_MAX> kCacheTitles = {
    "Level 1 data cache", "Level 1 instruction cache", "Last-level cache", "Data TLB",
    "Instruction TLB",    "Branch predictor",          "Local memory node"};
constexpr std::array<Spellings, PERF_COUNT_HW_CACHE_OP_MAX> kOperations = {{
    {"load", "loads", "read"},
    {"store", "stores", "write"},
    {"prefetch", "prefetches", "speculative-read", "speculative-load"},
}};
constexpr std::array<Spellings, PERF_COUNT_HW_CACHE_RESULT_MAX> kResults = {{
    {"refs", "Reference", "ops", "access"},
    {"misses", "miss"},
}};

/// Takes one spelling, and the dash after it, from the start of `text`.
std::optional<std::uint64_t> take_part(std::string_view& text, std::span<const Spellings> parts) {
  for (std::size_t i = 0; i < parts.size(); ++i) {
    for (const std::string_view word : parts[i]) {
      const bool whole = text.size() == word.size();
      if (word.empty() || !(whole || (text.size() > word.size() + 1 && text[word.size()] == '-'))) continue;
      if (!same_name(text.substr(0, word.size()), word)) continue;
      text.remove_prefix(whole ? word.size() : word.size() + 1);
      return i;
    }
  }
  return std::nullopt;
}

struct CacheParts {
  explicit CacheParts(std::uint64_t config)
      : cache(config & 0xff), operation(config >> 8 & 0xff), result(config >> 16 & 0xffff) {}
  [[nodiscard]] bool in_range() const {
    return cache < kCaches.size() && operation < kOperations.size() && result < kResults.size();
  }
  /// "loads" or "load-misses"
  [[nodiscard]] std::string action() const {
    return result == 0 ? std::string(kOperations[operation][1])
                       : format("{}-misses", kOperations[operation][0]);
  }
  std::size_t cache, operation, result;
};

}  // namespace

std::span<const Symbol> symbols() { return kSymbols; }

const Symbol* find_symbol(std::string_view name) {
  if (name.empty()) return nullptr;
  for (const Symbol& symbol : kSymbols) {
    if (same_name(symbol.name, name) || same_name(symbol.alias, name)) return &symbol;
  }
  return nullptr;
}

const Symbol* find_symbol(EventKind kind, std::uint64_t config) {
  for (const Symbol& symbol : kSymbols) {
    if (symbol.kind == kind && symbol.config == config) return &symbol;
  }
  return nullptr;
}

std::optional<std::uint64_t> parse_cache_event(std::string_view name) {
  const auto cache = take_part(name, kCaches);
  if (!cache) return std::nullopt;
  auto operation = take_part(name, kOperations);
  const auto result = take_part(name, kResults);
  if (!operation) operation = take_part(name, kOperations);
  if (!name.empty()) return std::nullopt;
  return *cache | operation.value_or(0) << 8 | result.value_or(0) << 16;
}

bool is_valid_cache_event(std::uint64_t config) {
  const CacheParts parts(config);
  if (parts.cache == PERF_COUNT_HW_CACHE_ITLB || parts.cache == PERF_COUNT_HW_CACHE_BPU) {
    return parts.in_range() && parts.operation == PERF_COUNT_HW_CACHE_OP_READ;
  }
  return parts.in_range() &&
         !(parts.cache == PERF_COUNT_HW_CACHE_L1I && parts.operation == PERF_COUNT_HW_CACHE_OP_WRITE);
}

std::string cache_event_name(std::uint64_t config) {
  const CacheParts parts(config);
  return parts.in_range() ? format("{}-{}", kCaches[parts.cache][0], parts.action()) : std::string();
}

std::string cache_event_description(std::uint64_t config) {
  const CacheParts parts(config);
  if (!parts.in_range()) return {};
  std::string action = parts.action();
  std::replace(action.begin(), action.end(), '-', ' ');
  return format("{} {}", kCacheTitles[parts.cache], action);
}

std::vector<std::uint64_t> cache_events() {
  std::vector<std::uint64_t> configs;
  for (std::uint64_t cache = 0; cache < kCaches.size(); ++cache) {
    for (std::uint64_t operation = 0; operation < kOperations.size(); ++operation) {
      for (std::uint64_t result = 0; result < kResults.size(); ++result) {
        configs.push_back(cache | operation << 8 | result << 16);
      }
    }
  }
  std::erase_if(configs, [](std::uint64_t config) { return !is_valid_cache_event(config); });
  return configs;
}

}  // namespace pmukit
