#include "count/task_log.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <cstring>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit::count {
namespace {

constexpr std::size_t kMostNamedPrograms = 4;

/// How the records of a fork, an exit, a name and a mapping all begin.
struct TaskRecordStart {
  perf_event_header header;
  std::int32_t process;
  std::int32_t parent_or_thread;  // The parent in a fork or an exit.
};

}  // namespace

void TaskLog::add(std::string_view record, std::uint64_t time) {
  TaskRecordStart start{};
  if (record.size() < sizeof start) return;
  std::memcpy(&start, record.data(), sizeof start);
  Entry entry{time, start.header.type, start.process, start.parent_or_thread};
  switch (entry.type) {
    case PERF_RECORD_COMM:
      if ((start.header.misc & PERF_RECORD_MISC_COMM_EXEC) == 0) return;
      entry.program = cut(record.substr(sizeof start), '\0').first;
      break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_LOST:
      break;
    default:
      return;
  }
  pending_.push_back(std::move(entry));
}

void TaskLog::settle(std::uint64_t time) {
  std::ranges::stable_sort(pending_, {}, &Entry::time);
  const auto end = std::ranges::upper_bound(pending_, time, {}, &Entry::time);
  std::for_each(pending_.begin(), end, [&](Entry& entry) { apply(entry); });
  pending_.erase(pending_.begin(), end);
}

void TaskLog::apply(Entry& entry) {
  if (entry.type == PERF_RECORD_LOST) {
    has_losses_ = true;
    // The mapping that would have cleared a process may be among them.
    for (auto& [id, process] : processes_) process.starting.reset();
    return;
  }
  const bool new_process = entry.type == PERF_RECORD_FORK && entry.parent != entry.process;
  if (!followed_.empty()) {
    if (new_process && followed_.contains(entry.parent)) followed_.insert(entry.process);
    if (!followed_.contains(entry.process)) return;
  }
  if (new_process) {
    processes_[entry.process] = {.forked = true};
    return;
  }

  Process& process = processes_[entry.process];
  if (entry.type == PERF_RECORD_FORK) {
    ++process.threads;
  } else if (entry.type == PERF_RECORD_COMM) {
    ++process.execs;
    process.starting = std::move(entry.program);
  } else if (entry.type != PERF_RECORD_EXIT) {
    process.starting.reset();
    saw_mapping_ = true;
  } else if (process.starting) {
    if (dropped_.size() < kMostNamedPrograms) dropped_.insert(*process.starting);
    if (process.execs == 1) dropped_at_once_.insert(entry.process);
    processes_.erase(entry.process);
  } else if (--process.threads == 0) {
    processes_.erase(entry.process);
  }
}

std::optional<Error> TaskLog::dropped() const {
  if (dropped_.empty()) return std::nullopt;
  return Error{ErrorKind::permission,
               format("the work of '{}' is missing, since the kernel stops following a task when it runs a "
                      "setuid program",
                      join(dropped_, "', '")),
               "use -a or -G for one"};
}

std::vector<int> TaskLog::survivors() const {
  std::vector<int> survivors;
  for (const auto& [id, process] : processes_) {
    // After a loss, an exit may have gone unrecorded.
    if (process.forked && (!has_losses_ || !tasks::has_exited(id))) survivors.push_back(id);
  }
  return survivors;
}

Error TaskLog::left_running(const std::vector<int>& survivors) {
  return {ErrorKind::limit,
          survivors.size() == 1 ? "the command left a process running, whose later work is missing"
                                : format("the command left {} processes running, whose later work is missing",
                                         survivors.size()),
          "add --wait-all to go on until everything that it started has ended"};
}

}  // namespace pmukit::count
