#include "profile/aggregate/tasks.hpp"

#include <algorithm>
#include <map>

namespace pmukit::profile {
namespace {

using TasksById = std::map<std::int32_t, Task>;

Result<TasksById> find_tasks(SampleStream& stream) {
  TasksById tasks = {{0, {}}};  // perf always lists the idle task.
  const auto meet = [&](std::uint32_t pid, std::uint32_t tid) -> Task& {
    const auto id = static_cast<std::int32_t>(tid);
    return tasks.try_emplace(id, Task{static_cast<std::int32_t>(pid), id}).first->second;
  };
  perfdata::RecordStream records = stream.all_records();
  for (perfdata::Record record; records.next(record);) {
    if (const auto comm = record.type == PERF_RECORD_COMM ? perfdata::decode_comm(record) : std::nullopt)
      meet(comm->pid, comm->tid);
    if (const auto fork = record.type == PERF_RECORD_FORK ? perfdata::decode_fork(record) : std::nullopt) {
      const std::int32_t parent = meet(fork->parent_pid, fork->parent_tid).tid;
      meet(fork->pid, fork->tid).parent = parent;
    }
  }
  while (const Sample* sample = stream.next()) meet(sample->pid, sample->tid);
  PMUKIT_TRY(stream.status());
  tasks.erase(-1);  // What a sample has when its task is gone.
  return tasks;
}

}  // namespace

Result<std::vector<Task>> list_tasks(SampleStream& stream) {
  TasksById unlisted = PMUKIT_TRY(find_tasks(stream));
  std::map<std::int32_t, std::vector<std::int32_t>> children;
  for (const auto& [tid, task] : unlisted) children[task.parent].push_back(tid);
  std::vector<Task> listed;
  std::vector<std::pair<std::int32_t, std::size_t>> pending;
  const auto push_children = [&](std::int32_t parent, std::size_t depth) {
    const std::vector<std::int32_t>& own = children[parent];
    std::for_each(own.rbegin(), own.rend(), [&](std::int32_t child) { pending.emplace_back(child, depth); });
  };
  push_children(-1, 0);
  while (!unlisted.empty()) {
    // An id that was used again can make a task its own ancestor.
    if (pending.empty()) pending.emplace_back(unlisted.begin()->first, 0);
    const auto [tid, depth] = pending.back();
    pending.pop_back();
    const auto node = unlisted.extract(tid);
    if (!node) continue;
    Task& task = listed.emplace_back(node.mapped());
    task.comm = stream.last_name_of(static_cast<std::uint32_t>(tid));
    task.depth = depth;
    push_children(tid, depth + 1);
  }
  return listed;
}

}  // namespace pmukit::profile
