// Field numbers are those of profile.proto, in github.com/google/pprof.
#include <zlib.h>

#include <map>

#include "base/text.hpp"
#include "profile/export/export.hpp"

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

Result<std::string> gzip(std::string plain) {
  constexpr int kGzipWindow = MAX_WBITS + 16;
  z_stream stream{};
  if (plain.size() > INT32_MAX || deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, MAX_MEM_LEVEL,
                                               Z_DEFAULT_STRATEGY) != Z_OK) {
    return fail(ErrorKind::limit, "the profile is over pprof's limit of 2 GiB",
                "choose a part with a filter");
  }
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = static_cast<uInt>(plain.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);  // deflateBound leaves it room to finish.
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

/// A location for each frame, numbered from 1, with its function and binary.
void put_frames(Message& out, const Profile& profile, Names& strings) {
  std::map<Id, Id> mappings;
  const auto mapping_of = [&](Id path) {
    const auto [entry, is_new] = mappings.try_emplace(path, static_cast<Id>(mappings.size() + 1));
    // The last field says that it has its functions' names, so that pprof doesn't look for the binary.
    if (is_new)
      out.message(
          kMapping,
          Message().number(1, entry->second).number(5, strings.add(profile.names[path])).number(7, 1));
    return entry->second;
  };
  // pprof takes the first for the program.
  const auto program = std::ranges::find_if(profile.frames, [&](const Frame& frame) {
    return !profile.dso(frame).starts_with('[') && profile.dso(frame).find(".so") == std::string_view::npos;
  });
  if (program != profile.frames.end()) mapping_of(program->path);

  Sequences functions;
  for (Id id = 0; id < profile.frames.size(); ++id) {
    const Frame& frame = profile.frames[id];
    const Id mapping = mapping_of(frame.path);
    const std::string_view source = profile.names[frame.source];
    const std::size_t colon = source.rfind(':');
    const Id name = strings.add(frame_label(profile, frame));
    const Id file = colon == std::string_view::npos ? 0 : strings.add(source.substr(0, colon));
    const Id known = functions.size();
    const Id function = functions.add({name, file}) + 1;
    if (function > known)
      out.message(kFunction, Message().number(1, function).number(2, name).number(4, file));
    const std::uint64_t line = parse_unsigned(source.substr(colon + 1), 10).value_or(0);
    out.message(kLocation, Message()
                               .number(1, id + 1)
                               .number(2, mapping)
                               .message(4, Message().number(1, function).number(2, line)));
  }
}

}  // namespace

Result<std::string> to_pprof(const Profile& profile, Id event, std::span<const Id> stacks) {
  Names strings;
  Message out;
  const auto put_type = [&](std::string_view name, std::string_view unit) {
    out.message(kSampleType, Message().number(1, strings.add(name)).number(2, strings.add(unit)));
  };
  put_type("samples", "count");
  put_type(profile.events[event].name, profile.events[event].is_clock ? "nanoseconds" : "count");
  for (const Id id : stacks) {
    const Stack stack = profile.stack(id);
    std::string locations;
    for (const Id frame : stack.frames) put_varint(locations, frame + 1);
    const Id comm = strings.add(profile.names[profile.origins[stack.origin].comm]);
    out.message(kSample, Message()
                             .text(1, locations)
                             .number(2, stack.weight.samples)
                             .number(2, stack.weight.period)
                             .message(3, Message().number(1, strings.add("comm")).number(2, comm)));
  }
  put_frames(out, profile, strings);
  for (const std::string& note : profile.notes) out.number(kComment, strings.add(note));
  for (Id id = 0; id < strings.size(); ++id) out.text(kString, strings[id]);
  return gzip(std::move(out.bytes));
}

}  // namespace pmukit::profile
