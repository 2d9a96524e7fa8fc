#include "profile/perfdata/encoder.hpp"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "profile/perfdata/marks.hpp"

namespace pmukit::perfdata {
namespace {

void put_padded_id(std::string& out, std::string_view id) {
  out.append(id).append(kLargestBuildId - id.size(), '\0');
}

}  // namespace

void put_record(std::string& out, std::uint32_t type, std::uint16_t misc, std::string_view body) {
  put(out,
      perf_event_header{type, misc, static_cast<std::uint16_t>(sizeof(perf_event_header) + body.size())});
  out += body;
}

void Encoder::finish(std::uint32_t type, std::uint16_t misc, std::string body, std::uint64_t time) {
  const auto field = [&](std::uint64_t bit, std::uint64_t value) {
    if ((sample_type_ & bit) != 0) put(body, value);
  };
  field(PERF_SAMPLE_TID, 0);
  field(PERF_SAMPLE_TIME, time);
  field(PERF_SAMPLE_ID, id_);
  field(PERF_SAMPLE_STREAM_ID, id_);
  field(PERF_SAMPLE_CPU, 0);
  field(PERF_SAMPLE_IDENTIFIER, id_);
  put_record(out_, type, misc, body);
}

void Encoder::map(const MapRecord& map, std::uint64_t time) {
  std::uint16_t misc = map.pid == kKernelPid ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
  if ((map.protection & PROT_EXEC) == 0) misc |= PERF_RECORD_MISC_MMAP_DATA;
  std::string body;
  put(body, map.pid, map.tid, map.start, map.size, map.offset);
  if (const std::string_view id = map.build_id.substr(0, kLargestBuildId); !id.empty()) {
    misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
    put(body, static_cast<std::uint32_t>(id.size()));
    put_padded_id(body, id);
  } else {
    put(body, major(map.device), minor(map.device), map.inode, std::uint64_t{0});
  }
  put(body, map.protection, map.flags);
  put_text(body, map.path.substr(0, 4095));  // perf's buffers hold PATH_MAX.
  finish(PERF_RECORD_MMAP2, misc, std::move(body), time);
}

void Encoder::comm(const CommRecord& comm, std::uint64_t time, bool exec) {
  std::string body;
  put(body, comm.pid, comm.tid);
  put_text(body, comm.name.substr(0, 15));
  finish(PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0, std::move(body), time);
}

void Encoder::fork(const ForkRecord& fork, std::uint64_t time) {
  std::string body;
  put(body, fork.pid, fork.parent_pid, fork.tid, fork.parent_tid, time);
  finish(PERF_RECORD_FORK, 0, std::move(body), time);
}

void Encoder::kernel_symbol(const KernelSymbolRecord& symbol) {
  std::string body;
  put(body, symbol.start, symbol.size, std::uint16_t{PERF_RECORD_KSYMBOL_TYPE_OOL},
      std::uint16_t{symbol.removed});
  put_text(body, symbol.name);
  finish(PERF_RECORD_KSYMBOL, 0, std::move(body), 0);
}

void Encoder::sample(const Sample& sample, std::uint16_t misc, std::span<const std::uint64_t> chain) {
  std::string body;
  put(body, id_, sample.ip, sample.pid, sample.tid, sample.time, sample.cpu, std::uint32_t{0}, sample.period,
      std::uint64_t{chain.size()});
  body.append(reinterpret_cast<const char*>(chain.data()), chain.size_bytes());
  put_record(out_, PERF_RECORD_SAMPLE, misc, body);
}

void Encoder::gap(std::string_view text) {
  std::string body;
  put(body, kUpdateGap, id_);
  put_text(body, text.substr(0, 4095));
  put_record(out_, kEventUpdateRecord, 0, body);
}

void Encoder::lost(std::uint64_t count) {
  std::string body;
  put(body, id_, count);
  finish(PERF_RECORD_LOST, 0, std::move(body), 0);
}

void Encoder::lost_samples(std::uint64_t count) {
  std::string body;
  put(body, count);
  finish(PERF_RECORD_LOST_SAMPLES, 0, std::move(body), 0);
}

void put_build_id(std::string& out, std::string_view path, std::string_view id, bool of_kernel) {
  id = id.substr(0, kLargestBuildId);
  std::string body;
  put(body, kKernelPid);  // The host, as opposed to a guest.
  put_padded_id(body, id);
  put(body, static_cast<std::uint32_t>(id.size()));
  put_text(body, path);
  put_record(out, kBuildIdRecord,
             kMiscBuildIdSize | (of_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER), body);
}

std::string text_feature(std::string_view text) {
  std::string out;
  put_sized_text(out, text);
  return out;
}

std::string command_line_feature(std::span<const std::string> words) {
  std::string out;
  put(out, static_cast<std::uint32_t>(words.size()));
  for (const std::string& word : words) put_sized_text(out, word);
  return out;
}

std::string event_names_feature(std::span<const EventType> events) {
  std::string out;
  put(out, static_cast<std::uint32_t>(events.size()), static_cast<std::uint32_t>(sizeof(perf_event_attr)));
  for (const EventType& event : events) {
    put(out, event.attr, static_cast<std::uint32_t>(event.ids.size()));
    put_sized_text(out, event.name);
    for (const std::uint64_t id : event.ids) put(out, id);
  }
  return out;
}

}  // namespace pmukit::perfdata
