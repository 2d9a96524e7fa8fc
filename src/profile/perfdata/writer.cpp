#include "profile/perfdata/writer.hpp"

#include <unistd.h>

#include <cerrno>
#include <climits>

#include "profile/perfdata/encoder.hpp"

namespace pmukit::perfdata {
namespace {

constexpr std::size_t kLargestRecordBody = UINT16_MAX - sizeof(perf_event_header);
/// Even if zstd can't shrink this much, it fits in a record.
constexpr std::uint32_t kCompressedAtOnce = 60'000;
constexpr auto kCompressionFeature = Feature{27};

void pad_to_word(std::string& bytes) { bytes.append(-bytes.size() % 8, '\0'); }

/// Names also go in records, since the features are missing from a file that was cut short.
void put_name_records(std::string& out, std::span<const EventType> events) {
  for (const EventType& event : events) {
    if (event.ids.empty()) continue;
    std::string body;
    put(body, kUpdateName, event.ids[0]);
    put_text(body, std::string_view(event.name).substr(0, 4095));
    put_record(out, kEventUpdateRecord, 0, body);
  }
}

}  // namespace

Result<Writer> Writer::create(OutputFile output, std::span<const EventType> events, Features features,
                              WriteOptions options) {
  Writer writer(std::move(output), std::move(features), std::move(options));
  writer.features_[Feature::event_names] = event_names_feature(events);
  writer.describe_compression();
  std::string start =
      writer.output_.is_stream() ? PMUKIT_TRY(writer.stream_start(events)) : writer.file_start(events);
  put_name_records(start, events);
  PMUKIT_TRY(writer.write(start));
  return writer;
}

Result<Writer> Writer::create(const std::string& path, std::span<const EventType> events, Features features) {
  OutputFile output = PMUKIT_TRY(OutputFile::claim(path, {.kind = OutputKind::recording}));
  PMUKIT_TRY(output.commit());
  return create(std::move(output), events, std::move(features));
}

void Writer::describe_compression() {
  if (!options_.compress) return;
  constexpr std::uint32_t kVersion = 0;
  constexpr std::uint32_t kZstd = 1;
  const auto ratio = static_cast<std::uint32_t>(uncompressed_size_ / std::max<std::uint64_t>(size_, 1));
  // The last is the room that perf makes for one record's contents, after what the last left unfinished.
  put(features_[kCompressionFeature] = {}, kVersion, kZstd, options_.compression_level, ratio,
      std::uint32_t{kCompressedAtOnce + UINT16_MAX + 1});
}

std::string Writer::file_start(std::span<const EventType> events) {
  std::string ids;
  std::string table;
  for (const EventType& event : events) {
    put(table, event.attr, Section{sizeof header_ + ids.size(), event.ids.size() * 8});
    for (const std::uint64_t id : event.ids) put(ids, id);
  }
  header_.attr_size = sizeof(perf_event_attr) + sizeof(Section);
  header_.attrs = {sizeof header_ + ids.size(), table.size()};
  header_.data.offset = header_.attrs.offset + table.size();
  std::string out;
  put(out, header_);
  return out + ids + table;
}

Result<std::string> Writer::stream_start(std::span<const EventType> events) const {
  std::string out;
  put(out, kMagic, kStreamHeaderSize);
  for (const EventType& event : events) {
    std::string body;
    put(body, event.attr);
    for (const std::uint64_t id : event.ids) put(body, id);
    if (body.size() > kLargestRecordBody) {
      return fail(ErrorKind::limit, "too many threads and CPUs for a stream", "write to a file", name());
    }
    put_record(out, kAttrRecord, 0, body);
  }
  for (auto [feature, bytes] : features_) {
    pad_to_word(bytes);
    std::string body;
    if (feature == Feature::tracing_data) {
      put(body, static_cast<std::uint32_t>(bytes.size()), std::uint32_t{0});
      put_record(out, kTracingDataRecord, 0, body);
      out += bytes;
    } else if (bytes.size() + 8 <= kLargestRecordBody) {
      put(body, static_cast<std::uint64_t>(feature));
      put_record(out, kFeatureRecord, 0, body + bytes);
    }
  }
  return out;
}

Result<void> Writer::write(std::string_view bytes) {
  size_ += bytes.size();
  if (!output_.is_stream() || !options_.wait_for_room) return write_all(output_.fd(), bytes, name());
  for (std::size_t at = 0; at < bytes.size(); at += PIPE_BUF) {
    if (!options_.wait_for_room(output_.fd()))
      return fail(ErrorKind::system, "its reader has stopped reading", {}, name());
    PMUKIT_TRY(write_all(output_.fd(), bytes.substr(at, PIPE_BUF), name()));
  }
  return {};
}

Result<void> Writer::append(std::string_view bytes) {
  if (!options_.compress) return write(bytes);
  uncompressed_size_ += bytes.size();
  std::string records;
  for (std::size_t at = 0; at < bytes.size(); at += kCompressedAtOnce) {
    std::string body;
    options_.compress(bytes.substr(at, kCompressedAtOnce), body);
    put_record(records, kCompressedRecord, 0, body);
  }
  return write(records);
}

Result<void> Writer::end_round() {
  std::string record;
  put_record(record, kRoundRecord, 0, {});
  return write(record);
}

Result<void> Writer::finish(std::string build_ids) {
  if (output_.is_stream()) return write(build_ids);
  PMUKIT_TRY(end_round());  // The data is never empty, which would mean "cut short".
  if (!build_ids.empty()) features_[Feature::build_ids] = std::move(build_ids);
  describe_compression();
  header_.data.size = size_ - header_.data.offset;
  std::string table;
  std::string sections;
  for (const auto& [feature, bytes] : features_) {
    header_.features[0] |= std::uint64_t{1} << static_cast<unsigned>(feature);
    put(table, Section{size_ + features_.size() * sizeof(Section) + sections.size(), bytes.size()});
    sections += bytes;
  }
  PMUKIT_TRY(write(table + sections));
  // Closing any copy of a descriptor makes a network file system report a write that it had put off.
  if (pwrite(output_.fd(), &header_, sizeof header_, 0) != sizeof header_ || close(dup(output_.fd())) != 0)
    return fail_errno(errno, "write", name());
  return commit();
}

}  // namespace pmukit::perfdata
