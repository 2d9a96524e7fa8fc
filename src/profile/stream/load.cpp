#include "profile/stream/load.hpp"

#include <zstd.h>

#include <deque>
#include <map>
#include <memory>

#include "base/format.hpp"
#include "profile/perfdata/losses.hpp"
#include "profile/stream/copied_stacks.hpp"
#include "profile/symbols/history.hpp"

namespace pmukit::profile {
namespace {

using perfdata::EventType;
using perfdata::Record;
using perfdata::Sample;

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
bool has_times(const perf_event_attr& attr) {
  return attr.sample_id_all != 0 && (attr.sample_type & PERF_SAMPLE_TIME) != 0;
}

EventTotals totals_for(const EventType& event) {
  const perf_event_attr& attr = event.attr;
  return {.name = event.name,
          .type = attr.type,
          .config = attr.config,
          .is_clock = attr.type == PERF_TYPE_SOFTWARE && attr.config <= PERF_COUNT_SW_TASK_CLOCK,
          .has_stacks = (attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) != 0,
          .is_tracker = event.is_tracker()};
}

bool admits(const std::vector<int>& list, std::uint32_t value) {
  return list.empty() || std::find(list.begin(), list.end(), static_cast<int>(value)) != list.end();
}

class Loader {
 public:
  Loader(perfdata::Reader& recording, const LoadOptions& options)
      : recording_(recording),
        metadata_(recording.metadata()),
        options_(options),
        history_(profile_.names),
        binaries_(recording, history_, options.sources, profile_.notes),
        resolver_(binaries_, profile_, options.naming) {}

  Result<Profile> run() && {
    PMUKIT_TRY(read_history());
    for (const EventType& event : metadata_.events()) {
      profile_.events.push_back(totals_for(event));
      PMUKIT_TRY(check_has_fields(event));
    }
    PMUKIT_TRY(read_samples());
    if (not_unwound_ != 0) {
      profile_.notes.push_back(
          format("{} samples lack their callers: only x86-64 and arm64 stacks are unwound", not_unwound_));
    }
    note_stripped_binaries();
    return std::move(profile_);
  }

 private:
  /// What is known of the thread of the last sample, which the next is likely to share.
  struct Task {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    Interval valid{1, 0};
    AddressSpace* space = nullptr;
    Id comm = 0;
    bool wanted = false;
  };

  /// A stripped binary deserves a word only where it hides much of the profile.
  void note_stripped_binaries() {
    constexpr std::uint64_t kOneIn = 10;
    std::map<Id, std::uint64_t> nameless;
    std::uint64_t all = 0;
    for (Id id = 0; id < profile_.weights.size(); ++id) {
      const Stack stack = profile_.stack(id);
      const Frame& frame = profile_.frames[stack.frames[0]];
      all += stack.weight.samples;
      if (profile_.names[frame.symbol] == kUnknown) nameless[frame.path] += stack.weight.samples;
    }
    for (const auto& [path, samples] : nameless) {
      if (samples * kOneIn < all || !binaries_.has_read(profile_.names[path])) continue;
      profile_.notes.push_back(
          format("{} has no symbols for {} samples; install its debug package, build it unstripped, or use "
                 "--debuginfod",
                 profile_.names[path], samples));
    }
  }

  Result<void> read_history() {
    perfdata::RecordStream stream = recording_.records(zstd_inflater());
    perfdata::Losses losses;
    bool seen_kernel = false;
    std::uint64_t position = 0;
    for (Record record; stream.next(record); ++position) {
      if (record.type == PERF_RECORD_SAMPLE) {
        if (record.mode() == PERF_RECORD_MISC_KERNEL && !std::exchange(seen_kernel, true))
          binaries_.expect_kernel();
        continue;
      }
      if (record.type >= perfdata::kAttrRecord) {
        if (!metadata_.add_record(record)) return stream.refuse(record, "a malformed description");
        continue;
      }
      if (metadata_.events().empty()) return stream.refuse(record, "a record before any event");
      const EventType* owner = metadata_.event_of(record);
      const EventType& event = owner != nullptr ? *owner : metadata_.events()[0];
      const std::uint64_t time = has_times(event.attr) ? perfdata::record_time(event.attr, record) : position;
      if (!losses.add(record, event) || !history_.add(record, time)) {
        return stream.refuse(record, format("a record of type {} that is too short", record.type));
      }
    }
    const bool cut_short = PMUKIT_TRY(recording_.is_cut_short(stream));
    if (metadata_.events().empty()) {
      return perfdata::corrupt(recording_.name(), stream.unread_offset(), "it ends without naming an event");
    }
    if (cut_short) {
      profile_.notes.push_back(format("{} is cut short; every complete sample before offset {} is shown",
                                      recording_.name(), stream.unread_offset()));
    }
    for (std::string& note : losses.describe()) profile_.notes.push_back(std::move(note));
    history_.replay();
    return {};
  }

