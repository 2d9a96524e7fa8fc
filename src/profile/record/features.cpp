#include "profile/record/features.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <bit>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/images.hpp"
#include "profile/perfdata/encoder.hpp"
#include "profile/record/clock.hpp"

namespace pmukit::record {
namespace {

using perfdata::put;

/// It is empty, and has `perf report` show branches.
constexpr auto kBranchStackFeature = perfdata::Feature{15};
/// One moment on the samples' clock and as the time of day.
constexpr auto kClockDataFeature = perfdata::Feature{29};

void put_string(std::string& out, std::string_view text) { out.append(text).append(1, '\0'); }

Result<void> put_trace_files(std::string& out, std::span<const std::string> paths) {
  for (const std::string& text : PMUKIT_TRY(images::trace_files(paths))) {
    put(out, std::uint64_t{text.size()});
    out += text;
  }
  return {};
}

/// The layout is that of the start of a trace.dat file, version 6.
Result<std::string> tracing_data(std::span<const std::string> tracepoints) {
  std::string out = "\x17\x08\x44tracing";
  put_string(out, "0.6");
  put(out, std::endian::native == std::endian::big, std::uint8_t{sizeof(long)},
      static_cast<std::uint32_t>(getpagesize()));
  for (const std::string header : {"header_page", "header_event"}) {
    put_string(out, header);
    PMUKIT_TRY(put_trace_files(out, {&header, 1}));
  }
  std::map<std::string_view, std::vector<std::string>> formats;
  for (const std::string& name : tracepoints) {
    const auto [subsystem, event] = cut(name, ':');
    formats[subsystem].push_back(format("{}/{}/format", subsystem, event));
  }
  put(out, std::uint32_t{0}, static_cast<std::uint32_t>(formats.size()));  // None of ftrace's own.
  for (const auto& [subsystem, paths] : formats) {
    put_string(out, subsystem);
    put(out, static_cast<std::uint32_t>(paths.size()));
    PMUKIT_TRY(put_trace_files(out, paths));
  }
  put(out, std::uint32_t{0}, std::uint32_t{0},
      std::uint64_t{0});  // No symbols, printk formats or task names.
  return out;
}

}  // namespace

Result<perfdata::Features> describe_recording(const Machine& machine,
                                              std::span<const std::string> command_line,
                                              const Sampler& sampler) {
  using perfdata::Feature;
  using perfdata::text_feature;
  utsname system{};
  uname(&system);
  perfdata::Features features = {{Feature::hostname, text_feature(system.nodename)},
                                 {Feature::os_release, text_feature(system.release)},
                                 {Feature::arch, text_feature(system.machine)},
                                 {Feature::command_line, perfdata::command_line_feature(command_line)}};
  const CpuIdentity& cpu = machine.cpu();
  if (const std::string& name = cpu.brand.empty() ? cpu.id : cpu.brand; !name.empty())
    features[Feature::cpu_description] = text_feature(name);
  const CpuList online = PMUKIT_TRY(Result<CpuList>(machine.online()));
  put(features[Feature::cpu_count], static_cast<std::uint32_t>(online.back() + 1),
      static_cast<std::uint32_t>(online.size()));
  if (!sampler.tracepoints().empty())
    features[Feature::tracing_data] = PMUKIT_TRY(tracing_data(sampler.tracepoints()));
  for (const perfdata::EventType& event : sampler.events()) {
    if (event.attr.branch_sample_type != 0) features[kBranchStackFeature];
  }
  if (const perf_event_attr& attr = sampler.events().back().attr; attr.use_clockid != 0) {
    constexpr std::uint32_t kVersion = 1;
    put(features[kClockDataFeature], kVersion, attr.clockid, nanoseconds_on(CLOCK_REALTIME),
        nanoseconds_on(attr.clockid));
  }
  return features;
}

}  // namespace pmukit::record
