// What perf.data adds to the kernel's records. Linux describes it in
// tools/perf/Documentation/perf.data-file-format.txt.
#pragma once

#include <linux/perf_event.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pmukit::perfdata {

inline constexpr std::uint64_t kMagic = 0x32454c4946524550;  // "PERFILE2"

struct Section {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct FileHeader {
  std::uint64_t magic = kMagic;
  std::uint64_t size = sizeof(FileHeader);
  std::uint64_t attr_size = 0;  // Of a perf_event_attr and the Section of its ids.
  Section attrs;
  Section data;  // The size stays 0 until the recording ends well.
  Section unused;
  std::array<std::uint64_t, 4> features{};  // One bit for each Section that follows the data.
};

/// A stream has only the first two fields of the header; the rest comes as records.
inline constexpr std::uint64_t kStreamHeaderSize = 16;

enum class Feature : std::uint8_t {
  tracing_data = 1,
  build_ids = 2,
  hostname = 3,
  os_release = 4,
  version = 5,
  arch = 6,
  cpu_count = 7,
  cpu_description = 8,
  cpu_id = 9,
  memory_size = 10,
  command_line = 11,
  event_names = 12,
  directory = 24,
};

/// Records that the recorder writes, numbered after the kernel's.
enum ToolRecord : std::uint32_t {
  kAttrRecord = 64,
  kTracingDataRecord = 66,  // Followed by a payload that its size leaves out.
  kBuildIdRecord = 67,
  kRoundRecord = 68,
  kAuxTraceRecord = 71,  // Followed by a payload that its size leaves out.
  kEventUpdateRecord = 78,
  kFeatureRecord = 80,
  kCompressedRecord = 81,
  kPaddedCompressedRecord = 83,
};

// Linux 6.19 may leave a call chain's user part to a later record.
inline constexpr std::uint32_t kDeferredChainRecord = 22;
inline constexpr auto kContextUserDeferred = static_cast<std::uint64_t>(-640);

inline constexpr std::uint64_t kUpdateName = 2;              // The kind of event update that gives a name.
inline constexpr std::uint16_t kMiscBuildIdSize = 1U << 15;  // A build-id record states the id's length.
inline constexpr std::size_t kLargestBuildId = 20;
inline constexpr std::uint32_t kKernelPid = ~0U;
/// The kernel's mapping is named this, followed by the symbol whose address is its file offset.
inline constexpr std::string_view kKernelName = "[kernel.kallsyms]";

/// The registers that unwinding needs, as attr.sample_regs_user: the general ones and the program counter.
inline constexpr std::uint64_t kX86UnwindRegisters = 0xff0fff;
inline constexpr std::uint64_t kArmUnwindRegisters = 0x1ffffffff;

/// An event that was sampled. Its records carry one of its ids.
struct EventType {
  perf_event_attr attr{};
  std::vector<std::uint64_t> ids;
  std::string name;

  /// Whether it is there only to collect the records of threads and mappings.
  [[nodiscard]] bool is_tracker() const {
    return attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_DUMMY;
  }
  /// Whether it has any of these PERF_SAMPLE_* fields.
  [[nodiscard]] bool has(std::uint64_t fields) const { return (attr.sample_type & fields) != 0; }
  /// Whether its branch stacks hold the calls that have not returned, as with `--call-graph lbr`.
  [[nodiscard]] bool has_lbr_calls() const {
    return has(PERF_SAMPLE_BRANCH_STACK) && (attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0;
  }
};

}  // namespace pmukit::perfdata
