#include "profile/record/recorder.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "events/machine/images.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit::sample {
namespace {

Result<std::set<int>> processes_in(const Target& scope) {
  std::vector<int> listed = scope.follows_tasks() ? scope.processes : PMUKIT_TRY(tasks::all_processes());
  listed.insert(listed.end(), scope.threads.begin(), scope.threads.end());
  std::set<int> processes;
  for (const int task : listed) processes.insert(scope.follows_tasks() ? images::process_of(task) : task);
  processes.erase(0);
  return processes;
}

}  // namespace

Recorder::Recorder(Sampler& sampler, perfdata::Writer& writer)
    : sampler_(sampler),
      writer_(writer),
      tracker_(sampler.events().back()),
      inventory_(tracker_),
      was_full_(sampler.rings().size()) {}

Result<void> Recorder::start(const Target& scope) {
  // First, so that nothing is mapped unseen between the description and the samples.
  sampler_.start_tracking();
  PMUKIT_TRY(writer_.append(inventory_.describe_kernel()));
  for (const int process : PMUKIT_TRY(processes_in(scope))) {
    PMUKIT_TRY(writer_.append(inventory_.describe_process(process)));
  }
  sampler_.start_sampling();
  return {};
}

void Recorder::account(const perfdata::Record& record) {
  if (record.type == PERF_RECORD_SAMPLE) {
    ++samples_;
  } else if (record.type != PERF_RECORD_MMAP2) {
    losses_.add(record, tracker_);
  } else if (const auto map = perfdata::decode_map(record)) {
    inventory_.see(*map);
  }
}

void Recorder::account(std::string_view first, std::string_view second) {
  perfdata::Record record;
  while (take_record(first, record)) account(record);
  if (!first.empty()) {
    // Records fill whole words, so the end of the ring never cuts a header.
    const std::size_t rest = perfdata::Cursor(first).take<perf_event_header>().size - first.size();
    const std::string whole = std::string(first).append(second.substr(0, rest));
    second.remove_prefix(whole.size() - first.size());
    if (std::string_view joined = whole; take_record(joined, record)) account(record);
  }
  while (take_record(second, record)) account(record);
}

Result<void> Recorder::drain() {
  const std::uint64_t before = writer_.size();
  for (std::size_t i = 0; i < was_full_.size(); ++i) {
    kernel::Ring& ring = sampler_.rings()[i];
    const auto [first, second] = ring.unread();
    if (first.empty()) continue;
    account(first, second);
    PMUKIT_TRY(writer_.append(first));
    PMUKIT_TRY(writer_.append(second));
    was_full_[i] = first.size() + second.size() > ring.size() / 4 * 3;
    ring.release(first.size() + second.size());
  }
  return writer_.size() == before ? Result<void>() : writer_.end_round();
}

Result<void> Recorder::write_losses(std::span<const std::uint64_t> lost) {
  const auto write = [&](const perfdata::EventType& event, auto make, std::uint64_t count) -> Result<void> {
    if (count == 0) return {};
    perfdata::Encoder encoder(event);
    (encoder.*make)(count);
    const std::string bytes = encoder.take();
    perfdata::Record record;
    if (std::string_view rest = bytes; take_record(rest, record)) losses_.add(record, event);
    return writer_.append(bytes);
  };
  // A ring tells of a loss only with its next record, which may never have come.
  const std::uint64_t total = std::accumulate(lost.begin(), lost.end(), std::uint64_t{0});
  PMUKIT_TRY(write(tracker_, &perfdata::Encoder::lost, total - std::min(total, losses_.reported_by_rings())));
  for (std::size_t i = 0; i < lost.size(); ++i) {
    PMUKIT_TRY(write(sampler_.events()[i], &perfdata::Encoder::lost_samples, lost[i]));
  }
  return {};
}

Result<Summary> Recorder::finish() {
  sampler_.stop();
  PMUKIT_TRY(drain());
  const auto lost = sampler_.read_lost();
  if (lost) PMUKIT_TRY(write_losses(*lost));
  PMUKIT_TRY(writer_.finish(inventory_.build_ids()));
  Summary summary{samples_, losses_.samples(), writer_.size(), losses_.describe()};
  if (!lost && std::find(was_full_.begin(), was_full_.end(), true) != was_full_.end()) {
    summary.warnings.emplace_back(
        "a buffer was full at the end, and the kernel didn't say how much it lost then");
  }
  return summary;
}

}  // namespace pmukit::sample
