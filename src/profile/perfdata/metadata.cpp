#include "profile/perfdata/metadata.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace pmukit::perfdata {
namespace {

/// For an event whose name was never written, as in a file of perf's that was cut short.
std::string name_from_bits(const perf_event_attr& attr) {
  if (attr.type == PERF_TYPE_HARDWARE && attr.config == PERF_COUNT_HW_CPU_CYCLES) return "cycles";
  if (attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_CPU_CLOCK) return "cpu-clock";
  return format("{}:{:#x}", attr.type, attr.config);
}

}  // namespace

const EventType* Metadata::event_with_id(std::uint64_t id) const {
  if (id == 0 && !events_.empty()) return events_.data();
  const auto found = event_by_id_.find(id);
  return found == event_by_id_.end() ? nullptr : &events_[found->second];
}

bool Metadata::add_event(std::string_view attr, Words ids) {
  if (attr.size() < PERF_ATTR_SIZE_VER0 || events_.size() >= kMostEvents) return false;
  EventType& event = events_.emplace_back();
  std::memcpy(&event.attr, attr.data(), std::min(attr.size(), sizeof event.attr));
  event.name = name_from_bits(event.attr);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    event.ids.push_back(ids[i]);
    event_by_id_[ids[i]] = events_.size() - 1;
  }
  return true;
}

bool Metadata::add_feature(Feature feature, std::string_view bytes) {
  Cursor cursor(bytes);
  switch (feature) {
    case Feature::os_release:
      os_release = cursor.sized_text();
      return cursor.ok();
    case Feature::arch:
      arch = cursor.sized_text();
      return cursor.ok();
    case Feature::event_names:
      return add_event_names(cursor);
    case Feature::build_ids:
      for (Record record; !bytes.empty();) {
        if (!take_record(bytes, record) || !add_build_id(record)) return false;
      }
      return true;
    default:
      return true;
  }
}

bool Metadata::add_record(const Record& record) {
  Cursor cursor(record.body);
  switch (record.type) {
    case kAttrRecord: {
      Cursor start = cursor;
      start.u32();  // The attr's type; its size is next.
      const std::string_view attr = cursor.bytes(start.u32());
      return add_event(attr, Words(cursor.rest()));
    }
    case kFeatureRecord: {
      const std::uint64_t feature = cursor.u64();
      return cursor.ok() &&
             (feature > UINT8_MAX || add_feature(static_cast<Feature>(feature), cursor.rest()));
    }
    case kEventUpdateRecord: {
      const std::uint64_t kind = cursor.u64();
      const std::uint64_t id = cursor.u64();
      if (kind == kUpdateName) name_event(id, cursor.text());
      return cursor.ok();
    }
    case kBuildIdRecord:
      return add_build_id(record);
    default:
      return true;
  }
}

bool Metadata::add_build_id(const Record& record) {
  Cursor cursor(record.body);
  cursor.u32();  // The machine: the host's, or a guest's pid.
  std::string_view id = cursor.bytes(kLargestBuildId);
  const auto size = cursor.take<std::uint8_t>();
  cursor.bytes(3);
  const std::string_view path = cursor.text();
  if ((record.misc & kMiscBuildIdSize) != 0) id = id.substr(0, size);
  const bool of_host = record.mode() == PERF_RECORD_MISC_KERNEL || record.mode() == PERF_RECORD_MISC_USER;
  // perf names the kernel by its vmlinux if it found one.
  const bool is_kernel =
      record.mode() == PERF_RECORD_MISC_KERNEL && path.find("vmlinux") != std::string_view::npos;
  if (cursor.ok() && of_host) build_ids[std::string(is_kernel ? kKernelName : path)] = id;
  return cursor.ok();
}

bool Metadata::add_event_names(Cursor cursor) {
  const std::uint32_t count = cursor.u32();
  const std::uint32_t attr_size = cursor.u32();
  for (std::uint32_t i = 0; i < count && cursor.ok(); ++i) {
    cursor.bytes(attr_size);
    const std::uint32_t id_count = cursor.u32();
    const std::string_view name = cursor.sized_text();
    if (const Words ids = cursor.words(id_count); !ids.empty()) {
      name_event(ids[0], name);
    } else if (i < events_.size() && !name.empty()) {
      events_[i].name = name;
    }
  }
  return cursor.ok();
}

void Metadata::name_event(std::uint64_t id, std::string_view name) {
  const auto found = event_by_id_.find(id);
  if (found != event_by_id_.end() && !name.empty()) events_[found->second].name = name;
}

}  // namespace pmukit::perfdata
