// The kernel's records, decoded. Views point into the record, and a record that is too short gives nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "profile/perfdata/cursor.hpp"
#include "profile/perfdata/format.hpp"

namespace pmukit::perfdata {

struct Record {
  std::uint32_t type = 0;
  std::uint16_t misc = 0;
  std::string_view body;  // What follows the header.

  /// PERF_RECORD_MISC_KERNEL, PERF_RECORD_MISC_USER and so on.
  [[nodiscard]] unsigned mode() const { return misc & PERF_RECORD_MISC_CPUMODE_MASK; }
};

/// Takes the first record off `bytes`, if all of it is there and its size is possible.
inline bool take_record(std::string_view& bytes, Record& record) {
  Cursor cursor(bytes);
  const auto header = cursor.take<perf_event_header>();
  if (header.size < sizeof header || header.size > bytes.size()) return false;
  record = {header.type, header.misc, {bytes.data() + sizeof header, header.size - sizeof header}};
  bytes.remove_prefix(header.size);
  return true;
}

inline constexpr std::uint32_t kNoCpu = ~0U;

/// Counter values that came with a sample: `count` entries of `stride` words.
struct Readings {
  Words words;
  std::size_t count = 0;
  std::size_t stride = 0;
  std::size_t id_at = 0;  // Within an entry; 0 if there are no ids.

  [[nodiscard]] std::uint64_t value(std::size_t index) const { return words[index * stride]; }
  [[nodiscard]] std::uint64_t id(std::size_t index) const { return words[index * stride + id_at]; }
};

/// Taken branches, the latest first.
struct BranchStack {
  struct Entry {
    std::uint64_t from = 0;
    std::uint64_t to = 0;
    std::uint64_t flags = 0;  // The bit fields of perf_branch_entry.

    [[nodiscard]] bool mispredicted() const { return (flags & 1) != 0; }
    [[nodiscard]] bool predicted() const { return (flags & 2) != 0; }
    /// Since the branch before; 0 if the PMU doesn't say.
    [[nodiscard]] std::uint16_t cycles() const { return static_cast<std::uint16_t>(flags >> 4); }
  };
  Words words;

  [[nodiscard]] std::size_t size() const { return words.size() / 3; }
  Entry operator[](std::size_t i) const { return {words[3 * i], words[3 * i + 1], words[3 * i + 2]}; }
};

struct Sample {
  std::uint64_t ip = 0;
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t time = 0;
  std::uint32_t cpu = kNoCpu;
  std::uint64_t period = 0;
  Readings readings;
  Words chain;  // Innermost first, with PERF_CONTEXT_* markers.
  std::uint64_t register_abi = PERF_SAMPLE_REGS_ABI_NONE;
  Words registers;         // Those of attr.sample_regs_user, in order.
  std::string_view stack;  // From the user stack pointer up.
  std::string_view raw;    // A tracepoint's fields.
  BranchStack branches;
  std::uint64_t address = 0;  // Of the data.
  std::uint64_t physical_address = 0;
  std::uint64_t weight = 0;       // Most often a load's latency, in cycles.
  std::uint64_t data_source = 0;  // A perf_mem_data_src.
};

/// Fills the fields that `attr` asks for, and the period. False if the record is too short.
bool decode_sample(const perf_event_attr& attr, std::string_view body, Sample& sample);

/// The id of the event that wrote a record; 0 if records of this layout have none.
[[nodiscard]] std::uint64_t event_id(const perf_event_attr& attr, const Record& record);
/// The thread, time and CPU that end a record other than a sample. False if it is too short.
bool decode_sample_id(const perf_event_attr& attr, const Record& record, Sample& sample);
/// 0 if it has none.
[[nodiscard]] std::uint64_t record_time(const perf_event_attr& attr, const Record& record);

struct MapRecord {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
  std::uint64_t device = 0;  // As makedev gives it. A record has this and the inode, or a build id.
  std::uint64_t inode = 0;
  std::string_view build_id;
  std::uint32_t protection = 0;
  std::uint32_t flags = 0;
  std::string_view path;
};
std::optional<MapRecord> decode_map(const Record& record);

struct CommRecord {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::string_view name;
};
std::optional<CommRecord> decode_comm(const Record& record);

struct ForkRecord {
  std::uint32_t pid = 0;
  std::uint32_t parent_pid = 0;
  std::uint32_t tid = 0;
  std::uint32_t parent_tid = 0;
};
std::optional<ForkRecord> decode_fork(const Record& record);

/// Code that the kernel made or dropped, such as a BPF program.
struct KernelSymbolRecord {
  std::uint64_t start = 0;
  std::uint32_t size = 0;
  bool removed = false;
  std::string_view name;
};
std::optional<KernelSymbolRecord> decode_kernel_symbol(const Record& record);

/// The count in a PERF_RECORD_LOST or PERF_RECORD_LOST_SAMPLES.
std::optional<std::uint64_t> decode_lost(const Record& record);

}  // namespace pmukit::perfdata