  Result<void> check_has_fields(const EventType& event) const {
    if (event.is_tracker()) return {};
    const SampleFilter& filter = options_.filter;
    if ((event.attr.sample_type & PERF_SAMPLE_CPU) == 0 && (options_.detail.cpu || !filter.cpus.empty())) {
      return fail(ErrorKind::usage, "its samples don't say which CPU they are from",
                  "record with `pmukit record`, or `perf record --sample-cpu`", recording_.name());
    }
    if (!has_times(event.attr) && (filter.time.first != 0 || filter.time.last != UINT64_MAX)) {
      return fail(ErrorKind::usage, "its samples have no times", "leave out --time", recording_.name());
    }
    return {};
  }

  Result<void> read_samples() {
    perfdata::RecordStream stream = recording_.records(zstd_inflater());
    std::uint64_t position = 0;
    for (Record record; stream.next(record); ++position) {
      if (record.type != PERF_RECORD_SAMPLE) continue;
      const EventType* event = metadata_.event_of(record);
      if (event == nullptr) return stream.refuse(record, "a sample of an event that the file doesn't list");
      Sample sample;
      if (!perfdata::decode_sample(event->attr, record.body, sample)) {
        return stream.refuse(record, "a sample that is shorter than its fields");
      }
      if (!has_times(event->attr)) sample.time = position;
      if (record.mode() == PERF_RECORD_MISC_KERNEL && postpone(*event, sample)) continue;
      if (!take_sample(*event, record.mode(), sample)) {
        return stream.refuse(record, "a reading of an event that the file doesn't list");
      }
    }
    for (const auto& [event, sample] : postponed_) take_sample(*event, PERF_RECORD_MISC_KERNEL, sample);
    return stream.status();
  }

  /// Puts a kernel sample off until the end, so that the others needn't wait while the kernel lists its
  /// symbols. Only one that borrows nothing from its record can be kept.
  bool postpone(const EventType& event, const Sample& sample) {
    constexpr std::size_t kMostPostponed = 1 << 15;
    const bool borrows = sample.readings.count != 0 ||
                         (options_.detail.stacks && !(sample.chain.empty() && sample.stack.empty()));
    if (borrows || postponed_.size() == kMostPostponed) return false;
    postponed_.emplace_back(
        &event, Sample{sample.ip, sample.pid, sample.tid, sample.time, sample.cpu, sample.period});
    return true;
  }

  /// False if it has a reading of an unknown event.
  bool take_sample(const EventType& event, unsigned mode, const Sample& sample) {
    const SampleFilter& filter = options_.filter;
    const bool wanted =
        follow_task(sample) && filter.time.holds(sample.time) && admits(filter.cpus, sample.cpu);
    if (wanted) trace(event.attr, mode, sample);
    if (sample.readings.id_at != 0) return count_readings(sample, wanted);
    count(event, sample, sample.period, wanted);
    return true;
  }

  /// Sets `task_`, and says whether the filter lets it through.
  bool follow_task(const Sample& sample) {
    if (task_.tid == sample.tid && task_.pid == sample.pid && task_.valid.holds(sample.time))
      return task_.wanted;
    task_ = {sample.pid, sample.tid, {}};
    task_.space = &history_.space_of(sample.pid, sample.time, task_.valid);
    const Id comm = history_.name_of(sample.tid, sample.time, task_.valid);
    const Detail& detail = options_.detail;
    Interval unused;
    if (detail.comm) {
      task_.comm = comm;
    } else if (detail.pid || detail.tid) {
      task_.comm = history_.name_of(detail.tid ? sample.tid : sample.pid, UINT64_MAX, unused);
    }
    const SampleFilter& filter = options_.filter;
    return task_.wanted = admits(filter.pids, sample.pid) && admits(filter.tids, sample.tid) &&
                          filter.comms.admit(profile_.names[comm]);
  }

  /// Null for a mode that isn't the host's.
  AddressSpace* space_for(unsigned mode) {
    if (mode == PERF_RECORD_MISC_KERNEL) return &history_.kernel_space();
    return mode == PERF_RECORD_MISC_USER ? task_.space : nullptr;
  }

  void push(AddressSpace* space, std::uint64_t address, std::uint64_t time) {
    stack_.push_back(space != nullptr ? resolver_.frame_at(*space, address, time)
                                      : resolver_.foreign_frame());
  }

