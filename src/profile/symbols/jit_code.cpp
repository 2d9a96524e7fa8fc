// Finds the files in which a JIT compiler names its code.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "base/format.hpp"
#include "events/machine/images.hpp"
#include "events/machine/pid_namespace.hpp"
#include "profile/perfdata/kept.hpp"
#include "profile/symbols/binaries.hpp"
#include "profile/symbols/jitdump.hpp"

namespace pmukit::profile {
namespace {

/// By the start of the name of a file that the process has mapped.
constexpr std::pair<std::string_view, std::string_view> kJitRemedies[] = {
    {"libjvm.",
     "run `jcmd PID Compiler.perfmap` before it ends, or start it with "
     "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"},
    {"libnode.", "start node with --perf-basic-prof"},
    {"node", "start node with --perf-basic-prof"},
    {"libcoreclr.", "start it with DOTNET_PerfMapEnabled=1"},
    {"beam", "start erl with +JPperf true"},
    {"ruby", "start ruby with --yjit-perf"},
    {"julia", "start it with ENABLE_JITPROFILING=1"},
};

std::string_view leaf_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_jitdump(std::string_view path) {
  return leaf_of(path).starts_with("jit-") && path.ends_with(".dump");
}

/// When the running system's clock for samples showed `time`. After a suspension it is too early.
std::int64_t wall_time_in_this_boot(std::uint64_t time) {
  timespec now{};
  timespec up{};
  clock_gettime(CLOCK_REALTIME, &now);
  clock_gettime(CLOCK_BOOTTIME, &up);
  return nanoseconds(now) - nanoseconds(up) + static_cast<std::int64_t>(time & INT64_MAX >> 1);
}

}  // namespace

Binary& Binaries::jit_of(const AddressSpace& space) {
  const auto [entry, is_new] = jits_.try_emplace(&space);
  Binary& binary = entry->second;
  if (!is_new) return binary;
  binary.path = format("[JIT] tid {}", space.pid());
  binary.long_name = format("/tmp/perf-{}.map", space.pid());
  binary.remedy = "have its compiler write /tmp/perf-PID.map or a jitdump file";
  for (const Region& region : space.regions()) {
    const std::string& path = history_.images()[region.image].path;
    if (binary.symbols.empty() && is_jitdump(path)) load_jitdump(space, region, binary);
    for (const auto& [file, remedy] : kJitRemedies) {
      if (leaf_of(path).starts_with(file)) binary.remedy = remedy;
    }
  }
  if (const std::size_t at = binary.remedy.find("PID"); at != std::string::npos) {
    binary.remedy.replace(at, 3, std::to_string(space.pid()));
  }
  if (!binary.symbols.empty()) return binary;
  const int pid = static_cast<int>(space.pid());
  const std::string inside = is_alive(space) ? format("/tmp/perf-{}.map", tasks::innermost_pid(pid)) : "";
  binary.symbols = parse_jit_map(
      read_jit_file(space, format("/tmp/perf-{}.map", pid), inside, format("perf-{}.map", pid), binary));
  return binary;
}

bool Binaries::refresh_jit_code() {
  // A file is read whole, so a large one waits longer: a second for each megabyte.
  constexpr std::int64_t kNanosecondsAByte = 1000;
  const std::size_t before = outdated_jits_.size();
  for (const JitFile& known : jit_files_) {
    struct stat file {};
    const bool is_due = (recording_.written_at() - known.sought_at) / kNanosecondsAByte >= known.size;
    if (!is_due || lstat(known.path.c_str(), &file) != 0 || file.st_size == known.size) continue;
    if (auto old = jits_.extract(known.space)) {
      outdated_bytes_ += old.mapped().text.size();
      outdated_jits_.push_back(std::move(old));
    }
  }
  std::erase_if(jit_files_, [&](const JitFile& known) { return !jits_.contains(known.space); });
  return outdated_jits_.size() != before;
}

bool Binaries::is_alive(const AddressSpace& space) const {
  if (!sources_.root.empty()) return false;
  // Another process may have its pid by now, but not its mappings.
  for (const images::Region& live :
       images::regions_of(static_cast<int>(space.pid())).value_or(std::vector<images::Region>())) {
    const bool recorded = std::ranges::any_of(space.regions(), [&](const Region& region) {
      return region.start == live.start && history_.images()[region.image].path == live.path;
    });
    if (recorded) return true;
  }
  return false;
}

std::string_view Binaries::read_jit_file(const AddressSpace& space, const std::string& path,
                                         const std::string& inside, const std::string& kept_name,
                                         Binary& binary) {
  std::string found = format("{}/{}", perfdata::archived_store(recording_.name()), kept_name);
  const bool kept = exists(found);
  const int pid = static_cast<int>(space.pid());
  if (!kept) found = inside.empty() ? sources_.root + path : images::as_seen_by(pid, inside);
  struct stat file {};
  const bool is_there = lstat(found.c_str(), &file) == 0;
  jit_files_.push_back({&space, found, file.st_size, recording_.written_at()});
  if (!is_there || !S_ISREG(file.st_mode)) return {};

  // Anyone may write to /tmp, and the file outlives its process.
  if (!kept && sources_.root.empty() && !sources_.trusts_jit_files) {
    constexpr std::int64_t kSlack = 1'000'000'000;
    const bool owned = file.st_uid == 0 || file.st_uid == geteuid() || file.st_uid == recording_.owner() ||
                       (!inside.empty() && tasks::user_of(pid) == file.st_uid);
    const bool stale =
        space.since() != 0 && nanoseconds(file.st_mtim) + kSlack <
                                  std::min(wall_time(space.since()), wall_time_in_this_boot(space.since()));
    if (stale || !owned) {
      notes_.push_back(format("{} {}, so it is not used; if it is that of process {}, give --force", found,
                              stale ? "is older than its process" : "belongs to another user", pid));
      return {};
    }
  }
  Result<std::string> text = read_text_file(found, std::size_t{4} << 30);
  if (!text) notes_.push_back(text.error().message());
  if (text) files_read_.push_back({kept_name, {}, found});
  return binary.text = std::move(text).value_or("");
}

void Binaries::load_jitdump(const AddressSpace& space, const Region& marker, Binary& binary) {
  const std::string& path = history_.images()[marker.image].path;
  const JitDump dump = parse_jitdump(
      read_jit_file(space, path, is_alive(space) ? path : "", format("jit-{}.dump", space.pid()), binary));
  if (dump.loads.empty()) return;
  // The file is mapped as soon as it is made, which ties its clock to the recording's. Where nothing does,
  // the last code at an address names all its samples.
  const perf_event_attr& attr = recording_.metadata().events()[0].attr;
  constexpr std::uint64_t kLongestWarmUp = 60'000'000'000;
  const bool same_clock = attr.use_clockid != 0 && attr.clockid == CLOCK_MONOTONIC;
  const bool tied = marker.since != 0 && dump.loads[0].time - dump.opened_at < kLongestWarmUp;
  binary.loads = std::make_unique<AddressSpace>(space.pid());
  std::uint64_t time = 0;
  for (const JitDump::Load& load : dump.loads) {
    if (!dump.counts_cycles && (same_clock || tied)) {
      time = std::max(time, same_clock ? load.time : load.time - dump.opened_at + marker.since);
    }
    binary.loads->add({load.symbol.start, load.symbol.end, binary.symbols.size(), time});
    binary.symbols.push_back(load.symbol);
  }
}

const Symbol* Binary::symbol_at(std::uint64_t address, std::uint64_t time, Interval& valid) const {
  if (kernel_symbols != nullptr) return kernel_symbols->find(address);
  if (!loads) return find_symbol(symbols, address);
  Interval own;
  const Region* load = loads->find(address, time, own);
  valid = {std::max(valid.first, own.first), std::min(valid.last, own.last)};
  // The clocks may differ a little, so the first code at an address is taken to have always been there.
  if (load == nullptr && own.last != UINT64_MAX) load = loads->find(address, own.last + 1, own);
  return load == nullptr ? nullptr : &symbols[load->offset];
}

}  // namespace pmukit::profile
