// Field numbers are those of profile.proto, in github.com/google/pprof.
#include <map>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "profile/export/export.hpp"
#include "profile/export/gzip.hpp"

namespace pmukit::profile {
namespace {

void put_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

/// A protocol buffer.
struct Message {
  std::string bytes;

  Message& number(unsigned field, std::uint64_t value) {
    put_varint(bytes, field << 3);
    put_varint(bytes, value);
    return *this;
  }
  Message& name(unsigned field, NameId value) { return number(field, number_of(value)); }
  Message& text(unsigned field, std::string_view value) {
    put_varint(bytes, field << 3 | 2);
    put_varint(bytes, value.size());
    bytes += value;
    return *this;
  }
  Message& message(unsigned field, const Message& value) { return text(field, value.bytes); }
};

enum ProfileField : std::uint8_t {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kString = 6,
  kComment = 13,
};

enum class FunctionId : std::uint32_t {};

/// A location for each frame, numbered from 1, with its function and binary.
void put_frames(Message& out, const Frames& frames, Names& strings) {
  std::map<std::string_view, std::size_t> mappings;
  const auto mapping_of = [&](FrameId frame) {
    const auto [entry, is_new] = mappings.try_emplace(frames.path(frame), mappings.size() + 1);
    // The last field says that it has its functions' names, so that pprof doesn't look for the binary.
    if (is_new)
      out.message(kMapping,
                  Message().number(1, entry->second).name(5, strings.add(entry->first)).number(7, 1));
    return entry->second;
  };
  // pprof takes the first for the program.
  for (FrameId frame{}; frame != frames.end_id() && mappings.empty(); ++frame) {
    const std::string_view dso = frames.dso(frame);
    if (!dso.starts_with('[') && dso.find(".so") == std::string_view::npos) mapping_of(frame);
  }

  Sequences<FunctionId, NameId, NameId> functions;
  for (FrameId frame{}; frame != frames.end_id(); ++frame) {
    const std::size_t mapping = mapping_of(frame);
    const std::string_view source = frames.source(frame);
    const std::size_t colon = source.rfind(':');
    const NameId name = strings.add(frame_label(frames, frame));
    const NameId file =
        colon == std::string_view::npos ? NameId::empty : strings.add(source.substr(0, colon));
    const std::uint32_t known = number_of(functions.end_id());
    const std::uint32_t function = number_of(functions.add(name, {file})) + 1;
    if (function > known) out.message(kFunction, Message().number(1, function).name(2, name).name(4, file));
    const std::uint64_t line = parse_unsigned(source.substr(colon + 1), 10).value_or(0);
    out.message(kLocation, Message()
                               .number(1, number_of(frame) + 1)
                               .number(2, mapping)
                               .message(4, Message().number(1, function).number(2, line)));
  }
}

}  // namespace

Result<std::string> to_pprof(const Profile& profile, EventId event, std::span<const StackId> stacks) {
  Names strings;
  Message out;
  const auto put_type = [&](std::string_view name, std::string_view unit) {
    out.message(kSampleType, Message().name(1, strings.add(name)).name(2, strings.add(unit)));
  };
  put_type("samples", "count");
  put_type(profile.events[event].name, profile.events[event].is_clock() ? "nanoseconds" : "count");
  for (const StackId id : stacks) {
    std::string locations;
    for (const FrameId frame : profile.stacks[id]) put_varint(locations, number_of(frame) + 1);
    const NameId comm = strings.add(profile.comm_of(id));
    out.message(kSample, Message()
                             .text(1, locations)
                             .number(2, profile.weights[id].samples)
                             .number(2, profile.weights[id].period)
                             .message(3, Message().name(1, strings.add("comm")).name(2, comm)));
  }
  put_frames(out, profile.frames, strings);
  for (const std::string& note : profile.notes) out.name(kComment, strings.add(note));
  for (NameId id{}; id != strings.end_id(); ++id) out.text(kString, utf8::printable(strings[id]));
  if (out.bytes.size() > INT32_MAX)
    return fail(ErrorKind::limit, "the profile is over pprof's limit of 2 GiB",
                "choose a part with a filter");
  return gzip(out.bytes);
}

}  // namespace pmukit::profile
