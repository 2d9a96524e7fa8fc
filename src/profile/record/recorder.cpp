#include "profile/record/recorder.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <thread>

#include "base/format.hpp"
#include "events/machine/images.hpp"
#include "events/machine/tasks.hpp"
#include "profile/perfdata/build_id.hpp"

namespace pmukit::record {
namespace {

/// A recorder that is killed leaves at most this much unwritten.
constexpr std::chrono::milliseconds kLongestDelay{250};
constexpr std::size_t kMostPendingBytes = std::size_t{128} << 10;

}  // namespace

Recorder::Recorder(Sampler& sampler)
    : sampler_(sampler),
      settings_(sampler.settings()),
      tracker_(sampler.events().back()),
      merger_(sampler.rings(), sampler.implied_fields()),
      processes_(settings_.build_ids),
      lost_before_(sampler.events().size()),
      gaps_(sampler.gaps().begin(), sampler.gaps().end()),
      short_layout_(sampler.events().front().attr) {
  short_layout_.sample_type &= ~kImpliedFields;
  for (const perfdata::EventType& event : sampler.events()) written_events_.push_back(as_written(event));
  if (!settings_.wall_clock) return;
  written_events_.front().name = perfdata::kWallClockEvent;
  wall_clock_.emplace(written_events_.front(), stacks_, pending_);
}

Processes::Mappings Recorder::mappings_wanted() const {
  if (!settings_.describe_mappings) return Processes::Mappings::none;
  return tracker_.attr.mmap_data != 0 ? Processes::Mappings::all : Processes::Mappings::code;
}

Result<void> Recorder::start_tracking() {
  // First, so that nothing is mapped unseen between the description and the samples.
  sampler_.start_tracking();
  if (!settings_.describe_tasks) return {};
  std::set<int> running;
  if (sampler_.threads().empty()) {
    PMUKIT_TRY(tasks::check_proc());
    for (const int process : PMUKIT_TRY(tasks::all_processes())) running.insert(process);
  }
  // A command that waits to exec has nothing to tell, and /proc may number it otherwise.
  if (!sampler_.is_of_command()) {
    for (const int thread : sampler_.threads()) running.insert(images::process_of(thread));
  }
  running.erase(0);
  for (const int process : running) processes_.add_running(process, mappings_wanted());
  return {};
}

void Recorder::describe_kernel(perfdata::Encoder& encoder) {
  const auto describe = [&](perfdata::MapRecord map, std::string_view name, std::string_view module) {
    const std::string id =
        settings_.build_ids ? perfdata::build_id_in_notes(images::kernel_notes(module)) : "";
    map.pid = perfdata::kKernelPid;
    map.build_id = id;
    map.protection = PROT_READ | PROT_EXEC;
    encoder.map(map);
    if (!id.empty()) perfdata::put_build_id(file_->kernel_build_ids, name, id, true);
  };
  const auto [symbol, start] = images::kernel_start();
  const std::vector<images::Module> modules = images::modules();
  // Its true end is far down /proc/kallsyms, and no reader needs it.
  std::uint64_t end = start == 0 ? 0 : UINT64_MAX;
  // perf takes an empty kernel to fill all of memory, and would then hide the names of the threads' states.
  if (start == 0 && settings_.wall_clock) end = 1;
  for (const images::Module& module : modules) {
    if (module.start > start) end = std::min(end, module.start);
  }
  describe({.start = start,
            .size = end - start,
            .offset = start,
            .path = format("{}{}", perfdata::kKernelName, symbol)},
           perfdata::kKernelName, {});
  for (const images::Module& module : modules) {
    const std::string name = format("[{}]", module.name);
    describe({.start = module.start, .size = module.size, .path = name}, name, module.name);
  }
}

void Recorder::begin_file(std::optional<perfdata::Writer> writer) {
  file_.emplace(File{.writer = std::move(writer),
                     .wall_samples_before = wall_clock_ ? wall_clock_->samples() : 0,
                     .truncated_before = stacks_.truncated()});
  perfdata::Encoder encoder(tracker_);
  describe_kernel(encoder);
  if (wall_clock_) wall_clock_->describe_frames(encoder);
  for (const auto& [pid, process] : processes_.all()) process.describe(encoder);
  for (const Error& gap : gaps_) encoder.gap(gap.message());
  add_own(encoder.take(), tracker_);
}

Result<void> Recorder::start_sampling() {
  if (sampler_.is_sampling()) return {};
  if (wall_clock_) {
    PMUKIT_TRY(take_records());  // For the threads that have come and gone.
    wall_clock_->start();
    const std::span<const int> named = sampler_.threads();
    for (const auto& [pid, process] : processes_.all()) {
      for (const auto& [tid, name] : process.threads()) {
        const bool is_followed =
            sampler_.takes_whole_processes() || std::ranges::binary_search(named, static_cast<int>(tid));
        if (is_followed) wall_clock_->add_thread(pid, tid);
      }
    }
  }
  sampler_.start_sampling();
  return {};
}

/// The kernel enables the events a little after the command's release returns, and before it maps any code.
Result<void> Recorder::await_exec() {
  using namespace std::chrono_literals;
  const auto limit = std::chrono::steady_clock::now() + 1s;  // A setuid program is never seen.
  while (true) {
    PMUKIT_TRY(take_records());
    if (task_log_.saw_mapping() || std::chrono::steady_clock::now() > limit) return {};
    std::this_thread::sleep_for(100us);
  }
}

Result<void> Recorder::pause_sampling() {
  if (!sampler_.is_sampling()) return {};
  if (std::exchange(may_precede_exec_, false)) PMUKIT_TRY(await_exec());
  sampler_.pause_sampling();
  if (!wall_clock_) return {};
  PMUKIT_TRY(take_records());
  wall_clock_->pause();
  return {};
}

void Recorder::add_own(const std::string& records, const perfdata::EventType& event) {
  perfdata::Record record;
  for (std::string_view rest = records; take_record(rest, record);) file_->losses.add(record, event);
  pending_ += records;
}

void Recorder::add_gap(const Error& gap) {
  if (std::ranges::count(gaps_, gap.cause, &Error::cause) != 0) return;
  gaps_.push_back(gap);
  perfdata::Encoder encoder(tracker_);
  encoder.gap(gap.message());
  add_own(encoder.take(), tracker_);
}

void Recorder::mark_binaries(const perfdata::Sample& sample) {
  Process* process = processes_.find(sample.pid);
  if (process == nullptr) return;
  process->mark_sampled(sample.ip);
  for (std::size_t i = 0; i < sample.chain.size(); ++i) {
    if (sample.chain[i] >> 63 == 0) process->mark_sampled(sample.chain[i]);
  }
  for (std::size_t i = 0; i < sample.branches.size(); ++i) {
    process->mark_sampled(sample.branches[i].from);
    process->mark_sampled(sample.branches[i].to);
  }
}

/// A child that was forked after the events were opened, and before tracking began, has no record of its own.
void Recorder::describe_newcomer(std::uint32_t pid) {
  if (sampler_.threads().empty() || sampler_.is_of_command() || !settings_.describe_tasks) return;
  processes_.add_running(static_cast<int>(pid), mappings_wanted());
  perfdata::Encoder encoder(tracker_);
  if (const Process* process = processes_.find(pid)) process->describe(encoder);
  pending_ += encoder.take();
}

void Recorder::take_short_sample(const perfdata::Record& record, const Merger::Implied& implied) {
  constexpr std::size_t kAdded = 16;
  const std::size_t size = sizeof(perf_event_header) + record.body.size() + kAdded;
  if (size > UINT16_MAX || !decode_sample(short_layout_, record.body, short_sample_)) [[unlikely]]
    return add_gap({ErrorKind::limit, "some samples were too large for a record", "record shallower stacks"});
  if (processes_.find(short_sample_.pid) == nullptr) describe_newcomer(short_sample_.pid);
  mark_binaries(short_sample_);
  ++file_->samples;

  // The fields are: IDENTIFIER IP TID TIME [ADDR] CPU ...
  struct {
    perf_event_header header;
    std::uint64_t id;
    std::array<std::uint64_t, 5> words;
  } start{{record.type, record.misc, static_cast<std::uint16_t>(size)}, implied.id, {}};
  const std::size_t before_cpu = (short_layout_.sample_type & PERF_SAMPLE_ADDR) != 0 ? 4 : 3;
  const perfdata::Words words(record.body);
  for (std::size_t i = 0; i < before_cpu; ++i) start.words[i] = words[i];
  std::memcpy(&start.words[before_cpu], &implied.cpu, sizeof implied.cpu);
  pending_.append(reinterpret_cast<const char*>(&start), sizeof start.header + before_cpu * 8 + kAdded);
  pending_ += record.body.substr(before_cpu * 8);
}

void Recorder::take_sample(const Merger::Item& item) {
  const perfdata::Record& record = item.record;
  has_kernel_samples_ = has_kernel_samples_ || record.mode() == PERF_RECORD_MISC_KERNEL;
  if (item.implied) return take_short_sample(record, *item.implied);
  const std::uint64_t id = perfdata::Cursor(record.body).u64();
  if (std::exchange(recent_id_, id) != id) recent_identity_ = sampler_.identify(id);
  const Sampler::Identity& identity = recent_identity_;

  perfdata::Sample sample;
  const bool is_whole = identity.event != nullptr && decode_sample(identity.event->attr, record.body, sample);
  if (is_whole && processes_.find(sample.pid) == nullptr) describe_newcomer(sample.pid);
  const std::size_t start = pending_.size();
  if (is_whole && wall_clock_)
    return wall_clock_->see(record, sample, stacks_.chain_of(identity.event->attr, sample));
  ++file_->samples;
  if (is_whole && is_unwound(identity.event->attr)) {
    Stacks::put_rewritten(pending_, record, sample, stacks_.chain_of(identity.event->attr, sample));
    if (sample.branches.size() != 0) mark_binaries(sample);
  } else {
    pending_ += item.bytes();
    mark_binaries(sample);
  }
  if (is_whole) std::memcpy(&pending_[start + sizeof(perf_event_header)], &identity.listed_id, 8);
}

void Recorder::take_other(const Merger::Item& item) {
  const perfdata::Record& record = item.record;
  if (wall_clock_) wall_clock_->see(record, item.time);
  if (record.type == PERF_RECORD_SWITCH || record.type == PERF_RECORD_SWITCH_CPU_WIDE) return;
  pending_ += item.bytes();
  if (const perfdata::Words words(record.body); !words.empty()) {
    const Sampler::Identity identity = sampler_.identify(words[words.size() - 1]);
    if (identity.event != nullptr) std::memcpy(&pending_[pending_.size() - 8], &identity.listed_id, 8);
  }
  file_->losses.add(record, tracker_);
  processes_.see(record);
  if (!sampler_.threads().empty()) task_log_.add(item.bytes(), item.time);
  if (record.type == PERF_RECORD_EXIT)
    stacks_.forget(perfdata::decode_fork(record).value_or(perfdata::ForkRecord()).tid);
  if (record.type == PERF_RECORD_FORK && sampler_.gap_at_fork()) add_gap(*sampler_.gap_at_fork());
}

Result<void> Recorder::take_records() {
  stacks_.next_round();
  merger_.begin();
  while (const Merger::Item* item = merger_.next()) {
    if (item->record.type == PERF_RECORD_SAMPLE) {
      take_sample(*item);
    } else {
      take_other(*item);
    }
    if (pending_.size() > kMostPendingBytes && file_->writer) PMUKIT_TRY(flush());
  }
  for (const Error& gap : sampler_.follow_cgroups()) add_gap(gap);
  task_log_.settle();
  if (const std::optional<Error> dropped = task_log_.dropped()) add_gap(*dropped);
  return {};
}

Result<void> Recorder::flush() {
  Result<void> written = file_->writer->append(pending_);
  pending_.clear();
  return written;
}

Result<std::chrono::nanoseconds> Recorder::drain() {
  PMUKIT_TRY(take_records());
  std::chrono::nanoseconds patience = kLongestDelay;
  if (wall_clock_) patience = std::chrono::nanoseconds(wall_clock_->inspect());
  if (!file_->writer) return patience;

  const auto now = std::chrono::steady_clock::now();
  if (now - last_flush_ < kLongestDelay) return std::min(patience, last_flush_ + kLongestDelay - now);
  last_flush_ = now;
  PMUKIT_TRY(flush());
  // A round has perf hold less in memory. No record is as much as this late.
  if (writer().size() != file_->size_at_round) PMUKIT_TRY(writer().end_round());
  file_->size_at_round = writer().size();
  return patience;
}

std::uint64_t Recorder::samples() const {
  return wall_clock_ ? wall_clock_->samples() - file_->wall_samples_before : file_->samples;
}

std::uint64_t Recorder::sample_bytes() const { return samples() == 0 ? 0 : file_->writer->size(); }

void Recorder::stop(bool command_has_ended) {
  sampler_.stop();
  stopped_ = true;
  command_has_ended_ = command_has_ended && settings_.inherit;  // Otherwise no child's exit is seen.
}

void Recorder::add_losses(std::span<const std::uint64_t> totals) {
  std::vector<std::uint64_t> lost;
  for (std::size_t i = 0; i < totals.size(); ++i)
    lost.push_back(totals[i] - std::exchange(lost_before_[i], totals[i]));
  // A ring tells of a loss only with its next record, which may never have come.
  const std::uint64_t total = std::accumulate(lost.begin(), lost.end(), std::uint64_t{0});
  if (stopped_ && total > file_->losses.reported_by_rings()) {
    perfdata::Encoder encoder(tracker_);
    encoder.lost(total - file_->losses.reported_by_rings());
    add_own(encoder.take(), tracker_);
  }
  for (std::size_t i = 0; i < lost.size(); ++i) {
    perfdata::Encoder encoder(written_events_[i]);
    if (lost[i] != 0) encoder.lost_samples(lost[i]);
    add_own(encoder.take(), written_events_[i]);
  }
}

Result<Summary> Recorder::end_file() {
  PMUKIT_TRY(take_records());
  if (wall_clock_) wall_clock_->settle_all();

  if (const std::vector<int> survivors = task_log_.survivors(); command_has_ended_ && !survivors.empty())
    add_gap(count::TaskLog::left_running(survivors));
  if (wall_clock_ && wall_clock_->was_denied()) {
    add_gap({ErrorKind::permission,
             "some waits have no stack, since that takes the right to trace their thread",
             "give the program as a command, or get CAP_SYS_PTRACE"});
  }
  if (const auto lost = sampler_.read_lost()) {
    add_losses(*lost);
  } else if (merger_.was_full()) {
    add_gap(
        {ErrorKind::limit, "a buffer was full at the end, and the kernel didn't say how much it lost then"});
  }
  PMUKIT_TRY(flush());
  PMUKIT_TRY(writer().finish(file_->kernel_build_ids + processes_.build_ids()));

  Summary summary{.name = writer().name(),
                  .samples = samples(),
                  .lost = file_->losses.samples(),
                  .truncated = stacks_.truncated() - file_->truncated_before,
                  .bytes = writer().size(),
                  .gaps = file_->losses.describe()};
  if (stacks_.with_bad_rules() != 0) {
    summary.notes.push_back(
        format("{} stacks end at call-frame information that is malformed", stacks_.with_bad_rules()));
  }
  if (summary.lost != 0 && is_unwound(sampler_.events().front().attr) && !settings_.wall_clock)
    summary.notes.emplace_back("for code with frame pointers, --call-graph fp needs far less room than -g");
  file_.reset();
  return summary;
}

}  // namespace pmukit::record