  /// Puts the sample's frames in `stack_`, after a place for its origin.
  void trace(const perf_event_attr& attr, unsigned mode, const Sample& sample) {
    stack_.resize(1);
    AddressSpace* const home = space_for(mode);
    push(home, sample.ip, sample.time);
    if (!options_.detail.stacks) return;

    // Each mode's part starts where that mode was interrupted, and goes on with return addresses. Those point
    // past their calls, and so perhaps into the next line or function.
    AddressSpace* space = home;
    bool starts_part = true;
    bool has_user_part = false;
    for (std::size_t i = 0; i < sample.chain.size(); ++i) {
      const std::uint64_t entry = sample.chain[i];
      if (entry >= PERF_CONTEXT_MAX) {
        has_user_part = has_user_part || entry == PERF_CONTEXT_USER;
        space = entry == PERF_CONTEXT_KERNEL ? &history_.kernel_space()
                : entry == PERF_CONTEXT_USER ? task_.space
                                             : nullptr;
        starts_part = true;
      } else if (std::exchange(starts_part, false)) {
        if (space != home || stack_.size() > 2) push(space, entry, sample.time);
      } else if (entry != 0) {
        push(space, entry - 1, sample.time);
      }
    }
    if (has_user_part || sample.stack.empty()) return;
    if (!copied_stacks_.walk(metadata_.arch, attr, sample, *task_.space, unwound_)) ++not_unwound_;
    for (std::size_t i = home == task_.space ? 1 : 0; i < unwound_.size(); ++i) {
      push(task_.space, unwound_[i].address, sample.time);
    }
  }

  /// A leader's sample that carries its group's counts is a sample of each member that has moved.
  bool count_readings(const Sample& sample, bool wanted) {
    for (std::size_t i = 0; i < sample.readings.count; ++i) {
      const EventType* member = metadata_.event_with_id(sample.readings.id(i));
      if (member == nullptr) return false;
      std::uint64_t& last =
          last_readings_[{sample.readings.id(i), member->attr.inherit != 0 ? sample.tid : 0}];
      const std::uint64_t value = sample.readings.value(i);
      if (value > last) count(*member, sample, value - last, wanted);
      last = value;
    }
    return true;
  }

  void count(const EventType& event, const Sample& sample, std::uint64_t period, bool wanted) {
    const auto index = static_cast<Id>(&event - metadata_.events().data());
    const Weight weight{1, period};
    profile_.events[index].total += weight;
    if (!wanted) return;
    const Detail& detail = options_.detail;
    const Origin origin{index, task_.comm, detail.pid ? sample.pid : 0, detail.tid ? sample.tid : 0,
                        detail.cpu ? sample.cpu : 0};
    if (last_origin_ == kNoId || profile_.origins[last_origin_] != origin) {
      last_origin_ = origin_ids_.add({origin.event, origin.comm, origin.pid, origin.tid, origin.cpu});
      if (last_origin_ == profile_.origins.size()) profile_.origins.push_back(origin);
    }
    stack_[0] = last_origin_;
    const Id id = profile_.stacks.add(stack_);
    if (id == profile_.weights.size()) profile_.weights.emplace_back();
    profile_.weights[id] += weight;
  }

  perfdata::Reader& recording_;
  perfdata::Metadata& metadata_;
  const LoadOptions& options_;
  Profile profile_;
  History history_;
  Binaries binaries_;
  Resolver resolver_;
  std::deque<std::pair<const EventType*, Sample>> postponed_;
  Task task_;
  Sequences origin_ids_;
  Id last_origin_ = kNoId;
  std::vector<Id> stack_;
  CopiedStacks copied_stacks_{binaries_};
  std::vector<unwind::Frame> unwound_;
  std::uint64_t not_unwound_ = 0;
  std::map<std::pair<std::uint64_t, std::uint32_t>, std::uint64_t> last_readings_;
};

}  // namespace

Result<Profile> load(perfdata::Reader recording, const LoadOptions& options) {
  if (!options.sources.root.empty() && !is_folder(options.sources.root)) {
    return fail(ErrorKind::bad_input, "not a folder", "name the root of a tree of binaries",
                options.sources.root);
  }
  if (!options.sources.kallsyms.empty() && !exists(options.sources.kallsyms)) {
    return fail(ErrorKind::bad_input, "no such file", "name a copy of /proc/kallsyms",
                options.sources.kallsyms);
  }
  return Loader(recording, options).run();
}

}  // namespace pmukit::profile
