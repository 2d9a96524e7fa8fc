#include <sys/mman.h>

#include <cstring>

#include "count/regions/marker_file.hpp"
#include "support/result.hpp"

// A program can scribble on the file of regions. The input is such damage to a sound file: for each nine
// bytes, which word, and its new value.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pmukit;
  using namespace pmukit::count;
  static const MarkerRequest request{
      .query = {.events = {"page-faults"}, .metrics = {"twice=2*page\\-faults"}}};
  static const Platform platform = test::must(Platform::open({.counting = true}));
  static const Resolved resolved = test::must(request.resolve(platform));

  constexpr std::size_t kWords = 256;
  constexpr std::size_t kBytes = kWords * sizeof(std::uint64_t);
  void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MarkerWriter writer{Mapping(memory, kBytes)};
  const std::span<std::uint64_t> file(static_cast<std::uint64_t*>(memory), kWords);
  const std::vector<std::uint64_t> start = marker_file_start(request);
  std::ranges::copy(start, file.begin());

  RegionNames names;
  const RegionIndex outer = names.add(kNoRegion, "solve");
  const Totals totals(resolved);
  writer.add_note("a note");
  writer.add_outcome({}, {.opened = 1});
  writer.add_region(resolved, 0, {.thread = 1}, names, names.add(outer, "fill"), kNoRegion)
      .end_call(1, {}, totals);
  writer.add_region(resolved, 1, {.thread = 2}, names, names.add(kNoRegion, "fill"), outer)
      .end_call(2, {}, totals);
  for (std::size_t at = 0; at + 9 <= size; at += 9) std::memcpy(&file[data[at]], data + at + 1, 8);

  static_cast<void>(writer.request());
  MarkerContents contents = parse_marker_records(file.subspan(start.size()), resolved);
  std::vector<OutputIndex> outputs;
  for (const Output& output : resolved.outputs) outputs.push_back(resolved.outputs.index_of(output));
  static_cast<void>(summarize(resolved, contents.findings, outputs, std::move(contents.names),
                              std::move(contents.threads)));
  return 0;
}
