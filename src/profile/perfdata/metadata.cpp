#include "profile/perfdata/metadata.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::perfdata {

std::string_view Metadata::text(Feature feature) const {
  const auto found = texts_.find(feature);
  return found == texts_.end() ? std::string_view() : found->second;
}

const EventType* Metadata::event_with_id(std::uint64_t id) const {
  if (id == 0 && !events_.empty()) return events_.data();
  const auto found = event_by_id_.find(id);
  return found == event_by_id_.end() ? nullptr : &events_[found->second];
}

bool Metadata::add_event(std::string_view attr, Words ids) {
  if (attr.size() < PERF_ATTR_SIZE_VER0 || events_.size() >= kMostEvents) return false;
  EventType event;
  std::memcpy(&event.attr, attr.data(), std::min(attr.size(), sizeof event.attr));
  for (std::size_t i = 0; i < ids.size(); ++i) event.ids.push_back(ids[i]);
  add_event(std::move(event));
  return true;
}

void Metadata::add_event(EventType event) {
  for (const std::uint64_t id : event.ids) event_by_id_[id] = events_.size();
  events_.push_back(std::move(event));
}

void Metadata::add_feature(Feature feature, std::string_view bytes) {
  if (!bytes.empty() && feature <= Feature::event_names) sections[feature] = bytes;
  if (bytes.empty() || parse_feature(feature, Cursor(bytes))) return;
  const std::string what =
      feature == Feature::build_ids ? "build ids" : format("section {}", static_cast<int>(feature));
  notes.push_back(format("the header's {} can't all be read; the samples are intact", what));
}

bool Metadata::parse_feature(Feature feature, Cursor cursor) {
  switch (feature) {
    case Feature::hostname:
    case Feature::os_release:
    case Feature::version:
    case Feature::arch:
    case Feature::cpu_description:
    case Feature::cpu_id:
      texts_[feature] = cursor.sized_text();
      break;
    case Feature::cpu_count:
      cursor.u32();  // Those that are present; the next are online.
      texts_[feature] = std::to_string(cursor.u32());
      break;
    case Feature::memory_size:
      texts_[feature] = format("{} kB", cursor.u64());
      break;
    case Feature::command_line: {
      std::vector<std::string_view> words;
      for (std::uint32_t count = cursor.u32(); count > 0 && cursor.ok(); --count)
        words.push_back(cursor.sized_text());
      texts_[feature] = join(words, " ");
      break;
    }
    case Feature::event_names:
      return add_event_names(cursor);
    case Feature::tracing_data:
      return add_tracepoints(cursor);
    case Feature::build_ids:
      for (std::string_view bytes = cursor.rest(); !bytes.empty();) {
        if (Record record; !take_record(bytes, record) || !add_build_id(record)) return false;
      }
      break;
    default:
      break;
  }
  return cursor.ok();
}

/// The layout is that of the start of a trace.dat file, version 6.
bool Metadata::add_tracepoints(Cursor cursor) {
  const auto add_formats = [&](std::string_view system) {
    for (std::uint32_t count = cursor.u32(); count > 0 && cursor.ok(); --count) {
      const std::string_view text = cursor.bytes(cursor.u64());
      const auto [name, rest] = cut(text, '\n');  // "name: NAME", and then "ID: NUMBER".
      const auto id = parse_unsigned(trim(cut(cut(rest, '\n').first, ':').second));
      if (id)
        tracepoints[*id] = {std::string(system), std::string(trim(cut(name, ':').second)), std::string(text)};
    }
  };
  cursor.text();    // The magic number and the version.
  cursor.bytes(1);  // The byte order.
  long_size = cursor.take<std::uint8_t>() == 4 ? 4 : 8;
  cursor.u32();  // The size of a page.
  for (int header = 0; header < 2; ++header) {
    cursor.text();
    cursor.bytes(cursor.u64());
  }
  add_formats("ftrace");
  for (std::uint32_t count = cursor.u32(); count > 0 && cursor.ok(); --count) add_formats(cursor.text());
  return cursor.ok();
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
      if (feature <= UINT8_MAX) add_feature(static_cast<Feature>(feature), cursor.rest());
      return cursor.ok();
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
