#include "profile/perfdata/reader.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdlib>

#include "base/format.hpp"

namespace pmukit::perfdata {
namespace {

constexpr std::uint64_t kLargestHeaderSection = std::uint64_t{256} << 20;

Result<Fd> spool(const Fd& source, std::string_view name) {
  const char* folder = std::getenv("TMPDIR");
  std::string path = format("{}/pmukit-XXXXXX", folder != nullptr && *folder != '\0' ? folder : "/tmp");
  Fd copy(mkostemp(path.data(), O_CLOEXEC));
  if (!copy) return fail_errno(errno, "create", path);
  unlink(path.c_str());
  std::string chunk(std::size_t{1} << 16, '\0');
  for (bool first = true;; first = false) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(source.get(), chunk.data(), chunk.size()));
    if (got < 0) return fail_errno(errno, "read", name);
    PMUKIT_TRY(write_all(copy.get(), {chunk.data(), static_cast<std::size_t>(got)}, path));
    // Something else, which may have no end, is refused by its start.
    if (got == 0 || (first && got >= 8 && Cursor(chunk).u64() != kMagic)) return copy;
  }
}

}  // namespace

Result<Reader> Reader::open(const std::string& path) {
  const bool standard = path == "-";
  Fd fd(standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd && errno == ENOENT) {
    return fail(ErrorKind::bad_input, "no such file",
                "make one with `pmukit record`, or name another with -i", path);
  }
  if (!fd) return fail_errno(errno, "read", path);
  return open(std::move(fd), standard ? "standard input" : path);
}

Result<Reader> Reader::open(Fd fd, std::string name) {
  struct stat status {};
  if (fstat(fd.get(), &status) != 0) return fail_errno(errno, "read", name);
  if (S_ISDIR(status.st_mode)) {
    return fail(ErrorKind::bad_input, "a folder, not a recording",
                "if `perf record --threads` made it, join its files with `perf inject -i FOLDER -o FILE`",
                name);
  }
  if (!S_ISREG(status.st_mode)) {
    Fd copy = PMUKIT_TRY(spool(fd, name));
    return open(std::move(copy), std::move(name));
  }
  Reader reader(std::move(fd), std::move(name), static_cast<std::uint64_t>(status.st_size));
  reader.written_at_ = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
  reader.owner_ = status.st_uid;
  PMUKIT_TRY(reader.read_header());
  return reader;
}

Reader Reader::of_live(std::span<const EventType> events) {
  Reader reader({}, "the live recording", 0);
  reader.owner_ = geteuid();
  for (const EventType& event : events) reader.metadata_.add_event(event);
  return reader;
}

void Reader::touch() {
  written_at_ = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

RecordStream Reader::records(Inflate inflate) const { return {fd_.get(), name_, data_, std::move(inflate)}; }

Result<bool> Reader::is_cut_short(const RecordStream& finished) const {
  PMUKIT_TRY(finished.status());
  if (finished.ended_early() && !is_stream_ && !cut_short_) {
    return corrupt(name_, finished.unread_offset(), "a record that goes past the end of the data");
  }
  return cut_short_ || finished.ended_early();
}

Result<void> Reader::read_tracing_data(const RecordStream& finished) {
  const Section section = finished.tracing_data();
  if (section.size != 0 && holds(section))
    metadata_.add_feature(Feature::tracing_data, PMUKIT_TRY(read(section, section.offset, "tracing data")));
  return {};
}

Result<std::string> Reader::read(Section section, std::uint64_t stated_at, std::string_view what) const {
  if (!holds(section)) return corrupt(name_, stated_at, format("the file ends before {} does", what));
  if (section.size > kLargestHeaderSection) {
    return corrupt(name_, stated_at, format("{} is over the limit of {} bytes", what, kLargestHeaderSection));
  }
  std::string bytes(section.size, '\0');
  if (pread(fd_.get(), bytes.data(), bytes.size(), static_cast<off_t>(section.offset)) < 0) {
    return fail_errno(errno, "read", name_);
  }
  return bytes;
}

Result<void> Reader::read_header() {
  const std::string start =
      PMUKIT_TRY(read({0, std::min<std::uint64_t>(size_, sizeof(FileHeader))}, 0, "the header"));
  Cursor cursor(start);
  const std::uint64_t magic = cursor.u64();
  if (magic == __builtin_bswap64(kMagic)) {
    return fail(ErrorKind::unsupported, "recorded on a machine of the other byte order", "report on it there",
                name_);
  }
  if (magic != kMagic) {
    return fail(ErrorKind::bad_input,
                size_ == 0 ? "empty" : "not a perf.data file: there is no \"PERFILE2\" at offset 0",
                "give a file from `pmukit record` or `perf record`", name_);
  }
  is_stream_ = cursor.u64() == kStreamHeaderSize;
  if (is_stream_) {
    data_ = {kStreamHeaderSize, size_ - kStreamHeaderSize};
    return {};
  }
  if (start.size() < sizeof(FileHeader)) return corrupt(name_, size_, "cut short inside the header");
  const auto header = Cursor(start).take<FileHeader>();
  if (header.size < sizeof header)
    return corrupt(name_, offsetof(FileHeader, size), "an impossible header size");
  PMUKIT_TRY(read_events(header));
  if (header.data.offset < sizeof header || header.data.offset > size_) {
    return corrupt(name_, offsetof(FileHeader, data), "the data starts outside the file");
  }
  cut_short_ = header.data.size == 0 || !holds(header.data);
  data_ = cut_short_ ? Section{header.data.offset, size_ - header.data.offset} : header.data;
  return cut_short_ ? Result<void>() : read_features(header);
}

Result<void> Reader::read_events(const FileHeader& header) {
  if (header.attr_size < PERF_ATTR_SIZE_VER0 + sizeof(Section) || header.attrs.size % header.attr_size != 0) {
    return corrupt(name_, offsetof(FileHeader, attr_size), "an impossible size of an event");
  }
  const std::string table = PMUKIT_TRY(read(header.attrs, offsetof(FileHeader, attrs), "the list of events"));
  std::uint64_t id_bytes = 0;
  for (Cursor cursor(table); !cursor.rest().empty();) {
    const std::string_view attr = cursor.bytes(header.attr_size - sizeof(Section));
    const std::uint64_t at = header.attrs.offset + table.size() - cursor.rest().size();
    const std::string ids = PMUKIT_TRY(read(cursor.take<Section>(), at, "an event's list of ids"));
    id_bytes += ids.size();
    if (id_bytes > size_ || !metadata_.add_event(attr, Words(ids)))
      return corrupt(name_, at, "too many events or ids");
  }
  return {};
}

Result<void> Reader::read_features(const FileHeader& header) {
  Section entry{header.data.offset + header.data.size, sizeof(Section)};
  for (unsigned bit = 0; bit < 64; ++bit) {
    if ((header.features[0] >> bit & 1) == 0) continue;
    const auto feature = static_cast<Feature>(bit);
    if (feature == Feature::directory) {
      return fail(ErrorKind::unsupported, "one part of a recording by `perf record --threads`",
                  "join the parts with `perf inject -i FOLDER -o FILE`", name_);
    }
    Section section = entry;
    if (holds(entry))
      section = Cursor(PMUKIT_TRY(read(entry, entry.offset, "the list of sections"))).take<Section>();
    if (!holds(section)) {
      cut_short_ = true;
      break;
    }
    if (feature <= Feature::event_names)
      metadata_.add_feature(feature, PMUKIT_TRY(read(section, entry.offset, "a section")));
    entry.offset += sizeof(Section);
  }
  return {};
}

}  // namespace pmukit::perfdata
