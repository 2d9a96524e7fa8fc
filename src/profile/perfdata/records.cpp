#include "profile/perfdata/records.hpp"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <algorithm>

namespace pmukit::perfdata {
namespace {

constexpr std::uint64_t kBranchCounters = 1U << 19;  // PERF_SAMPLE_BRANCH_COUNTERS, of Linux 6.8.
constexpr std::uint64_t kSampleIdFields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                          PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;

std::size_t fields_among(std::uint64_t present, std::uint64_t fields) {
  std::size_t count = 0;  // Few bits are set, and std::popcount is a call on the baseline x86-64.
  for (std::uint64_t bits = present & fields; bits != 0; bits &= bits - 1) ++count;
  return count;
}

Readings take_readings(Cursor& cursor, std::uint64_t format) {
  const std::size_t times =
      fields_among(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
  Readings readings{.count = 1,
                    .stride = 1 + fields_among(format, PERF_FORMAT_ID | PERF_FORMAT_LOST),
                    .id_at = fields_among(format, PERF_FORMAT_ID)};
  if ((format & PERF_FORMAT_GROUP) != 0) {
    readings.count = cursor.u64();
    cursor.words(times);
  } else {
    readings.stride += times;
    readings.id_at *= 1 + times;
  }
  readings.words = cursor.words(readings.count, readings.stride);
  return readings;
}

void take_late_fields(const perf_event_attr& attr, Cursor& cursor, Sample& sample) {
  const auto has = [type = attr.sample_type](std::uint64_t field) { return (type & field) != 0; };
  const auto take_registers = [&](std::uint64_t abi, std::uint64_t mask) {
    return cursor.words(abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : fields_among(mask, UINT64_MAX));
  };
  if (has(PERF_SAMPLE_RAW)) sample.raw = cursor.bytes(cursor.u32());
  if (has(PERF_SAMPLE_BRANCH_STACK)) {
    const std::uint64_t count = cursor.u64();
    cursor.words(fields_among(attr.branch_sample_type, PERF_SAMPLE_BRANCH_HW_INDEX));
    sample.branches = {cursor.words(count, 3)};
    if ((attr.branch_sample_type & kBranchCounters) != 0) cursor.words(count);
  }
  if (has(PERF_SAMPLE_REGS_USER)) {
    sample.register_abi = cursor.u64();
    sample.registers = take_registers(sample.register_abi, attr.sample_regs_user);
  }
  if (has(PERF_SAMPLE_STACK_USER)) sample.stack = cursor.bytes(cursor.u64());
  if (!sample.stack.empty()) sample.stack = sample.stack.substr(0, cursor.u64());
  if (has(PERF_SAMPLE_WEIGHT_TYPE)) sample.weight = cursor.u64();
  if (has(PERF_SAMPLE_WEIGHT_STRUCT)) sample.weight &= UINT32_MAX;
  if (has(PERF_SAMPLE_DATA_SRC)) sample.data_source = cursor.u64();
  if (has(PERF_SAMPLE_TRANSACTION)) cursor.u64();
  if (has(PERF_SAMPLE_REGS_INTR)) take_registers(cursor.u64(), attr.sample_regs_intr);
  if (has(PERF_SAMPLE_PHYS_ADDR)) sample.physical_address = cursor.u64();
}

/// The word that `after` others follow at the end of a record.
std::uint64_t word_from_end(std::string_view body, std::size_t after) {
  const std::size_t back = (after + 1) * 8;
  return back > body.size() ? 0 : Cursor(body.substr(body.size() - back)).u64();
}

template <class T>
std::optional<T> if_whole(const Cursor& cursor, T value) {
  return cursor.ok() ? std::optional(value) : std::nullopt;
}

void take_file_identity(const Record& record, Cursor& cursor, MapRecord& map) {
  Cursor identity(cursor.bytes(24));
  const std::uint32_t size_or_major = identity.u32();
  const std::string_view id = identity.rest();
  const std::uint32_t minor = identity.u32();
  // While another recording asks for build ids, the kernel may set the flag on a record that holds a device
  // and an inode. A short id is therefore believed only if it doesn't start like a minor number.
  const bool is_id =
      size_or_major == kLargestBuildId || (size_or_major < kLargestBuildId && minor >> 20 != 0);
  if ((record.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) == 0) {
    map.device = makedev(size_or_major, minor);
    map.inode = identity.u64();
  } else if (is_id) {
    map.build_id = id.substr(0, size_or_major);
  }
}

}  // namespace

bool decode_sample(const perf_event_attr& attr, std::string_view body, Sample& sample) {
  const auto has = [type = attr.sample_type](std::uint64_t field) { return (type & field) != 0; };
  Cursor cursor(body);
  if (has(PERF_SAMPLE_IDENTIFIER)) cursor.u64();
  if (has(PERF_SAMPLE_IP)) sample.ip = cursor.u64();
  if (has(PERF_SAMPLE_TID)) {
    sample.pid = cursor.u32();
    sample.tid = cursor.u32();
  }
  if (has(PERF_SAMPLE_TIME)) sample.time = cursor.u64();
  if (has(PERF_SAMPLE_ADDR)) sample.address = cursor.u64();
  if (has(PERF_SAMPLE_ID)) cursor.u64();
  if (has(PERF_SAMPLE_STREAM_ID)) cursor.u64();
  if (has(PERF_SAMPLE_CPU)) {
    sample.cpu = cursor.u32();
    cursor.u32();
  }
  sample.period = has(PERF_SAMPLE_PERIOD) ? cursor.u64() : std::max<std::uint64_t>(attr.sample_period, 1);
  if (has(PERF_SAMPLE_READ)) sample.readings = take_readings(cursor, attr.read_format);
  if (has(PERF_SAMPLE_CALLCHAIN)) sample.chain = cursor.words(cursor.u64());
  take_late_fields(attr, cursor, sample);
  return cursor.ok();
}

std::uint64_t event_id(const perf_event_attr& attr, const Record& record) {
  const std::uint64_t type = attr.sample_type;
  const bool identifier = (type & PERF_SAMPLE_IDENTIFIER) != 0;
  if (!identifier && (type & PERF_SAMPLE_ID) == 0) return 0;
  if (record.type != PERF_RECORD_SAMPLE) {
    if (attr.sample_id_all == 0) return 0;
    return word_from_end(record.body,
                         identifier ? 0 : fields_among(type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
  }
  Cursor cursor(record.body);
  if (!identifier) {
    cursor.words(fields_among(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
  }
  return cursor.u64();
}

bool decode_sample_id(const perf_event_attr& attr, const Record& record, Sample& sample) {
  perf_event_attr layout{};
  layout.sample_type = attr.sample_id_all != 0 ? attr.sample_type & kSampleIdFields : 0;
  const std::size_t size = 8 * fields_among(layout.sample_type, kSampleIdFields);
  // The fields are those of a sample, but for the identifier, which is last.
  layout.sample_type &= ~std::uint64_t{PERF_SAMPLE_IDENTIFIER};
  return size <= record.body.size() &&
         decode_sample(layout, record.body.substr(record.body.size() - size), sample);
}

std::uint64_t record_time(const perf_event_attr& attr, const Record& record) {
  const std::uint64_t type = attr.sample_type;
  if ((type & PERF_SAMPLE_TIME) == 0) return 0;
  if (record.type == PERF_RECORD_SAMPLE) {
    Cursor cursor(record.body);
    cursor.words(fields_among(type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID));
    return cursor.u64();
  }
  constexpr std::uint64_t kAfterTime = kSampleIdFields & ~std::uint64_t{PERF_SAMPLE_TID | PERF_SAMPLE_TIME};
  return attr.sample_id_all == 0 ? 0 : word_from_end(record.body, fields_among(type, kAfterTime));
}

std::optional<MapRecord> decode_map(const Record& record) {
  Cursor cursor(record.body);
  MapRecord map{cursor.u32(), cursor.u32(), cursor.u64(), cursor.u64(), cursor.u64()};
  if (record.type == PERF_RECORD_MMAP2) {
    take_file_identity(record, cursor, map);
    map.protection = cursor.u32();
    map.flags = cursor.u32();
  } else {
    map.protection = (record.misc & PERF_RECORD_MISC_MMAP_DATA) != 0 ? PROT_READ : PROT_READ | PROT_EXEC;
  }
  map.path = cursor.text();
  return if_whole(cursor, map);
}

std::optional<CommRecord> decode_comm(const Record& record) {
  Cursor cursor(record.body);
  const CommRecord comm{cursor.u32(), cursor.u32(), cursor.text()};
  return if_whole(cursor, comm);
}

std::optional<ForkRecord> decode_fork(const Record& record) {
  Cursor cursor(record.body);
  const ForkRecord fork{cursor.u32(), cursor.u32(), cursor.u32(), cursor.u32()};
  return if_whole(cursor, fork);
}

std::optional<KernelSymbolRecord> decode_kernel_symbol(const Record& record) {
  Cursor cursor(record.body);
  KernelSymbolRecord symbol{cursor.u64(), cursor.u32()};
  cursor.take<std::uint16_t>();  // Its kind.
  symbol.removed = (cursor.take<std::uint16_t>() & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) != 0;
  symbol.name = cursor.text();
  return if_whole(cursor, symbol);
}

std::optional<std::uint64_t> decode_lost(const Record& record) {
  Cursor cursor(record.body);
  if (record.type == PERF_RECORD_LOST) cursor.u64();
  const std::uint64_t count = cursor.u64();
  return if_whole(cursor, count);
}

}  // namespace pmukit::perfdata
