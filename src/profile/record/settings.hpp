// How events are sampled, and the perf_event_attr that says so.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/error.hpp"
#include "events/encode/event.hpp"
#include "os/kernel/kernel.hpp"

namespace pmukit::sample {

inline constexpr std::uint64_t kDefaultFrequency = 4000;

struct CallGraph {
  enum class Method : std::uint8_t { none, frame_pointers, dwarf };
  Method method = Method::none;
  std::uint32_t stack_bytes = 8192;  // How much of the stack each sample copies, for Method::dwarf.
  std::uint16_t most_frames = 0;     // 0: as kernel.perf_event_max_stack says.
};

/// Reads "fp[,FRAMES]", "dwarf[,BYTES]" or "no".
Result<CallGraph> parse_call_graph(std::string_view text);
/// Reads a ring's size: pages, or bytes with B, K, M or G. It is rounded up to a power of two of pages.
Result<std::size_t> parse_ring_pages(std::string_view text);

struct Settings {
  // At most one is set. An event's own term overrides them, and they override its table's default period.
  std::optional<std::uint64_t> period;
  std::optional<std::uint64_t> frequency;
  std::uint64_t default_frequency = kDefaultFrequency;
  CallGraph call_graph;
  bool inherit = true;  // Follow the threads and processes that sampled tasks create.
  bool start_on_exec = false;
  std::optional<std::size_t> ring_pages;  // For each CPU.
};

/// For a stopped event that takes samples.
Result<kernel::Attr> sampling_attr(const Event& event, const Settings& settings);
/// For the stopped event that collects the records of threads and mappings.
[[nodiscard]] kernel::Attr tracking_attr(const Settings& settings);

}  // namespace pmukit::sample
