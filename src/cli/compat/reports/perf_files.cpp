// What perf says and does about a recording as a file: `evlist`, `report --stats` and `inject`.
#include <unistd.h>

#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/compat/reports/readers.hpp"
#include "profile/perfdata/encoder.hpp"
#include "profile/perfdata/writer.hpp"

namespace pmukit::commands {
namespace {

// In the order of their numbers or bits, as <linux/perf_event.h> and perf.data's description have them.
constexpr std::string_view kKernelRecordNames =
    "NONE MMAP LOST COMM EXIT THROTTLE UNTHROTTLE FORK READ SAMPLE MMAP2 AUX ITRACE_START LOST_SAMPLES "
    "SWITCH "
    "SWITCH_CPU_WIDE NAMESPACES KSYMBOL BPF_EVENT CGROUP TEXT_POKE AUX_OUTPUT_HW_ID CALLCHAIN_DEFERRED";
constexpr std::string_view kToolRecordNames =
    "ATTR EVENT_TYPE TRACING_DATA BUILD_ID FINISHED_ROUND ID_INDEX AUXTRACE_INFO AUXTRACE AUXTRACE_ERROR "
    "THREAD_MAP "
    "CPU_MAP STAT_CONFIG STAT STAT_ROUND EVENT_UPDATE TIME_CONV FEATURE COMPRESSED FINISHED_INIT";
constexpr std::string_view kSampleFieldNames =
    "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER WEIGHT "
    "DATA_SRC "
    "IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT";

std::string record_name(std::uint32_t type) {
  const bool of_tool = type >= perfdata::kAttrRecord;
  const std::vector<std::string_view> names = split(of_tool ? kToolRecordNames : kKernelRecordNames, ' ');
  const std::uint32_t index = of_tool ? type - perfdata::kAttrRecord : type;
  return index < names.size() ? std::string(names[index]) : format("TYPE_{}", type);
}

std::string describe_attr(const perf_event_attr& attr) {
  std::vector<std::string_view> fields;
  const std::vector<std::string_view> names = split(kSampleFieldNames, ' ');
  for (std::size_t bit = 0; bit < names.size(); ++bit) {
    if ((attr.sample_type >> bit & 1) != 0) fields.push_back(names[bit]);
  }
  std::string text = format(
      "type: {}, size: {}, config: {}, {{ sample_period, sample_freq }}: {}, sample_type: {}", attr.type,
      attr.size, attr.config == 0 ? "0" : hex(attr.config), attr.sample_period, join(fields, "|"));
  const std::pair<std::string_view, std::uint64_t> bits[] = {
      {"disabled", attr.disabled},         {"inherit", attr.inherit},
      {"exclude_user", attr.exclude_user}, {"exclude_kernel", attr.exclude_kernel},
      {"exclude_hv", attr.exclude_hv},     {"freq", attr.freq},
      {"precise_ip", attr.precise_ip},     {"exclude_guest", attr.exclude_guest}};
  for (const auto& [name, value] : bits) {
    if (value != 0) append(text, ", {}: {}", name, value);
  }
  return text;
}

/// Those of the header, and with `of_samples` those of the binaries that the samples fell in.
Result<std::string> build_id_records(profile::SampleStream& stream, bool of_samples) {
  auto ids = stream.recording().metadata().build_ids;
  std::set<const profile::Binary*> binaries;
  while (of_samples && stream.next() != nullptr) {
    for (const profile::StackEntry& entry : stream.stack()) binaries.insert(entry.code.location->binary);
  }
  PMUKIT_TRY(stream.status());
  for (const profile::Binary* binary : binaries) {
    if (binary->elf && !binary->elf->build_id().empty())
      ids.try_emplace(binary->path, binary->elf->build_id());
  }
  std::string records;
  for (const auto& [path, id] : ids)
    perfdata::put_build_id(records, path, id,
                           path == perfdata::kKernelName || path.find(".ko") != std::string::npos);
  return records;
}

Result<void> copy_records(const profile::SampleStream& stream, perfdata::Writer& writer) {
  constexpr std::size_t kBlockSize = std::size_t{1} << 20;
  perfdata::RecordStream records = stream.all_records();
  std::string block;
  for (perfdata::Record record; records.next(record);) {
    // The writer describes the recording itself.
    const bool describes = record.type == perfdata::kAttrRecord || record.type == perfdata::kFeatureRecord ||
                           record.type == perfdata::kBuildIdRecord;
    if (!describes) perfdata::put_record(block, record.type, record.misc, record.body);
    if (block.size() >= kBlockSize) PMUKIT_TRY(writer.append(std::exchange(block, {})));
  }
  PMUKIT_TRY(records.status());
  return writer.append(block);
}

Result<void> refuse_traces(const profile::SampleStream& stream) {
  perfdata::RecordStream records = stream.all_records();
  for (perfdata::Record record; records.next(record);) continue;
  if (records.trace_bytes() == 0) return {};
  return fail(ErrorKind::unsupported, "it has a hardware trace, which a copy would lose", "use perf itself",
              stream.recording().name());
}

}  // namespace

Result<std::string> count_records(const profile::SampleStream& stream) {
  perfdata::RecordStream records = stream.all_records();
  std::map<std::uint32_t, std::uint64_t> by_type;
  std::map<const perfdata::EventType*, std::uint64_t> by_event;
  for (perfdata::Record record; records.next(record);) {
    ++by_type[record.type];
    if (record.type == PERF_RECORD_SAMPLE) ++by_event[stream.recording().metadata().event_of(record)];
  }
  PMUKIT_TRY(records.status());
  if (records.compressed_records() != 0) by_type[perfdata::kCompressedRecord] = records.compressed_records();
  std::uint64_t total = 0;
  for (const auto& [type, count] : by_type) total += count;
  std::string text = format("\nAggregated stats:\n{:>20} events: {:10}\n", "TOTAL", total);
  for (const auto& [type, count] : by_type) {
    append(text, "{:>20} events: {:10}  ({:4.1f}%)\n", record_name(type), count,
           100 * static_cast<double>(count) / static_cast<double>(total));
  }
  for (const auto& [event, count] : by_event) {
    if (event != nullptr)
      append(text, "{} stats:\n{:>20} events: {:10}\n", utf8::printable(event->name), "SAMPLE", count);
  }
  return text;
}

Result<int> run_perf_evlist(CommandLine& line) {
  PMUKIT_TRY(limit_operands(line, 0));
  pass_piped_input(line);
  const RecordingFlags flags = PMUKIT_TRY(recording_flags_of(line));
  profile::Frames frames;
  const auto stream = PMUKIT_TRY(flags.open(flags.inputs.back(), frames));
  std::string text;
  for (const perfdata::EventType& event : stream->events()) {
    if (event.is_tracker() && stream->events().size() > 1 && !line.has("--verbose")) continue;
    text += utf8::printable(event.name);
    if (line.has("--verbose")) {
      text += ": " + describe_attr(event.attr);
    } else if (line.has("--freq")) {
      append(text, ": sample_{}={}", event.attr.freq != 0 ? "freq" : "period", event.attr.sample_period);
    }
    text += '\n';
  }
  PMUKIT_TRY(cli::print(text));
  return 0;
}

Result<int> run_perf_inject(CommandLine& line) {
  PMUKIT_TRY(limit_operands(line, 0));
  if (!line.has("--input")) line.pass("--input", "-");
  const RecordingFlags flags = PMUKIT_TRY(recording_flags_of(line));
  OutputFile output = PMUKIT_TRY(OutputFile::claim(line.value("--output").value_or("-"),
                                                   {.kind = OutputKind::recording, .inputs = flags.inputs}));
  if (isatty(output.fd()) != 0) return fail(ErrorKind::usage, "a recording is binary", "name a file with -o");
  profile::Frames frames;
  const auto stream = PMUKIT_TRY(flags.open(flags.inputs.back(), frames));
  PMUKIT_TRY(refuse_traces(*stream));
  const bool adds_ids = line.has("--build-ids") || line.has("--mmap2-buildids") ||
                        line.has("--buildid-all") || line.has("--mmap2-buildid-all");
  std::string ids = PMUKIT_TRY(build_id_records(*stream, adds_ids));
  flags.say(stream->notes());

  std::vector<perfdata::EventType> events = stream->events();
  for (perfdata::EventType& event : events) event.attr.size = sizeof event.attr;
  perfdata::Features features = stream->recording().metadata().sections;
  features.erase(perfdata::Feature::build_ids);
  perfdata::Writer writer =
      PMUKIT_TRY(perfdata::Writer::create(std::move(output), events, std::move(features)));
  PMUKIT_TRY(writer.commit());
  PMUKIT_TRY(copy_records(*stream, writer));
  PMUKIT_TRY(writer.finish(std::move(ids)));
  return 0;
}

}  // namespace pmukit::commands
