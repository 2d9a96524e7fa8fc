// How events are sampled, and the perf_event_attr that says so.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/encode/event.hpp"
#include "os/kernel/kernel.hpp"

namespace pmukit::record {

inline constexpr std::uint64_t kDefaultFrequency = 4000;
inline constexpr std::uint64_t kWallClockFrequency = 1000;

/// The kernel takes some 30 ns for each field that it writes. With one event, and a ring for each CPU, the
/// recorder knows these two, and puts them in.
inline constexpr std::uint64_t kImpliedFields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_CPU;

struct CallGraph {
  enum class Method : std::uint8_t {
    none,
    unwind,          // The recorder unwinds a copy of the stack, and writes only the chain.
    frame_pointers,  // The kernel follows them.
    stack_copies,    // They are written, for a reader to unwind.
    last_branches,   // Intel's LBR keeps the calls that have not returned.
  };
  Method method = Method::none;
  std::uint32_t stack_bytes = 0;  // How much of the stack each sample copies. 0: as the ring's size allows.
  std::uint16_t most_frames = 0;  // 0: as kernel.perf_event_max_stack says.

  /// What gives whole stacks on this architecture.
  static CallGraph whole();
};

/// Reads "fp[,FRAMES]", "dwarf[,BYTES]", "lbr" or "no".
Result<CallGraph> parse_call_graph(std::string_view text);
/// Reads a ring's size: pages, or bytes with B, K, M or G. It is rounded up to a power of two of pages.
Result<std::size_t> parse_ring_pages(std::string_view text);
/// Reads perf's list of kinds of branch, such as "any_call,u", as attr.branch_sample_type.
Result<std::uint64_t> parse_branch_filter(std::string_view text);
/// Reads a name such as "monotonic" or CLOCK_BOOTTIME.
Result<int> parse_clock(std::string_view text);

struct Settings {
  // At most one is set. An event's own term overrides them, and they override its table's default period.
  std::optional<std::uint64_t> period;
  std::optional<std::uint64_t> frequency;
  std::uint64_t default_frequency = kDefaultFrequency;

  CallGraph call_graph;
  std::uint64_t branches = 0;  // As attr.branch_sample_type.
  bool data_addresses = false;
  bool physical_addresses = false;
  bool weights = false;
  bool wall_clock = false;
  std::optional<int> clock;
  /// For each of the query's lists of events, the filter of its tracepoints.
  std::vector<std::string> filters;

  bool inherit = true;  // Follow the threads and processes that sampled tasks create.
  bool start_on_exec = false;
  bool per_thread = false;                // A ring for each thread, instead of each CPU.
  std::optional<std::size_t> ring_pages;  // For each of those.

  /// The kernel leaves kImpliedFields out of the one event's records. Sampler::open decides it.
  bool implies_fields = false;

  bool build_ids = true;
  // What is written about tasks that were running already.
  bool describe_mappings = true;
  bool describe_tasks = true;
};

/// Takes the values of -F and -c.
Result<void> choose_rate(Settings& settings, const std::optional<std::string>& frequency,
                         std::optional<std::int64_t> period);

/// Makes `attr`, which is the event's, take samples into rings of `ring_bytes`.
Result<void> set_sampling(kernel::Attr& attr, const Event& event, const Settings& settings,
                          std::size_t ring_bytes);
/// Makes a dummy event collect the records of threads and mappings.
void set_tracking(kernel::Attr& attr, const Settings& settings, std::size_t ring_bytes);

/// Whether the event is sampled at a fixed period that may come round a million times a second.
[[nodiscard]] bool may_burst(const perf_event_attr& attr);

}  // namespace pmukit::record
