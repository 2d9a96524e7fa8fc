#include <sys/mman.h>

#include <cstdlib>

#include "base/file.hpp"
#include "profile/aggregate/rows.hpp"
#include "profile/export/export.hpp"
#include "profile/perfdata/build_id.hpp"
#include "profile/perfdata/cursor.hpp"
#include "profile/perfdata/encoder.hpp"
#include "profile/symbols/jitdump.hpp"
#include "support/scratch.hpp"

namespace {

using namespace pmukit;

/// Puts records behind the start of a stream, whose event takes its layout from the first bytes. Few random
/// files would get that far.
std::string as_stream(std::string_view bytes) {
  perfdata::Cursor cursor(bytes);
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.sample_type = cursor.take<std::uint32_t>();
  attr.read_format = cursor.take<std::uint8_t>();
  attr.sample_regs_user = cursor.take<std::uint16_t>();
  attr.sample_id_all = 1;
  attr.branch_sample_type = attr.read_format >> 7 != 0 ? PERF_SAMPLE_BRANCH_CALL_STACK : 0;
  std::string body;
  perfdata::put(body, attr, std::uint64_t{1});
  std::string stream;
  perfdata::put(stream, perfdata::kMagic, perfdata::kStreamHeaderSize);
  perfdata::put_record(stream, perfdata::kAttrRecord, 0, body);
  while (!cursor.rest().empty()) {
    const auto type = cursor.take<std::uint8_t>();
    const auto misc = cursor.take<std::uint16_t>();
    const std::size_t size = cursor.take<std::uint8_t>();
    perfdata::put_record(stream, type % 96U, misc, cursor.bytes(std::min(size, cursor.rest().size())));
  }
  return stream;
}

void report_on(std::string_view bytes) {
  static const test::Scratch kEmpty;
  Fd file(memfd_create("recording", 0));
  if (!write_all(file.get(), bytes, "recording")) std::abort();
  Result<perfdata::Reader> reader = perfdata::Reader::open(std::move(file), "recording");
  if (!reader) return;
  profile::Profile profile{{.keys = {profile::Key::symbol, profile::Key::comm}, .stacks = true}};
  const auto stream = profile::SampleStream::open(
      std::move(*reader), profile.frames,
      {.in_time_order = bytes.size() % 2 == 0, .sources = {kEmpty.path(), "/dev/null"}});
  if (const Result<void> added = stream ? profile.add(**stream) : Result<void>(fail(stream.error()));
      !added) {
    if (added.error().cause.find("offset") == std::string::npos) std::abort();
    return;
  }
  constexpr profile::EventId kFirst{};
  std::uint64_t samples = 0;
  const auto rows = tabulate(profile, kFirst, {});
  for (const profile::Row& row : *rows) samples += row.self.samples;
  if (samples != profile.events[kFirst].total.samples) std::abort();
  const std::vector<profile::StackId> stacks = profile.select_stacks(kFirst, {});
  static_cast<void>(to_folded(profile, stacks, &profile::Weight::samples));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  report_on(bytes.starts_with("PERFILE2") ? std::string(bytes) : as_stream(bytes));
  static_cast<void>(profile::parse_jit_map(bytes));
  static_cast<void>(profile::parse_jitdump(bytes));
  static_cast<void>(profile::parse_go_functions(bytes, 0x1000));
  static_cast<void>(profile::TimeRange::parse(bytes));
  perfdata::Metadata().add_feature(perfdata::Feature::tracing_data, bytes);
  static_cast<void>(profile::parse_kallsyms(bytes));
  profile::SortedKallsyms sorted(bytes);
  for (const std::uint64_t address : {std::uint64_t{1}, std::uint64_t{0xffffffff81000010}, UINT64_MAX})
    static_cast<void>(sorted.empty() || sorted.find(address) != nullptr);
  static_cast<void>(perfdata::build_id_in_image(bytes));
  return 0;
}
