#include "profile/symbols/jitdump.hpp"

#include <unordered_map>

#include "profile/perfdata/cursor.hpp"

namespace pmukit::profile {

JitDump parse_jitdump(std::string_view bytes) {
  constexpr std::uint32_t kJitMagic = 0x4a695444;
  constexpr std::uint32_t kCodeLoad = 0;
  constexpr std::uint32_t kCodeMove = 1;
  constexpr std::uint32_t kRecordHeaderSize = 16;
  perfdata::Cursor header(bytes);
  if (header.u32() != kJitMagic) return {};
  header.u32();  // The version.
  perfdata::Cursor file(bytes);
  file.bytes(header.u32());
  header.bytes(12);  // The machine and the pid.
  JitDump dump{header.u64(), (header.u64() & 1) != 0};

  std::unordered_map<std::uint64_t, std::string_view> names;  // By the code's index.
  while (file.ok()) {
    const std::uint32_t kind = file.u32();
    const std::uint32_t size = file.u32();
    const std::uint64_t time = file.u64();
    perfdata::Cursor record(file.bytes(std::uint64_t{size} - kRecordHeaderSize));
    if (kind != kCodeLoad && kind != kCodeMove) continue;
    record.words(kind == kCodeLoad ? 2 : 3);  // The thread, the mapping, and where code that moves was.
    const std::uint64_t start = record.u64();
    const std::uint64_t end = start + record.u64();
    std::string_view& name = names[record.u64()];
    if (kind == kCodeLoad) name = record.text();
    if (record.ok() && start < end && !name.empty()) dump.loads.push_back({time, {start, end, name}});
  }
  return dump;
}

}  // namespace pmukit::profile
