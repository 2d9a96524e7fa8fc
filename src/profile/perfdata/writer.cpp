#include "profile/perfdata/writer.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "profile/perfdata/encoder.hpp"

namespace pmukit::perfdata {
namespace {

constexpr std::size_t kLargestRecordBody = UINT16_MAX - sizeof(perf_event_header);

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

Result<Writer> Writer::create(const std::string& path, std::span<const EventType> events, Features features) {
  Writer writer;
  writer.features_ = std::move(features);
  writer.features_[Feature::event_names] = event_names_feature(events);
  Result<void> started = writer.open(path);
  if (started) {
    std::string start =
        writer.is_stream_ ? PMUKIT_TRY(writer.stream_start(events)) : writer.file_start(events);
    put_name_records(start, events);
    started = writer.append(start);
  }
  if (started) return writer;
  writer.abandon();
  return fail(started.error());
}

Result<void> Writer::open(const std::string& path) {
  path_ = path == "-" ? "standard output" : path;
  struct stat status {};
  is_stream_ = path == "-" || (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
  if (is_stream_) {
    fd_ = Fd(path == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                         : ::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  } else if (lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode)) {
    // Renaming would move the link (even /dev/stdout), and writing through it would destroy its target.
    return fail(ErrorKind::usage, "the output is a symbolic link", "name the file itself, or use `-o -`",
                path);
  } else {
    // A new file, so that it has neither the old one's mode nor its readers.
    displaced_ = std::rename(path.c_str(), (path + ".old").c_str()) == 0;
    if (!displaced_ && errno != ENOENT) return fail_errno(errno, "keep the existing file as .old", path);
    fd_ = Fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    created_ = static_cast<bool>(fd_);
  }
  if (!fd_) return fail_errno(errno, "write", path_);
  return {};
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
      return fail(ErrorKind::limit, "too many threads and CPUs for a stream", "write to a file", path_);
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

Result<void> Writer::append(std::string_view bytes) {
  PMUKIT_TRY(write_all(fd_.get(), bytes, path_));
  size_ += bytes.size();
  return {};
}

Result<void> Writer::end_round() {
  std::string record;
  put_record(record, kRoundRecord, 0, {});
  return append(record);
}

Result<void> Writer::finish(std::string build_ids) {
  if (is_stream_) return append(build_ids);
  PMUKIT_TRY(end_round());  // The data is never empty, which would mean "cut short".
  features_[Feature::build_ids] = std::move(build_ids);
  header_.data.size = size_ - header_.data.offset;
  std::string table;
  std::string sections;
  for (const auto& [feature, bytes] : features_) {
    header_.features[0] |= std::uint64_t{1} << static_cast<unsigned>(feature);
    put(table, Section{size_ + features_.size() * sizeof(Section) + sections.size(), bytes.size()});
    sections += bytes;
  }
  PMUKIT_TRY(append(table + sections));
  if (pwrite(fd_.get(), &header_, sizeof header_, 0) != sizeof header_ || close(fd_.release()) != 0) {
    return fail_errno(errno, "write", path_);
  }
  return {};
}

void Writer::abandon() {
  if (created_) unlink(path_.c_str());
  if (displaced_) static_cast<void>(std::rename((path_ + ".old").c_str(), path_.c_str()));
  created_ = displaced_ = false;
}

}  // namespace pmukit::perfdata
