#include "profile/symbols/history.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace pmukit::profile {
namespace {

Image::Kind kind_of_user_image(const perfdata::MapRecord& map) {
  // Below 4 GiB it is a 32-bit process's vDSO, which is another image.
  if (map.path == "[vdso]") return map.start >> 32 != 0 ? Image::Kind::vdso : Image::Kind::other;
  for (const char* start : {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[heap]", "[stack", "[anon"}) {
    if (map.path.starts_with(start)) return Image::Kind::anonymous;
  }
  if (map.path.starts_with("/memfd:") && map.build_id.empty()) return Image::Kind::anonymous;
  return map.path.starts_with('/') ? Image::Kind::file : Image::Kind::other;
}

template <class T>
const T* value_at(const std::vector<std::pair<std::uint64_t, T>>& timeline, std::uint64_t time,
                  Interval& valid) {
  const auto later = std::partition_point(timeline.begin(), timeline.end(),
                                          [&](const auto& entry) { return entry.first <= time; });
  if (later != timeline.end()) valid.cut_at(later->first, time);
  if (later == timeline.begin()) return nullptr;
  valid.cut_at(later[-1].first, time);
  return &later[-1].second;
}

}  // namespace

bool History::add(const perfdata::Record& record, std::uint64_t time) {
  switch (record.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2: {
      const auto map = perfdata::decode_map(record);
      const bool of_kernel = record.mode() == PERF_RECORD_MISC_KERNEL;
      const bool of_host = of_kernel || record.mode() == PERF_RECORD_MISC_USER;
      if (map && of_host && (record.misc & PERF_RECORD_MISC_MMAP_DATA) == 0) add_map(*map, of_kernel, time);
      return map.has_value();
    }
    case PERF_RECORD_COMM: {
      const auto comm = perfdata::decode_comm(record);
      if (!comm) return false;
      const bool exec = (record.misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
      changes_.push_back({exec ? Change::Kind::exec : Change::Kind::rename,
                          time,
                          {.pid = comm->pid, .tid = comm->tid},
                          names_.add(comm->name)});
      return true;
    }
    case PERF_RECORD_FORK: {
      const auto fork = perfdata::decode_fork(record);
      // perf marks the forks that it makes up for running processes: their mappings are listed in full.
      const bool made_up = (record.misc & PERF_RECORD_MISC_FORK_EXEC) != 0;
      if (fork) changes_.push_back({made_up ? Change::Kind::adopt : Change::Kind::fork, time, *fork});
      return fork.has_value();
    }
    case PERF_RECORD_KSYMBOL: {
      const auto symbol = perfdata::decode_kernel_symbol(record);
      if (!symbol) return false;
      const Region region{symbol->start, symbol->start + symbol->size, 0, time};
      add_region(perfdata::kKernelPid,
                 symbol->removed ? Image{Image::Kind::other, "[unknown]"}
                                 : Image{Image::Kind::kernel_made, std::string(symbol->name)},
                 region);
      return true;
    }
    default:
      return true;
  }
}

void History::add_map(const perfdata::MapRecord& map, bool of_kernel, std::uint64_t time) {
  if (of_kernel && map.path.starts_with(perfdata::kKernelName)) {
    anchor_ = {std::string(map.path.substr(perfdata::kKernelName.size())), map.offset};
    images_[ImageId::kernel].build_id = map.build_id;
    return;
  }
  add_region(of_kernel ? perfdata::kKernelPid : map.pid,
             {of_kernel ? Image::Kind::module : kind_of_user_image(map), std::string(map.path),
              std::string(map.build_id), map.pid, map.inode},
             {map.start, map.start + map.size, map.offset, time});
}

void History::add_region(std::uint32_t pid, Image image, Region region) {
  std::string key = image.path;
  key.append({'\0', static_cast<char>(image.kind)});
  key += image.build_id + std::to_string(image.kind == Image::Kind::anonymous ? pid : image.inode);
  const auto [entry, is_new] = image_ids_.try_emplace(std::move(key), images_.end_id());
  if (is_new) images_.push_back(std::move(image));
  region.image = entry->second;
  changes_.push_back({.time = region.since, .task = {.pid = pid}, .region = region});
}

void History::replay() {
  std::stable_sort(changes_.begin(), changes_.end(),
                   [](const Change& a, const Change& b) { return a.time < b.time; });
  for (const Change& change : changes_) apply(change);
  replayed_ += std::exchange(changes_, std::vector<Change>()).size();
}

AddressSpace& History::start_space(std::uint32_t pid, std::uint64_t time, AddressSpace* parent) {
  return *process_spaces_[pid].emplace_back(time, &spaces_.emplace_back(pid, parent, time)).second;
}

void History::apply(const Change& change) {
  const perfdata::ForkRecord& task = change.task;
  Interval unused;
  switch (change.kind) {
    case Change::Kind::map: {
      AddressSpace& space =
          task.pid == perfdata::kKernelPid ? kernel_space_ : space_of(task.pid, change.time, unused);
      (&space == &no_space_ ? start_space(task.pid, 0) : space).add(change.region);
      break;
    }
    case Change::Kind::exec:
      start_space(task.pid, change.time);
      [[fallthrough]];
    case Change::Kind::rename:
      thread_names_[task.tid].emplace_back(change.time, change.name);
      break;
    case Change::Kind::fork:
      if (task.pid != task.parent_pid) {
        start_space(task.pid, change.time, &space_of(task.parent_pid, change.time, unused));
      }
      [[fallthrough]];
    case Change::Kind::adopt: {
      const NameId* inherited = value_at(thread_names_[task.parent_tid], change.time, unused);
      const NameId name = inherited != nullptr ? *inherited : NameId::empty;
      thread_names_[task.tid].emplace_back(change.time, name);
    }
  }
}

NameId History::name_of(std::uint32_t tid, std::uint64_t time, Interval& valid) {
  const auto found = thread_names_.find(tid);
  const NameId* name = found == thread_names_.end() ? nullptr : value_at(found->second, time, valid);
  if (name != nullptr && *name != NameId::empty) return *name;
  return names_.add(tid == 0 ? "swapper" : format(":{}", static_cast<std::int32_t>(tid)));
}

AddressSpace& History::space_of(std::uint32_t pid, std::uint64_t time, Interval& valid) {
  const auto found = process_spaces_.find(pid);
  AddressSpace* const* space =
      found == process_spaces_.end() ? nullptr : value_at(found->second, time, valid);
  return space != nullptr ? **space : no_space_;
}

}  // namespace pmukit::profile
