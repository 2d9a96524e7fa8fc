#include "cli/report/recording/recording_flags.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>

#include "base/format.hpp"
#include "base/rank.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit::commands {

void RecordingFlags::add_files(cli::Options& options) {
  options.option("-i,--input", "FILE", inputs, "The recording: perf.data by default, - for standard input");
  options.option("-o,--output", "FILE", output, "Write here, not to standard output");
  options.flag("-q,--quiet", quiet, "Print no notes");
}

void RecordingFlags::add_filters(cli::Options& options) {
  options.option("-S,--symbols", "LIST", symbols_, "Only these functions; * and ? match anything");
  options.option("-d,--dsos", "LIST", dsos_, "Only these programs and libraries");
  options.option("-c,--comms", "LIST", comms_, "Only threads of these names");
  options.option("--pid", "LIST", pids_, "Only these processes");
  options.option("--tid", "LIST", tids_, "Only these threads");
  options.option("-C,--cpu", "LIST", cpus_, "Only these CPUs, such as 0-3,8");
  options.option("--time", "START,END", time_,
                 "Only this part: seconds from the start, percentages or timestamps");
}

void RecordingFlags::add_symbols(cli::Options& options) {
  options.option("--symfs", "DIR", stream.sources.root, "Look for binaries under this folder");
  options.option("--kallsyms", "FILE", stream.sources.kallsyms, "The recorded kernel's /proc/kallsyms");
  options.flag("--debuginfod", stream.sources.fetches,
               "Fetch debug files from the servers in $DEBUGINFOD_URLS");
  options.flag("-f,--force", stream.sources.trusts_jit_files, "Use a JIT map whatever its owner and age");
  options.flag("--no-demangle", no_demangle_, "Show C++ and Rust names as the linker has them");
}

void RecordingFlags::add_inlines(cli::Options& options) {
  options.flag("--inline", ignored_, "Inlined functions are frames (default)");
  options.flag("--no-inline", no_inline_, "Inlined code counts as the function that holds it");
}

Result<void> RecordingFlags::finish() {
  if (inputs.empty()) inputs = {"perf.data"};
  inputs = PMUKIT_TRY(expand_input_names(inputs));
  if (inputs.size() > 1) stream.sources.pool = std::make_shared<profile::ElfPool>();
  frames = {profile::Patterns(symbols_), profile::Patterns(dsos_)};
  profile::SampleFilter& filter = stream.filter;
  filter.comms = profile::Patterns(comms_);
  filter.pids = PMUKIT_TRY(tasks::parse_ids(pids_, "--pid"));
  filter.tids = PMUKIT_TRY(tasks::parse_ids(tids_, "--tid"));
  if (cpus_) filter.cpus = PMUKIT_TRY(parse_cpu_list(*cpus_));
  if (time_) filter.time = PMUKIT_TRY(profile::TimeRange::parse(*time_));
  stream.naming.demangle = !no_demangle_;
  stream.naming.inlines = stream.naming.inlines && !no_inline_;

  if (stream.sources.fetches && std::getenv("DEBUGINFOD_URLS") == nullptr) {
    return fail(ErrorKind::usage, "--debuginfod has no server to ask", "name one in DEBUGINFOD_URLS");
  }
  // elfutils keeps each debug file open.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  return {};
}

Result<std::string> RecordingFlags::only_input() const {
  if (inputs.size() == 1) return inputs[0];
  return fail(ErrorKind::usage, "more than one recording is named, and only a report of samples merges them",
              format("give one, such as -i {}", inputs[0]));
}

Result<OutputFile> RecordingFlags::claim_output(OutputMode mode, const std::string& also_read) const {
  std::vector<std::string> read = inputs;
  read.insert(read.end(), {also_read, stream.sources.kallsyms});
  return OutputFile::claim(output, {.kind = OutputKind::report, .mode = mode, .inputs = std::move(read)});
}

Result<std::unique_ptr<profile::SampleStream>> RecordingFlags::open(const std::string& path,
                                                                    profile::Frames& names) const {
  if (path == "-" && isatty(STDIN_FILENO) != 0) {
    return fail(ErrorKind::usage, "standard input is a terminal", "pipe a recording in, or name its file");
  }
  return profile::SampleStream::open(PMUKIT_TRY(perfdata::Reader::open(path)), names, stream);
}

void RecordingFlags::say(std::span<const std::string> notes) const {
  if (quiet) return;
  for (const std::string& note : notes) cli::say(note);
}

std::string describe_header(const profile::SampleStream& stream) {
  using perfdata::Feature;
  constexpr std::pair<std::string_view, Feature> kLines[] = {{"hostname", Feature::hostname},
                                                             {"os release", Feature::os_release},
                                                             {"perf version", Feature::version},
                                                             {"arch", Feature::arch},
                                                             {"nrcpus online", Feature::cpu_count},
                                                             {"cpudesc", Feature::cpu_description},
                                                             {"cpuid", Feature::cpu_id},
                                                             {"total memory", Feature::memory_size},
                                                             {"cmdline", Feature::command_line}};
  std::string text = "# ========\n";
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!value.empty()) append(text, "# {} : {}\n", name, utf8::printable(value));
  };
  for (const auto& [name, feature] : kLines) add(name, stream.recording().metadata().text(feature));
  for (const perfdata::EventType& event : stream.events()) {
    const perf_event_attr& attr = event.attr;
    add("event", format("name = {}, type = {}, config = {:#x}, {} = {}", event.name, attr.type, attr.config,
                        attr.freq != 0 ? "sample_freq" : "sample_period", attr.sample_period));
  }
  if (const profile::Interval& times = stream.sample_times();
      times.first <= times.last && stream.require(PERF_SAMPLE_TIME)) {
    const auto seconds = [](std::uint64_t time) {
      return format("{}.{:06}", time / 1'000'000'000, time % 1'000'000'000 / 1000);
    };
    add("time of first sample", seconds(times.first));
    add("time of last sample", seconds(times.last));
    add("sample duration", format("{:.3f} ms", static_cast<double>(times.last - times.first) / 1e6));
  }
  return text + "# ========\n#\n";
}

}  // namespace pmukit::commands
