#include "profile/stream/sample_stream.hpp"

#include <zstd.h>

#include "base/format.hpp"
#include "profile/perfdata/marks.hpp"
#include "profile/stream/event_names.hpp"

namespace pmukit::profile {
namespace {

using perfdata::EventType;
using perfdata::Record;

perfdata::Inflate zstd_inflater() {
  const std::shared_ptr<ZSTD_DStream> stream(ZSTD_createDStream(), ZSTD_freeDStream);
  return [stream](std::string_view& input, std::span<char> output) -> std::optional<std::size_t> {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    if (ZSTD_isError(ZSTD_decompressStream(stream.get(), &out, &in)) != 0) return std::nullopt;
    input.remove_prefix(in.pos);
    return out.pos;
  };
}

/// Without times on every record, their order in the file stands in.
bool has_times(const EventType& event) {
  return event.attr.sample_id_all != 0 && event.has(PERF_SAMPLE_TIME);
}

/// A record of no known event is laid out as the first's are.
const EventType& layout_of(const perfdata::Metadata& metadata, const Record& record) {
  const EventType* event = metadata.event_of(record);
  return event != nullptr ? *event : metadata.events()[0];
}

std::uint64_t time_of(const EventType& event, const Record& record, std::uint64_t position) {
  return has_times(event) ? perfdata::record_time(event.attr, record) : position;
}

bool is_wall_clock(const EventType& event) { return event.name.starts_with(perfdata::kWallClockEvent); }

/// When the span of time began that a wall-clock sample stands for.
std::uint64_t start_of(const perfdata::Sample& sample) {
  return sample.time - std::min(sample.time, sample.period);
}

bool admits(const std::vector<int>& list, std::uint32_t value) {
  return list.empty() || std::find(list.begin(), list.end(), static_cast<int>(value)) != list.end();
}

}  // namespace

SampleStream::SampleStream(perfdata::Reader recording, Frames& frames, StreamOptions options)
    : recording_(std::move(recording)),
      frames_(frames),
      options_(std::move(options)),
      history_(frames.names),
      binaries_(recording_, history_, options_.sources, notes_),
      resolver_(binaries_, frames, options_.naming),
      records_(recording_.records(zstd_inflater())) {}

Result<std::unique_ptr<SampleStream>> SampleStream::open(perfdata::Reader recording, Frames& frames,
                                                         StreamOptions options) {
  const SymbolSources& sources = options.sources;
  if (!sources.root.empty() && !is_folder(sources.root)) {
    return fail(ErrorKind::bad_input, "not a folder", "name the root of a tree of binaries", sources.root);
  }
  if (!sources.kallsyms.empty() && !exists(sources.kallsyms)) {
    return fail(ErrorKind::bad_input, "no such file", "name a copy of /proc/kallsyms", sources.kallsyms);
  }
  std::unique_ptr<SampleStream> stream(new SampleStream(std::move(recording), frames, std::move(options)));
  PMUKIT_TRY(stream->read_history());
  const SampleFilter& filter = stream->options_.filter;
  if (!filter.cpus.empty()) PMUKIT_TRY(stream->require(PERF_SAMPLE_CPU));
  if (filter.time.start || filter.time.end) PMUKIT_TRY(stream->require(PERF_SAMPLE_TIME));
  stream->selected_times_ = filter.time.within(stream->sample_times_);
  return stream;
}

Result<void> SampleStream::require(perf_event_sample_format field) const {
  for (const EventType& event : events()) {
    if (event.is_tracker() || (field == PERF_SAMPLE_TIME ? has_times(event) : event.has(field))) continue;
    return fail(ErrorKind::usage,
                format("its samples have no {}", field == PERF_SAMPLE_TIME ? "times" : "CPU"),
                "record with `pmukit record`, or `perf record -T --sample-cpu`", recording_.name());
  }
  return {};
}

bool SampleStream::wants(const Record& record) const {
  return record.type == PERF_RECORD_SAMPLE ||
         (options_.switches &&
          (record.type == PERF_RECORD_SWITCH || record.type == PERF_RECORD_SWITCH_CPU_WIDE));
}

perfdata::RecordStream SampleStream::all_records() const { return recording_.records(zstd_inflater()); }

Result<perfdata::Losses> SampleStream::survey(perfdata::RecordStream& records) {
  perfdata::Metadata& metadata = recording_.metadata();
  perfdata::Losses losses;
  std::uint64_t position = position_;
  bool seen_kernel = false;
  perfdata::Sample span;
  for (Record record; records.next(record);) {
    ++position;
    if (record.type >= perfdata::kAttrRecord) {
      if (!metadata.add_record(record)) return records.refuse(record, "a malformed description");
      if (!events().empty()) losses.add(record, events()[0]);
      continue;
    }
    if (events().empty()) return records.refuse(record, "a record before any event");
    const EventType& event = layout_of(metadata, record);
    const std::uint64_t time = time_of(event, record, position);
    history_.add_time(time);
    if (wants(record)) {
      sample_times_ = {std::min(sample_times_.first, time), std::max(sample_times_.last, time)};
      if (is_wall_clock(event) && record.type == PERF_RECORD_SAMPLE &&
          decode_sample(event.attr, record.body, span))
        sample_times_.first = std::min(sample_times_.first, start_of(span));
      if (record.mode() == PERF_RECORD_MISC_KERNEL && !std::exchange(seen_kernel, true))
        binaries_.expect_kernel();
      if (options_.in_time_order) order_.plan(position, time);
    } else if (!losses.add(record, event) || !history_.add(record, time) || !add_deferred_chain(record)) {
      return records.refuse(record, format("a record of type {} that is too short", record.type));
    }
  }
  return losses;
}

Result<void> SampleStream::read_history() {
  perfdata::RecordStream records = all_records();
  const perfdata::Losses losses = PMUKIT_TRY(survey(records));
  PMUKIT_TRY(finish_history(records));
  lost_samples_ = losses.samples();
  for (std::string& note : losses.describe()) notes_.push_back(std::move(note));
  return {};
}

Result<std::vector<std::string>> SampleStream::feed(std::string records) {
  fed_ = std::move(records);
  recording_.touch();
  perfdata::RecordStream first_pass(fed_, recording_.name());
  const perfdata::Losses losses = PMUKIT_TRY(survey(first_pass));
  PMUKIT_TRY(first_pass.status());
  const std::size_t known = history_.size();
  history_.replay();
  if (known == 0) first_history_size_ = history_.size();
  if (binaries_.refresh_jit_code() || history_.size() != known) resolver_.forget_recent();
  task_ = {};
  records_ = {fed_, recording_.name()};
  return losses.describe();
}

bool SampleStream::is_overgrown() const {
  constexpr std::size_t kMostChanges = 200'000;
  constexpr std::size_t kMostOutdatedBytes = std::size_t{32} << 20;
  // Its first records describe what runs, and a new stream would need those too.
  return history_.size() > kMostChanges + 2 * first_history_size_ ||
         binaries_.outdated_bytes() > kMostOutdatedBytes;
}

bool SampleStream::add_deferred_chain(const Record& record) {
  if (record.type != perfdata::kDeferredChainRecord) return true;
  perfdata::Cursor cursor(record.body);
  const std::uint64_t cookie = cursor.u64();
  const perfdata::Words chain = cursor.words(cursor.u64());
  for (std::size_t i = 0; i < chain.size(); ++i) {
    if (chain[i] == perfdata::kContextUserDeferred) return false;
  }
  deferred_chains_[cookie] = &*distinct_chains_.emplace(chain.bytes()).first;
  return cursor.ok();
}

Result<void> SampleStream::finish_history(const perfdata::RecordStream& records) {
  if (PMUKIT_TRY(recording_.is_cut_short(records))) {
    notes_.push_back(format("{} is cut short; every complete sample before offset {} is shown",
                            recording_.name(), records.unread_offset()));
  }
  if (events().empty()) {
    return perfdata::corrupt(recording_.name(), records.unread_offset(), "it ends without naming an event");
  }
  PMUKIT_TRY(recording_.read_tracing_data(records));
  perfdata::Metadata& metadata = recording_.metadata();
  metadata.name_unnamed_events([&](const perf_event_attr& attr) { return name_from_attr(attr, metadata); });
  notes_.insert(notes_.end(), metadata.notes.begin(), metadata.notes.end());
  if (records.trace_bytes() != 0) {
    notes_.push_back(
        format("{} bytes of a hardware trace, such as Intel PT or Arm's ETM or SPE, are not decoded; "
               "`perf inject --itrace` turns them into samples",
               records.trace_bytes()));
  }
  history_.replay();
  return {};
}

void SampleStream::note_once(std::string_view note) {
  if (std::ranges::find(notes_, note) == notes_.end()) notes_.emplace_back(note);
}

Result<void> SampleStream::status() const {
  if (error_) return fail(*error_);
  return records_.status();
}

const Sample* SampleStream::next() {
  if (unsplit_start_ != unsplit_end_) {
    sample_.period_cut_off = 0;
    next_piece();
    return &sample_;
  }
  while (!next_group_member()) {
    Record record;
    if (error_ || !next_record(record) || !decode(record)) return nullptr;
    if (sample_.readings.id_at == 0) break;
  }
  constexpr std::uint64_t kMostPieces = 1'000'000;
  if (slice_ != 0 && sample_.selected && is_wall_clock(*sample_.event) && start_of(sample_) != sample_.time &&
      sample_.period / slice_ < kMostPieces) {
    unsplit_start_ = start_of(sample_);
    unsplit_end_ = sample_.time;
    next_piece();
  }
  return &sample_;
}

void SampleStream::next_piece() {
  const std::uint64_t room = slice_ - (unsplit_start_ - sample_times_.first) % slice_;
  sample_.period = std::min(room, unsplit_end_ - unsplit_start_);
  unsplit_start_ += sample_.period;
  sample_.time = unsplit_start_ - 1;  // The end itself belongs to the next slice.
}

bool SampleStream::next_record(Record& record) {
  while (!order_.take(record)) {
    if (!records_.next(record)) {
      order_.reach_end();
      return order_.take(record);
    }
    ++position_;
    if (!wants(record)) continue;
    if (!options_.in_time_order) return true;
    const std::uint64_t time = time_of(layout_of(recording_.metadata(), record), record, position_);
    if (!order_.hold(position_, time, record)) return true;
  }
  return true;
}

bool SampleStream::decode(const Record& record) {
  const auto refuse = [&](std::string_view what) {
    error_ = records_.refuse(record, what).value();
    return false;
  };
  const perfdata::Metadata& metadata = recording_.metadata();
  const EventType* event = metadata.event_of(record);
  if (event == nullptr) return refuse("a sample of an event that the file doesn't list");
  // One event's samples all set the same fields.
  if (std::exchange(sampler_, event) != event || event != sample_.event ||
      record.type != PERF_RECORD_SAMPLE || sample_.kind != Sample::Kind::sample) {
    sample_ = {.event = event};
  }
  sample_.mode = record.mode();
  if (record.type == PERF_RECORD_SAMPLE) {
    if (!decode_sample(event->attr, record.body, sample_))
      return refuse("a sample that is shorter than its fields");
  } else {
    if (!decode_sample_id(event->attr, record, sample_)) return refuse("a context switch that is too short");
    sample_.kind = (record.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0           ? Sample::Kind::switch_in
                   : (record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) == 0 ? Sample::Kind::switch_out
                                                                              : Sample::Kind::preempted;
  }
  for (std::size_t i = 0; sample_.readings.id_at != 0 && i < sample_.readings.count; ++i) {
    if (metadata.event_with_id(sample_.readings.id(i)) == nullptr) {
      return refuse("a reading of an event that the file doesn't list");
    }
  }
  moment_ = has_times(*event) ? sample_.time : position_;
  next_reading_ = 0;
  depth_ = 0;
  follow_task();
  return true;
}

bool SampleStream::next_group_member() {
  const perfdata::Readings& readings = sample_.readings;
  while (!error_ && readings.id_at != 0 && next_reading_ < readings.count) {
    const std::uint64_t id = readings.id(next_reading_);
    const std::uint64_t value = readings.value(next_reading_++);
    const EventType* member = recording_.metadata().event_with_id(id);
    const std::uint64_t last =
        std::exchange(last_readings_[{id, member->attr.inherit != 0 ? sample_.tid : 0}], value);
    if (value <= last) continue;
    sample_.event = member;
    sample_.period = value - last;
    return true;
  }
  return false;
}

void SampleStream::follow_task() {
  const SampleFilter& filter = options_.filter;
  if (task_.tid != sample_.tid || task_.pid != sample_.pid || !task_.valid.holds(moment_)) {
    task_ = {sample_.pid, sample_.tid, {}};
    task_.space = &history_.space_of(sample_.pid, moment_, task_.valid);
    task_.comm = history_.name_of(sample_.tid, moment_, task_.valid);
    task_.selected = admits(filter.pids, sample_.pid) && admits(filter.tids, sample_.tid) &&
                     filter.comms.admit(frames_.names[task_.comm]);
  }
  sample_.comm = task_.comm;
  sample_.period_cut_off = 0;
  sample_.selected = task_.selected && admits(filter.cpus, sample_.cpu) && cut_to_selected_times();
}

bool SampleStream::cut_to_selected_times() {
  const TimeRange& range = options_.filter.time;
  if (!range.start && !range.end) return true;
  if (sample_.period == 0 || !is_wall_clock(*sampler_)) return selected_times_.holds(sample_.time);
  const std::uint64_t start = std::max(start_of(sample_), selected_times_.first);
  const std::uint64_t end = std::min(sample_.time, selected_times_.last);
  if (start >= end) return false;
  sample_.period_cut_off = std::exchange(sample_.period, end - start) - (end - start);
  sample_.time = end;
  return true;
}

NameId SampleStream::last_name_of(std::uint32_t tid) {
  Interval unused;
  return history_.name_of(tid, UINT64_MAX, unused);
}

}  // namespace pmukit::profile
