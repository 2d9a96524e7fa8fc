#include "pmukit/samples.hpp"

#include <unordered_map>

#include "profile/stream/sample_stream.hpp"

namespace pmukit {

struct __attribute__((visibility("hidden"))) SampleReader::State {
  bool stacks = false;
  profile::Frames frames;
  std::unique_ptr<profile::SampleStream> stream;
  std::unordered_map<const profile::Location*, CodeLocation> locations;
  Sample sample;

  const CodeLocation* publish(const profile::Location& location) {
    CodeLocation& code = locations[&location];
    if (!code.frames.empty()) return &code;
    code = {location.binary->path, location.address};
    for (const profile::FrameId id : location.frames) {
      code.frames.push_back({frames.symbol(id),
                             frames.source(id) == profile::kUnknown ? "" : frames.source(id),
                             frames[id].inlined});
    }
    return &code;
  }

  void copy_fields(const profile::Sample& from) {
    const bool is_switch = from.kind != profile::Sample::Kind::sample;
    const auto recorded = [&](std::uint64_t field, auto value) {
      return from.event->has(field) ? std::optional(value) : std::nullopt;
    };
    const auto sampled = [&](std::uint64_t field, std::uint64_t value) {
      return recorded(is_switch ? 0 : field, value);
    };
    sample = {static_cast<Sample::Kind>(from.kind),
              from.event->name,
              is_switch ? 0 : from.period,
              frames.names[from.comm],
              recorded(PERF_SAMPLE_TID, from.pid),
              recorded(PERF_SAMPLE_TID, from.tid),
              recorded(PERF_SAMPLE_CPU, from.cpu),
              recorded(PERF_SAMPLE_TIME, from.time),
              sampled(PERF_SAMPLE_IP, from.ip),
              sampled(PERF_SAMPLE_ADDR, from.address),
              sampled(PERF_SAMPLE_PHYS_ADDR, from.physical_address),
              sampled(PERF_SAMPLE_WEIGHT_TYPE, from.weight),
              sampled(PERF_SAMPLE_DATA_SRC, from.data_source),
              std::move(sample.stack),
              std::move(sample.branches),
              from.raw};
    sample.stack.clear();
    sample.branches.clear();
  }

  void locate_code(const profile::Sample& from) {
    if (stacks) {
      for (const profile::StackEntry& entry : stream->stack())
        sample.stack.push_back(publish(*entry.code.location));
    } else {
      sample.stack.push_back(publish(stream->location()));
    }
    for (std::size_t i = 0; i < from.branches.size(); ++i) {
      const perfdata::BranchStack::Entry branch = from.branches[i];
      sample.branches.push_back(
          {publish(stream->locate_code(branch.from)), publish(stream->locate_code(branch.to))});
      if (branch.mispredicted() || branch.predicted())
        sample.branches.back().mispredicted = branch.mispredicted();
      if (branch.cycles() != 0) sample.branches.back().cycles = branch.cycles();
    }
  }
};

SampleReader::SampleReader(std::unique_ptr<State> state) : state_(std::move(state)) {}
SampleReader::SampleReader(SampleReader&&) noexcept = default;
SampleReader& SampleReader::operator=(SampleReader&&) noexcept = default;
SampleReader::~SampleReader() = default;

Result<SampleReader> SampleReader::open(const std::string& path, const SampleOptions& options) {
  auto state = std::make_unique<State>();
  state->stacks = options.stacks;
  perfdata::Reader recording = PMUKIT_TRY(perfdata::Reader::open(path));
  state->stream =
      PMUKIT_TRY(profile::SampleStream::open(std::move(recording), state->frames,
                                             {.in_time_order = true,
                                              .switches = options.switches,
                                              .naming = {options.lines, options.demangle, options.inlines},
                                              .sources = {options.symfs, options.kallsyms}}));
  return SampleReader(std::move(state));
}

Result<const Sample*> SampleReader::next() {
  const profile::Sample* sample = state_->stream->next();
  if (sample == nullptr) {
    PMUKIT_TRY(state_->stream->status());
    return nullptr;
  }
  state_->copy_fields(*sample);
  if (sample->kind == profile::Sample::Kind::sample) state_->locate_code(*sample);
  return &state_->sample;
}

const std::vector<std::string>& SampleReader::notes() const { return state_->stream->notes(); }

}  // namespace pmukit
