#include "tools/workload/workload.hpp"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <memory>

#include "tools/workload/loops.hpp"
#include "tools/workload/memory.hpp"

namespace pmukit::workload {
namespace {

using enum Quantity;

Facts without_kernel() { return Facts().with({{page_faults, {0}}, {system_calls, {0}}}); }

#ifdef PMUKIT_HAS_LOOPS

#ifdef __powerpc64__
constexpr std::size_t kLineBytes = 128;
#else
constexpr std::size_t kLineBytes = 64;
#endif
constexpr std::uint64_t kLoopSteps = 20'000;
constexpr std::uint64_t kChaseSteps = 2048;

constexpr Bounds kRarely{0, 0.02};
constexpr Bounds kSeldom{0, 0.3};    // A cache that is half full still has conflicts, and may be shared.
constexpr Bounds kMostly{0.5, 1.2};  // Replacement keeps a part of the ring, and prefetchers guess a little.

/// A loop of that many instructions, with no branch but its own.
Facts plain_loop(double length) {
  return without_kernel().with({{instructions, {length}},
                                {branches, {1}},
                                {conditional_branches, {1}},
                                {taken_branches, {1}},
                                {mispredicts, kRarely},
                                {loads, {0}},
                                {stores, {0}},
                                {flops, {0}}});
}

Facts cached_loop(double length) {
  return plain_loop(length).with(
      {{l1d_misses, kRarely}, {l2_misses, kRarely}, {llc_misses, kRarely}, {dtlb_misses, kRarely}});
}

void add_loops(std::vector<Workload>& all) {
  const auto add = [&](std::string_view name, Facts facts, std::function<void(std::uint64_t)> run) {
    all.push_back({.name = name, .facts = facts, .steps = kLoopSteps, .run = std::move(run)});
  };
  add("integer", cached_loop(10), integer_loop);
  add("branches", cached_loop(11).with({{branches, {5}}, {conditional_branches, {4}}, {taken_branches, {3}}}),
      branch_loop);
  add("mispredicts",
      cached_loop(8).with({{branches, {3}},
                           {conditional_branches, {2}},
                           {taken_branches, {2.47, 2.53}},
                           {mispredicts, {0.45, 0.6}}}),
      [seed = std::uint64_t{1}](std::uint64_t steps) mutable { seed = random_branch_loop(steps, seed); });
  add("loads", cached_loop(6).with({{loads, {4}}}), load_loop);
  add("stores", cached_loop(5).with({{stores, {3}}}), store_loop);
  add("flops", cached_loop(9).with({{flops, {7}}}), flop_loop);
}

/// `settle` puts the caches in the state that each run starts from.
Workload chase(std::string_view name, Facts::List misses, std::function<Result<Ring>()> build,
               void (*settle)(Ring&)) {
  const auto ring = std::make_shared<Ring>();
  return {.name = name,
          .facts = plain_loop(3).with({{loads, {1}}}).with(misses),
          .steps = kChaseSteps,
          .prepare = [ring, build = std::move(build), settle]() -> Result<void> {
            if (ring->nodes == 0) *ring = PMUKIT_TRY(build());
            settle(*ring);
            return {};
          },
          .run = [ring](std::uint64_t steps) { ring->cursor = chase_loop(steps, ring->cursor); }};
}

Workload cache_chase(std::string_view name, Facts::List misses, std::size_t bytes) {
  return chase(
      name, misses, [bytes] { return Ring::over_lines(bytes / kLineBytes, kLineBytes); },
      [](Ring& ring) { ring.cursor = chase_loop(ring.nodes, ring.cursor); });
}

/// A size that overflows the cache before `level` and fits in that level; none if they are too alike.
std::optional<std::size_t> size_within(std::span<const std::size_t> cache_bytes, std::size_t level) {
  if (cache_bytes.size() < level) return std::nullopt;
  const std::size_t inner = cache_bytes[level - 2];
  const std::size_t bytes = std::min(4 * inner, cache_bytes[level - 1] / 2);
  return bytes >= 3 * inner && bytes >= 2 * kLineBytes ? std::optional(bytes) : std::nullopt;
}

void add_chases(std::vector<Workload>& all, std::span<const std::size_t> cache_bytes) {
  all.push_back(cache_chase(
      "chase-l1",
      {{l1d_misses, kRarely}, {l2_misses, kRarely}, {llc_misses, kRarely}, {dtlb_misses, kRarely}}, 4096));
  if (const auto bytes = size_within(cache_bytes, 2)) {
    all.push_back(cache_chase("chase-l2",
                              {{l1d_misses, kMostly}, {l2_misses, kSeldom}, {llc_misses, kSeldom}}, *bytes));
  }
  if (const auto bytes = size_within(cache_bytes, 3)) {
    all.push_back(cache_chase("chase-l3", {{l1d_misses, kMostly}, {l2_misses, kMostly}}, *bytes));
  }
  // Last-level caches reach a gigabyte, so this ring is flushed instead of outgrowing them.
  constexpr std::size_t kFarApart = 17 * kLineBytes;
  all.push_back(chase(
      "chase-memory", {{l1d_misses, kMostly}, {l2_misses, kMostly}, {llc_misses, kMostly}},
      [] { return Ring::over_lines(kChaseSteps * kLargestMultiple, kFarApart); },
      [](Ring& ring) { flush_lines(ring.memory.bytes().data(), ring.nodes, kFarApart); }));
  all.push_back(chase("chase-tlb", {{dtlb_misses, kMostly}}, Ring::over_pages, [](Ring& /*ring*/) {}));
}

#endif

Workload page_fault_workload() {
  constexpr std::uint64_t kSteps = 64;
  const auto page = static_cast<std::size_t>(getpagesize());
  const auto memory = std::make_shared<Mapping>();
  return {.name = "page-faults",
          .facts = without_kernel().with({{page_faults, {1}}}),
          .steps = kSteps,
          .in_user_mode = false,
          .prepare = [memory, page]() -> Result<void> {
            *memory = PMUKIT_TRY(fresh_memory(kSteps * kLargestMultiple * page, Pages::small));
            return {};
          },
          .run =
              [memory, page](std::uint64_t steps) {
                volatile std::byte* const first = memory->bytes().data();
                for (std::uint64_t step = 0; step < steps; ++step) first[step * page] = std::byte{1};
              }};
}

Workload calling(std::string_view name, std::uint64_t steps, void (*call)()) {
  return {.name = name,
          .facts = without_kernel().with({{system_calls, {1}}}),
          .steps = steps,
          .in_user_mode = false,
          .run = [call](std::uint64_t times) {
            for (std::uint64_t step = 0; step < times; ++step) call();
          }};
}

}  // namespace

std::vector<Workload> make_workloads([[maybe_unused]] std::span<const std::size_t> cache_bytes) {
  std::vector<Workload> all;
#ifdef PMUKIT_HAS_LOOPS
  add_loops(all);
  add_chases(all, cache_bytes);
#endif
  all.push_back(page_fault_workload());
  all.push_back(calling("system-calls", 256, [] { syscall(SYS_getppid); }));
  all.push_back(calling("sleeps", 4, [] { usleep(50); }));
  return all;
}

Witness Witness::now() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return {.nanoseconds = static_cast<std::uint64_t>(time.tv_sec * 1'000'000'000LL + time.tv_nsec),
          .context_switches = static_cast<std::uint64_t>(usage.ru_nvcsw + usage.ru_nivcsw)};
}

}  // namespace pmukit::workload
